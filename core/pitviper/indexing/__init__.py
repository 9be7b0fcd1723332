"""Keeps a collection in step with its folder: finds what differs, has it extracted, and commits it."""
