"""Changes that are shown first, made only if they are still as shown, and can be undone."""
