"""`validate`, and the git hooks that call it."""
