"""One module for each operation, each a short list of steps."""
