"""The two-layer model's features: a picture's objects, and the figure that they make together."""
