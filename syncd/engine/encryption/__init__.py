"""Keys and passphrases."""
