"""`move` and `export`: the history taken to another repository."""
