"""The local half of the cycle: scan, check, commit, apply."""
