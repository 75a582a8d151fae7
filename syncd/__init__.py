"""Git-backed sync and backup for the skills and memory of AI coding agents."""

from syncd import moved as moved

__version__ = "1.0.0"
