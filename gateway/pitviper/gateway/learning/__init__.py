"""Long-term learning: the sums of what logged marks say, for each person, each domain and everyone."""
