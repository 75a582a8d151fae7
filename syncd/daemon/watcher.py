"""Watches places on the disk. Its events only say where to scan."""

from __future__ import annotations

import contextlib
import logging
import os
import stat
import threading
from collections.abc import Callable, Collection

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from syncd.files.databases import SIDECARS, database_of

_MOST_PATHS = 2000
# Without a filter, syncd's own reads would come back as events; with one, lost events must be asked for.
_WANTED: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileAttribEvent, events.FileDeletedEvent),
    *(events.FileMovedEvent, events.DirCreatedEvent, events.DirAttribEvent, events.DirDeletedEvent),
    *(events.DirMovedEvent, events.EventsLostEvent),
]


class Watcher(events.FileSystemEventHandler):
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake, self._lock = wake, threading.Lock()
        self._changed: set[str] | None = set()
        self._observer = Observer(timeout=30)
        self._watches: dict[str, tuple[tuple[int, int, bool], ObservedWatch | None]] = {}
        self._places: Collection[str] = ()
        self._dead: set[str] = set()
        self.failure: str | None = None
        """Why some place has no watch, so that the daemon must poll."""
        self._limit_log = _LimitLog(self)
        logging.getLogger("watchdog").addHandler(self._limit_log)
        self._observer.start()

    def close(self) -> None:
        logging.getLogger("watchdog").removeHandler(self._limit_log)
        self._observer.stop()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Runs on watchdog's thread, which an exception would end."""
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        paths += [database_of(path) for path in paths if path.endswith(SIDECARS)]
        if isinstance(event, events.DirDeletedEvent) and paths[0] in self._watches:
            self._dead.add(paths[0])  # its successor may get the same inode
        if isinstance(event, events.EventsLostEvent):
            self._note(None)
        elif wanted := [path for path in paths if self._matters(path)]:
            self._note(wanted)

    def _matters(self, path: str) -> bool:
        known = self._watches.get(os.path.dirname(path))
        beside_a_file = known is not None and not known[0][2]
        is_covered = not beside_a_file or any((path + os.sep).startswith(place + os.sep) for place in self._places)
        return is_covered and f"{os.sep}.git{os.sep}" not in path

    def _note(self, paths: list[str] | None) -> None:
        with self._lock:
            if paths is None or self._changed is None or len(self._changed) > _MOST_PATHS:
                self._changed = None
            else:
                self._changed.update(paths)
        self._wake()

    def take(self) -> set[str] | None:
        """The local paths that changed since the last call, or None if it may be any."""
        with self._lock:
            changed, self._changed = self._changed, set()
        return changed

    def watch(self, places: Collection[str]) -> list[str]:
        """Called on a timer, since a place that is renamed or replaced gives no event. Returns those that were."""
        self._places = places
        wanted: dict[str, tuple[int, int, bool]] = {}
        for place in places:
            # A file is replaced when it is saved, so its folder is watched.
            for folder in (place, os.path.dirname(place)):
                with contextlib.suppress(OSError):
                    if stat.S_ISDIR((status := os.stat(folder)).st_mode):
                        wanted[folder] = (status.st_dev, status.st_ino, folder in places)
                        break
        moved = set()
        for folder, (identity, watch) in list(self._watches.items()):
            if wanted.get(folder) != identity or folder in self._dead:
                self._dead.discard(folder)
                moved.add(folder)
                del self._watches[folder]
                if watch:
                    with contextlib.suppress(KeyError, OSError):
                        self._observer.unschedule(watch)
        for folder in wanted.keys() - self._watches.keys():
            moved.add(folder)
            self._watches[folder] = (wanted[folder], self._schedule(folder, recursive=wanted[folder][2]))
        return [place for place in places if place in moved or os.path.dirname(place) in moved] if moved else []

    def _schedule(self, folder: str, *, recursive: bool) -> ObservedWatch | None:
        try:
            return self._observer.schedule(self, folder, recursive=recursive, event_filter=_WANTED)
        except FileNotFoundError:
            self._dead.add(folder)
        except OSError as error:
            self.failure = error.strerror or str(error)
        return None


class _LimitLog(logging.Handler):
    """watchdog only logs it when a folder that is made later cannot be watched."""

    def __init__(self, watcher: Watcher) -> None:
        super().__init__(logging.WARNING)
        self._watcher = watcher

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Unable to"):
            self._watcher.failure = "the system's limit on watches was reached"
