"""A segment's chances after a history. They are kept by its digest, and worked out again if lost."""

import threading
from collections.abc import Sequence

import numpy as np
import xxhash
from cachetools import LRUCache

from pitviper.compiled.simd import empty_aligned
from pitviper.features.portraits import split_portraits
from pitviper.index.rows import padded, unpack_mask
from pitviper.proto.v1.worker_pb2 import Evidence, SurveyRequest, Unit
from pitviper.worker.browsing.chances import EVEN, Halves, update, weigh_picks
from pitviper.worker.browsing.distances import AT_ONCE
from pitviper.worker.browsing.galleries import Gallery
from pitviper.worker.checks import array_of, require

KEPT_BYTES = 32 << 20
_ENTRY_BYTES = 400
# Their distances to a display stay in the processor's cache.
_ROWS_AT_ONCE = 1024


class Posteriors:
    def __init__(self) -> None:
        self._kept: LRUCache[tuple[bytes, bytes], Halves] = LRUCache(
            KEPT_BYTES, lambda a: a.nbytes + _ENTRY_BYTES
        )
        self._lock = threading.Lock()

    def after(self, request: SurveyRequest, unit: Unit, galleries: Sequence[Gallery]) -> Halves | None:
        """None if the request's steps begin after all that is known here."""
        own = xxhash.xxh3_128_digest(unit.SerializeToString(deterministic=True))
        keys = [(own, digest) for digest in (request.after, *(step.digest for step in request.steps))]
        with self._lock:
            known = next((n for n in reversed(range(len(keys))) if keys[n] in self._kept), 0)
            chances = self._kept.get(keys[known])
        if chances is None:
            if request.after:
                return None
            chances = _prior(unit, len(request.tastes))
        for number in range(known, len(request.steps)):
            chances = _updated(chances, request, request.steps[number], unit.segment, galleries)
            # The last but one is kept for undo. Older ones would only push other people's out.
            if number >= len(request.steps) - 2 and chances.nbytes < KEPT_BYTES // 2:
                with self._lock:
                    self._kept[keys[number + 1]] = chances
                    for key in keys[: len(keys) - 2]:
                        self._kept.pop(key, None)
        return chances


def _prior(unit: Unit, tastes: int) -> Halves:
    chances = np.full((tastes, unit.end_row), EVEN, np.uint16)
    if unit.excluded:
        require(len(unit.excluded) == (unit.end_row + 7) // 8, "a mask does not fit its segment")
        chances *= ~unpack_mask(array_of(unit.excluded, np.uint8), unit.end_row)
    return chances


def _updated(
    before: Halves, request: SurveyRequest, step: Evidence, segment: int, galleries: Sequence[Gallery]
) -> Halves:
    sizes, rows = [aspect.size for aspect in request.aspects], before.shape[1]
    shown, rest = divmod(len(step.portraits), sum(sizes))
    require(not rest and step.picked <= shown, "a step's portraits do not fit the aspects")
    require(len(step.renewed) == len(request.tastes), "a step does not fit the tastes")
    comparers = [
        g.comparer(own) for g, own in zip(galleries, split_portraits(step.portraits, sizes), strict=True)
    ]
    tastes = [(np.array(taste.weights, np.float32), taste.is_keen, taste.nothing) for taste in request.tastes]
    shape = len(sizes), shown + -shown % AT_ONCE, min(padded(rows), _ROWS_AT_ONCE)
    distances = empty_aligned(shape[0] * shape[1] * shape[2]).view(np.float32).reshape(shape)
    after, odds = np.empty_like(before), np.ones(shape[2], np.float32)
    for first in range(0, rows, _ROWS_AT_ONCE):
        end = min(first + _ROWS_AT_ONCE, rows)
        for compare, found in zip(comparers, distances, strict=True):
            compare(first, end, found)
        for number, (taste, renewed) in enumerate(zip(tastes, step.renewed, strict=True)):
            if shown:
                weigh_picks(distances, step.picked, shown, *taste, odds[: end - first])
            update(before[number, first:end], step.kept, renewed, odds, after[number, first:end])
    places = array_of(step.places, np.uint32)
    seen = places[places >> 16 == segment] & 0xFFFF
    require((seen < rows).all(), "a shown image is outside its segment")
    after[:, seen] = 0
    return after
