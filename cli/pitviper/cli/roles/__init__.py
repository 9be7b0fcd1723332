"""Wiring for each role of a cluster, alone in a process or together in `serve`."""
