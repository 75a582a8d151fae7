"""This machine's own files: each has a type, and is a fact or a cache."""
