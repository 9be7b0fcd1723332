"""Sessions with their settings, and the thread that writes their uses and the log."""
