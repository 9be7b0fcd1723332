"""The log of searches: each step with its marks, and what clients say about their users' doings."""
