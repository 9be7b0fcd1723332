"""Turns examples into weights, divides the work, fans it out to the workers, and merges."""
