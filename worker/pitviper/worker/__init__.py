"""Holds shards and scores them, behind gRPC."""
