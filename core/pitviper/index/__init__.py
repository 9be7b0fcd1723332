"""The inverted file: immutable segments under numbered manifests, and the one writer that commits them."""

MAX_ROWS = 1 << 16
"""Of a segment, whose postings are 16 bits."""

GRACE_SECONDS = 600
"""How long dead files stay, unless a collection has been given longer."""
