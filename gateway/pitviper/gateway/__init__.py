"""Talks to people: one search service, with MRML and HTTP as thin codecs over it."""
