"""Keep the best hits of a request, in memory and time that depend on `top` and not on ties."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.index.rows import MAX_ROWS
from pitviper.proto.hits import FIRST_GROUP, IMAGE_ID, ROW, SEGMENT, TOTAL, Hits, merge
from pitviper.proto.v1.worker_pb2 import ScoreRequest

_LOWEST, _HIGHEST = -(2**63), 2**63 - 1
_SLOT = 2
_CHUNK = 256


class BestHits:
    def __init__(self, top: int, multipliers: Sequence[int], after: tuple[int, int] | None) -> None:
        self._multipliers, self._after = np.array(multipliers, np.int64), after or (_HIGHEST, _LOWEST)
        self._hits = np.empty((top, FIRST_GROUP + len(multipliers)), np.int64)
        # A heap of total, image id and slot in `_hits`, with the worst hit at its root.
        self._heap = np.empty((top, 3), np.int64)
        self._count = 0

    @classmethod
    def asked_for(cls, request: ScoreRequest) -> "BestHits":
        after = (request.after.total, request.after.image_id) if request.HasField("after") else None
        rows = sum(min(MAX_ROWS, unit.end_row) for unit in request.units)
        return cls(min(request.top, rows), [query.multiplier for query in request.groups], after)

    def offer(
        self,
        scores: NDArray[np.int32],
        first: int,
        end: int,
        rows: NDArray[np.uint16],
        segment: int,
        ids: NDArray[np.int64],
        excluded: NDArray[np.uint8],
    ) -> None:
        """Columns `first` to `end` of the scores. Column c is row `rows[c]`, or row c if that is empty."""
        unit = first, end, rows, segment, ids, excluded
        self._count = _offer(
            scores, self._multipliers, *unit, *self._after, self._hits, self._heap, self._count
        )

    def hits(self) -> Hits:
        return merge([self._hits[: self._count]], self._count)


def compile_selection() -> None:
    # Read-only like the arrays of files and requests: Numba compiles apart for those.
    rows, ids, excluded = (
        np.frombuffer(b"", np.uint16),
        np.frombuffer(b"", np.int64),
        np.frombuffer(b"", np.uint8),
    )
    BestHits(1, [1], None).offer(np.zeros((1, 1), np.int32), 0, 0, rows, 0, ids, excluded)


@kernel
def _offer(
    scores: NDArray[np.int32],
    multipliers: NDArray[np.int64],
    first: int,
    end: int,
    rows: NDArray[np.uint16],
    segment: int,
    ids: NDArray[np.int64],
    excluded: NDArray[np.uint8],
    after_total: int,
    after_id: int,
    hits: Hits,
    heap: NDArray[np.int64],
    count: int,
) -> int:
    totals = np.empty(_CHUNK, np.int64)
    for start in range(first, end, _CHUNK):
        size = min(_CHUNK, end - start)
        floor = heap[0, TOTAL] if count == len(heap) else _LOWEST
        # Summed and compared in vectors: most chunks hold no hit, and end here.
        if _sum_groups(scores, multipliers, start, size, totals) < floor:
            continue
        for offset in range(size):
            total, column = totals[offset], start + offset
            if total < floor:
                continue
            row = np.int64(rows[column]) if len(rows) else column
            if (len(excluded) and excluded[row >> 3] >> (row & 7) & 1) or not _is_worse(
                total, ids[row], after_total, after_id
            ):
                continue
            if count < len(heap):
                slot = count
                _push(heap, count, total, ids[row], slot)
                count += 1
            elif _is_worse(heap[0, TOTAL], heap[0, IMAGE_ID], total, ids[row]):
                slot = heap[0, _SLOT]
                _replace_worst(heap, total, ids[row], slot)
            else:
                continue
            hits[slot, TOTAL], hits[slot, IMAGE_ID], hits[slot, SEGMENT], hits[slot, ROW] = (
                total,
                ids[row],
                segment,
                row,
            )
            for group in range(len(multipliers)):
                hits[slot, FIRST_GROUP + group] = scores[group, column]
    return count


@kernel
def _sum_groups(
    scores: NDArray[np.int32],
    multipliers: NDArray[np.int64],
    start: int,
    size: int,
    totals: NDArray[np.int64],
) -> int:
    """Fills in the totals, and returns the highest."""
    for offset in range(size):
        totals[offset] = 0
    for group in range(len(multipliers)):
        multiplier = multipliers[group]
        for offset in range(size):
            totals[offset] += multiplier * scores[group, np.uint64(start + offset)]
    highest = _LOWEST
    for offset in range(size):
        highest = max(highest, totals[offset])
    return highest


@kernel
def _is_worse(total: int, image_id: int, other_total: int, other_id: int) -> bool:
    return total < other_total or (total == other_total and image_id > other_id)


@kernel
def _push(heap: NDArray[np.int64], hole: int, total: int, image_id: int, slot: int) -> None:
    while hole and _is_worse(total, image_id, heap[(hole - 1) >> 1, TOTAL], heap[(hole - 1) >> 1, IMAGE_ID]):
        parent = (hole - 1) >> 1
        heap[hole, 0], heap[hole, 1], heap[hole, 2] = heap[parent, 0], heap[parent, 1], heap[parent, 2]
        hole = parent
    heap[hole, 0], heap[hole, 1], heap[hole, 2] = total, image_id, slot


@kernel
def _replace_worst(heap: NDArray[np.int64], total: int, image_id: int, slot: int) -> None:
    hole = 0
    while 2 * hole + 1 < len(heap):
        child = 2 * hole + 1
        if child + 1 < len(heap):
            child += _is_worse(
                heap[child + 1, TOTAL], heap[child + 1, IMAGE_ID], heap[child, TOTAL], heap[child, IMAGE_ID]
            )
        if not _is_worse(heap[child, TOTAL], heap[child, IMAGE_ID], total, image_id):
            break
        heap[hole, 0], heap[hole, 1], heap[hole, 2] = heap[child, 0], heap[child, 1], heap[child, 2]
        hole = child
    heap[hole, 0], heap[hole, 1], heap[hole, 2] = total, image_id, slot
