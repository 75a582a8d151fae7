"""The order of steps in a cycle, a backup, a restore and a rollback."""
