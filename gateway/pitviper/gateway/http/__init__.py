"""The HTTP codec over the search service."""
