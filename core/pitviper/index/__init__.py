"""The inverted file: immutable segments under numbered manifests, and the indexer that writes them."""
