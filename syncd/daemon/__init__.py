"""The background service: watcher, loop, timers, notifications and service managers."""
