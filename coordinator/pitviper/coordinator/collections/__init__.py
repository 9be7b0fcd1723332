"""The generations of each collection that queries pin, and what is derived from one and kept with it."""
