"""`doctor --rebuild`: a new store from what is left of a damaged one."""
