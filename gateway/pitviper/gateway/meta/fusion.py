"""Several rankings as one page: fused by rank, or side by side. Engines' scores are never compared.

An image's fused score does not depend on how deep the rankings go, nor on rankings that lack it. So a cursor
holds a place in the order, and an engine that fails between two pages shifts nobody else's results.
"""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from pitviper.errors import InvalidRequest
from pitviper.gateway.queries import Result

DAMPING = 60
"""The k of reciprocal rank fusion."""
WINDOW = 100
"""Rankings add to each other's images only down to this rank."""
_FIRST = 10**9

Ranked = Sequence[tuple[Hashable, Result]]
"""Best first, each with what tells it from every other image."""


class Cursor(NamedTuple):
    shown: int = 0
    """From each ranking, at most."""
    place: tuple[int, ...] = ()
    """In a fused order, of the last image shown."""

    @classmethod
    def read(cls, text: str) -> Cursor:
        if not text:
            return cls()
        if not re.fullmatch(r"m[0-9]{1,6}(_-?[0-9]{1,12}){0,3}", text):
            raise InvalidRequest("the cursor is not one that this search gave")
        shown, *place = map(int, text[1:].split("_"))
        return cls(shown, tuple(place))

    def __str__(self) -> str:
        return "m" + "_".join(map(str, (self.shown, *self.place)))


def fused(rankings: Sequence[Ranked], after: Cursor, top: int) -> tuple[list[Result], Cursor | None]:
    sightings: dict[Hashable, list[tuple[int, int]]] = {}
    for number, ranking in enumerate(rankings):
        for rank, (identity, _) in enumerate(ranking, 1):
            sightings.setdefault(identity, []).append((rank, number))
    places = []
    for seen in sightings.values():
        best = min(seen)
        ranks = [rank for rank, _ in seen if rank <= WINDOW] or best[:1]
        places.append((-sum(_FIRST * (DAMPING + 1) // (DAMPING + rank) for rank in ranks), *best))
    left = sorted(place for place in places if place > after.place)
    page = [
        rankings[number][rank - 1][1]._replace(score=-points / _FIRST) for points, rank, number in left[:top]
    ]
    return page, Cursor(after.shown + top, left[top - 1]) if 0 < top < len(left) else None


def side_by_side(
    rankings: Sequence[Ranked], after: Cursor, top: int
) -> tuple[list[list[Result]], Cursor | None]:
    end = after.shown + top
    pages = [[result for _, result in ranking[after.shown : end]] for ranking in rankings]
    return pages, Cursor(end) if top and any(len(ranking) > end for ranking in rankings) else None
