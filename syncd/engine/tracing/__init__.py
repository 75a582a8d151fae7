"""`search`, `blame` and `forget`: where a line is, where it came from, and how to be rid of it."""
