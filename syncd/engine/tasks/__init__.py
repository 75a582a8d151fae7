"""Tasks and their summaries."""
