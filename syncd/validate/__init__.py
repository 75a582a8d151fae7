"""Judges skills and looks for secrets: on a disk, in git's index, or in a push."""
