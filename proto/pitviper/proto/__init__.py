"""The contracts between gateway, coordinator and workers, and how their calls travel."""
