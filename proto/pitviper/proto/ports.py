"""Where the inner roles listen by default. It imports nothing, because `--help` shows these."""

LOOPBACK = "127.0.0.1"
# GNU GIFT takes 12789 and 12790.
COORDINATOR_PORT, WORKER_PORT = 12791, 12792
