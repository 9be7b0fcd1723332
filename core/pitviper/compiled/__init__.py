"""What the compiled loops of feature extraction, indexing and scoring have in common."""
