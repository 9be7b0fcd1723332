"""Keep the best hits of a request, in memory and time that depend on `top` and not on ties.

Rows that rank above a floor are appended to a list. When that is full, the floor rises until about
`top` are left. For the thousands of candidates of a first pass, that is several times faster than a heap.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.compiled.simd import LANES, add_product, as_floats, load, lowest_bit, prefetch, reaching, splat
from pitviper.index.rows import MAX_ROWS, TILE_ROWS
from pitviper.proto.hits import FIRST_GROUP, IMAGE_ID, ROW, SEGMENT, TOTAL, Hits, merge
from pitviper.proto.v1.worker_pb2 import ScoreRequest

_LOWEST, _HIGHEST = -(2**63), 2**63 - 1
_COUNT, _FLOOR, _FLOOR_ID, _AFTER, _AFTER_ID = range(5)
# No sum passes 63 bits, so one rounding in single precision moves it by less than this.
_ROUNDING = 2.0**39


class BestHits:
    def __init__(self, top: int, multipliers: Sequence[int], after: tuple[int, int] | None) -> None:
        self._top, self._multipliers = top, np.array(multipliers, np.int64)
        self._fields = np.empty((FIRST_GROUP + len(multipliers), 2 * top + 2 * TILE_ROWS), np.int64)
        self._state = np.array([0, _LOWEST, _HIGHEST, *(after or (_HIGHEST, _LOWEST))], np.int64)

    @classmethod
    def asked_for(cls, request: ScoreRequest) -> BestHits:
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
        """Columns `first` to `end` of the scores, which are a whole number of tiles wide.

        Column c is row `rows[c]`, or row c if that is empty.
        """
        unit = first, end, rows, segment, ids, excluded
        _offer(scores, self._multipliers, *unit, self._top, self._fields, self._state)

    def hits(self) -> Hits:
        return merge([self._fields[:, : self._state[_COUNT]].T], self._top)


def compile_selection() -> None:
    # Read-only like the arrays of files and requests: Numba compiles apart for those.
    rows, ids = np.frombuffer(b"", np.uint16), np.frombuffer(b"", np.int64)
    best = BestHits(1, [1], None)
    best.offer(np.zeros((1, 0), np.int32), 0, 0, rows, 0, ids, np.frombuffer(b"", np.uint8))
    best.hits()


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
    top: int,
    fields: NDArray[np.int64],
    state: NDArray[np.int64],
) -> None:
    count, floor, floor_id = state[_COUNT], state[_FLOOR], state[_FLOOR_ID]
    after, after_id, room = state[_AFTER], state[_AFTER_ID], fields.shape[1] - TILE_ROWS
    identified = count
    factors, slack = multipliers.astype(np.float32), (len(multipliers) + 4) * _ROUNDING
    for tile in range(first - first % TILE_ROWS, end, TILE_ROWS):
        # Summed roughly, in vectors: most tiles hold no hit, and end here.
        a = b = c = d = splat(np.float32(0))
        for group in range(len(factors)):
            at, factor = group * scores.shape[1] + tile, splat(factors[group])
            a = add_product(a, as_floats(load(scores, at)), factor)
            b = add_product(b, as_floats(load(scores, at + LANES)), factor)
            c = add_product(c, as_floats(load(scores, at + 2 * LANES)), factor)
            d = add_product(d, as_floats(load(scores, at + 3 * LANES)), factor)
        bar = splat(np.float32(floor - slack))
        hopeful = reaching(a, bar) | reaching(b, bar) << 16 | reaching(c, bar) << 32 | reaching(d, bar) << 48
        while hopeful:
            column, hopeful = tile + lowest_bit(hopeful), hopeful & (hopeful - 1)
            if not first <= column < end:
                continue
            row, total = np.int64(rows[column]) if len(rows) else column, 0
            for group in range(len(multipliers)):
                fields[FIRST_GROUP + group, count] = scores[group, column]
                total += multipliers[group] * scores[group, column]
            if len(excluded) and excluded[row >> 3] >> (row & 7) & 1:
                continue
            # An id is far away in memory, so it is only sent for here, unless it must break a tie.
            if total < floor or (total == floor and ids[row] > floor_id):
                continue
            if total > after or (total == after and ids[row] <= after_id):
                continue
            prefetch(ids, row)
            fields[TOTAL, count], fields[SEGMENT, count], fields[ROW, count] = total, segment, row
            count += 1
        if count > room:
            _identify(fields, identified, count, ids)
            floor, floor_id = _higher_floor(fields[TOTAL, :count], fields[IMAGE_ID, :count], top)
            # Only a request that names one row again and again leaves too many.
            count = identified = min(_keep_above(fields, count, floor, floor_id), room)
    _identify(fields, identified, count, ids)
    state[_COUNT], state[_FLOOR], state[_FLOOR_ID] = count, floor, floor_id


@kernel
def _identify(fields: NDArray[np.int64], first: int, end: int, ids: NDArray[np.int64]) -> None:
    for slot in range(first, end):
        fields[IMAGE_ID, slot] = ids[fields[ROW, slot]]


@kernel
def _higher_floor(totals: NDArray[np.int64], ids: NDArray[np.int64], top: int) -> tuple[int, int]:
    """A total and an image id that `top` of the hits reach, or a few more."""
    spare = top >> 3
    floor, reached = _reached_by(totals, top, spare)
    if reached <= top + spare:
        return floor, _HIGHEST
    tied = ~ids[totals == floor]
    lowest, _ = _reached_by(tied, top - (reached - len(tied)), spare)
    return floor, ~lowest


@kernel
def _reached_by(keys: NDArray[np.int64], wanted: int, spare: int) -> tuple[int, int]:
    """By bisection: a key that enough reach, and how many do. More than the spare do only by ties with it."""
    low, high, reached = keys[0], keys[0], len(keys)
    for at in range(len(keys)):
        low, high = min(low, keys[at]), max(high, keys[at])
    while low < high and reached > wanted + spare:
        middle, count = (low >> 1) + (high >> 1) + ((low | high) & 1), 0
        for at in range(len(keys)):
            count += keys[at] >= middle
        low, high, reached = (middle, high, count) if count >= wanted else (low, middle - 1, reached)
    return low, reached


@kernel
def _keep_above(fields: NDArray[np.int64], count: int, floor: int, floor_id: int) -> int:
    slots, kept = np.empty(count, np.uint32), 0
    for slot in range(count):
        total, slots[kept] = fields[TOTAL, slot], slot
        kept += (total > floor) | ((total == floor) & (fields[IMAGE_ID, slot] <= floor_id))
    for field in fields:
        for slot in range(kept):
            field[slot] = field[slots[slot]]
    return kept
