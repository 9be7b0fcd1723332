"""How many hits each worker is asked for, and whether those were enough.

A first pass keeps thousands, and a worker with a tenth of the rows has about a tenth of the best. One
that may have had more is asked again for all, so a quota never changes an answer.
"""

import math

from pitviper.proto.hits import IMAGE_ID, TOTAL, Hits

# Like images often lie together, so the allowance follows a collection's queries. It settles where
# about one in thirty is asked again.
_FIRST_ALLOWANCE, _IF_ENOUGH, _IF_SHORT = 1.3, 0.997, 1.1
_SPARE = 64


class Quotas:
    """For one collection. Threads may race to update it: a lost update only leaves it as it was."""

    def __init__(self) -> None:
        self._allowance = _FIRST_ALLOWANCE

    def quota(self, top: int, share: float) -> int:
        return min(top, math.ceil(top * share * self._allowance) + _SPARE)

    def note(self, *, were_enough: bool) -> None:
        self._allowance = max(1, self._allowance * (_IF_ENOUGH if were_enough else _IF_SHORT))


def may_have_more(own: Hits, quota: int, best: Hits, top: int) -> bool:
    """Whether a worker that gave its `own` may have others that belong among the `best` of all replies."""
    if len(own) < quota or quota == top:
        return False
    return len(best) < top or bool(
        (-own[-1, TOTAL], own[-1, IMAGE_ID]) < (-best[-1, TOTAL], best[-1, IMAGE_ID])
    )
