"""The `pitviper` command, which wires the other parts together."""
