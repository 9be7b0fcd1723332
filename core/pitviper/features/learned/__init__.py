"""Feature groups whose rows are a pretrained network's vectors. Only `networks` imports PyTorch."""
