"""Commit messages, from task summaries and from diffs. No I/O."""
