"""The benchmark suite: measures any MRML server against judgments of relevance."""
