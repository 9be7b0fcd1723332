"""The workers as a coordinator sees them: which hold what, and how a request is shared among them."""
