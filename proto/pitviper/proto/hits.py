"""Scored lists as `ScoreResponse.hits` lays them out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel

Hits = NDArray[np.int64]

TOTAL, IMAGE_ID, SEGMENT, ROW, FIRST_GROUP = range(5)


def decode_hits(content: bytes, groups: int) -> Hits:
    return np.frombuffer(content, np.int64).reshape(-1, FIRST_GROUP + groups)


def merge(lists: Sequence[Hits], top: int) -> Hits:
    """The best first, and each once: two workers may both have answered for the same rows."""
    hits = np.concatenate(lists)
    totals, ids = hits[:, TOTAL].copy(), hits[:, IMAGE_ID].copy()
    return hits.take(_with_ties_broken(totals, ids, (~totals).argsort())[:top], axis=0)


@kernel
def _with_ties_broken(
    totals: NDArray[np.int64], ids: NDArray[np.int64], order: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Rows differ between layouts and image ids do not, so every layout breaks ties alike."""
    first = kept = 0
    while first < len(order):
        end = first + 1
        while end < len(order) and totals[order[end]] == totals[order[first]]:
            end += 1
        # Shell's sort, as most runs are very short and a few are very long.
        gap = end - first
        while gap > 1:
            gap = max(1, gap * 5 // 11)
            for at in range(first + gap, end):
                while at - gap >= first and ids[order[at - gap]] > ids[order[at]]:
                    order[at - gap], order[at], at = order[at], order[at - gap], at - gap
        for at in range(first, end):
            if at == first or ids[order[at]] != ids[order[kept - 1]]:
                order[kept], kept = order[at], kept + 1
        first = end
    return order[:kept]
