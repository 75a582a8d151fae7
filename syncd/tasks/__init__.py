"""Tasks and their summaries, which word the cycle's commits."""
