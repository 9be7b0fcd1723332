"""Long-term learning: what logged marks say, and how that changes a search. Gateways keep the sums."""
