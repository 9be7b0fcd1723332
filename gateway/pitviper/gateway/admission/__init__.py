"""What the ports let in: so many connections, so much memory, and a fair share of the threads."""
