"""`log`, `diff`, `show` and `rollback`."""
