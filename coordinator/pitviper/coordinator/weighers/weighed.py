"""What every weigher is asked, and what it gives."""

from typing import NamedTuple

from pitviper.proto.v1.worker_pb2 import GroupQuery

SCALE = 1 << 30
"""No group's integer score is further from 0, but for rounding."""

MIN_FEATURES = 100


class Pruning(NamedTuple):
    percentage: float = 100
    features: int = 0
    """The most that a time limit allows, or 0 for any number."""

    def kept_of(self, count: int) -> int:
        by_percentage = max(1, int(count * self.percentage / 100))
        return min(count, by_percentage, self.features or count)


class Estimate(NamedTuple):
    """A cheap stand-in for a group's query, on the same scale, by which a first pass may choose rows."""

    query: GroupQuery | None
    """None leaves the group out."""
    doubt: float
    """How many times the usual number of candidates it needs."""
    gain: float = 1
    """A factor of its score."""


class Weighed(NamedTuple):
    query: GroupQuery
    norm: float
    """The integer score that counts as 1 in this group."""
    reach: float
    """No score is further from 0 than this many norms."""
    mass: float
    """The norm in the formula's own units, for a scheme that adds groups as they are."""
    sign: float = 1
    """A factor of its score, for a group that cannot score below 0 itself."""
    estimate: Estimate | None = None
    length: float = 0
    """For a damped histogram, the examples' mean length."""
