"""Places that hold a copy of the store: git remotes, backup folders and encrypted vaults."""
