"""Version 1 of the wire. `make stubs` generates the Python files from the `.proto` files."""
