"""Later pages, cut from a ranking of the best so many that is kept for the pages after them.

A page costs as much as ranking all before it, so the ranking's length doubles and most pages need no
worker. That length follows from the cursor alone, so what is kept never changes an answer.
"""

import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress

from cachetools import LRUCache

from pitviper.coordinator.ranking import follow
from pitviper.proto.hits import Hits
from pitviper.proto.v1.coordinator_pb2 import Cursor

LONGEST_RANKING = 1 << 14
_KEPT_BYTES, _ENTRY_BYTES = 32 << 20, 1000

Ranker = Callable[[int, Cursor | None], Hits]
"""Gives the best so many that follow a cursor, or that lead."""


class Pager:
    def __init__(self) -> None:
        self._kept: LRUCache[Hashable, Hits] = LRUCache(_KEPT_BYTES, lambda hits: hits.nbytes + _ENTRY_BYTES)
        self._lock = threading.Lock()

    def page(self, search: Hashable, rank: Ranker, top: int, after: Cursor, names: Sequence[str]) -> Hits:
        """`search` stands for all that `rank` depends on. `names` are its collections, in their order."""
        length = 1 << (after.drawn + top - 1).bit_length()
        while length <= LONGEST_RANKING:
            hits = self._best(search, rank, length)
            later = hits[follow(hits, after, names)]
            # It falls short if it has found images that the earlier pages missed.
            if top <= len(later) or len(hits) < length:
                return later[:top]
            length *= 2
        return rank(top, after)

    def _best(self, search: Hashable, rank: Ranker, length: int) -> Hits:
        with self._lock:
            hits = self._kept.get((search, length))
        if hits is None:
            hits = rank(length, None)
            with self._lock, suppress(ValueError):  # One that is too large is not kept.
                self._kept[search, length] = hits
        return hits
