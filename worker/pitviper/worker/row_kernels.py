"""The loops that score chosen rows from their own values. They add integers, and index without checks.

The rows lie far apart, so each loop asks for later ones while it works.
"""

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.compiled.simd import LANES, empty_aligned, load, look_up, prefetch, splat, store
from pitviper.features.kinds import CENTRE_PLACES, FULL_SHARE
from pitviper.index.blocks import value_at

NIBBLES_PER_WORD = 8

_ROWS_AHEAD = 8


@kernel
def lie_within(rows: NDArray[np.uint16], first: int, end: int) -> bool:
    return not len(rows) or bool(first <= rows.min() and rows.max() < end)


@kernel
def score_block_rows(
    rows: NDArray[np.uint8], table: NDArray[np.int32], chosen: NDArray[np.uint16], scores: NDArray[np.int32]
) -> None:
    """`table` is the weights as [position, value]."""
    positions, values = table.shape
    for index in range(len(chosen)):
        _fetch(rows, chosen, index + _ROWS_AHEAD)
        total = 0
        for position in range(positions):
            total += table[position, value_at(rows, chosen[index], position, values)]
        scores[index] = total


@kernel
def score_nibble_rows(
    words: NDArray[np.int32], table: NDArray[np.int32], chosen: NDArray[np.uint16], scores: NDArray[np.int32]
) -> None:
    """The same for rows of whole words, 16 rows at once. A position's 16 weights are one vector."""
    width = words.shape[1]
    side_by_side, totals = empty_aligned(width * LANES), empty_aligned(LANES)
    for first in range(0, len(chosen), LANES):
        count = min(LANES, len(chosen) - first)
        for lane in range(count):
            _fetch(words, chosen, first + lane + 2)
            row = words[chosen[first + lane]]
            for word in range(width):
                side_by_side[np.uint64(word * LANES + lane)] = row[word]
        low = high = splat(np.int32(0))
        for word in range(width):
            held, at = load(side_by_side, word * LANES), word * NIBBLES_PER_WORD * LANES
            for nibble in range(0, NIBBLES_PER_WORD, 2):
                low = low + look_up(load(table, at + nibble * LANES), held >> 4 * nibble)
                high = high + look_up(load(table, at + (nibble + 1) * LANES), held >> 4 * nibble + 4)
        store(totals, 0, low + high)
        for lane in range(count):
            scores[first + lane] = totals[lane]


@kernel
def score_histogram_rows(
    rows: NDArray[np.uint8],
    weights: NDArray[np.int32],
    caps: NDArray[np.int32],
    shift: int,
    is_augmented: bool,
    chosen: NDArray[np.uint16],
    scores: NDArray[np.int32],
) -> None:
    """There is a weight and a cap for every bin, up to the query's last."""
    for index in range(len(chosen)):
        _fetch(rows, chosen, index + _ROWS_AHEAD)
        row, total = rows[chosen[index]], np.int32(0)
        for at in range(len(weights)):
            match = min(caps[at], np.int32(row[at] << shift))
            if is_augmented:
                match = np.int32(match * (FULL_SHARE + row[at]) // (2 * FULL_SHARE))
            total = np.int32(total + weights[at] * match)
        scores[index] = total


@kernel
def score_damped_rows(
    rows: NDArray[np.uint8],
    weights: NDArray[np.int32],
    offset: int,
    chosen: NDArray[np.uint16],
    scores: NDArray[np.int32],
) -> None:
    for index in range(len(chosen)):
        _fetch(rows, chosen, index + _ROWS_AHEAD)
        row, total = rows[chosen[index]], np.int32(-offset)
        for at in range(len(weights)):
            total = np.int32(total + weights[at] * _damped(row[at]))
        scores[index] = total


@kernel
def damped_squares(rows: NDArray[np.uint8], measure: NDArray[np.int32]) -> NDArray[np.int64]:
    sums, rarity, centre = np.empty(len(rows), np.int64), measure[0], measure[1]
    for row in range(len(rows)):
        shares, total = rows[row], 0
        for at in range(len(shares)):
            gap = np.int32(CENTRE_PLACES * _damped(shares[at]) - centre[at])
            total += np.int64(rarity[at]) * np.int32(gap * gap)
        sums[row] = total
    return sums


@kernel
def _damped(share: np.uint8) -> np.int32:
    """`DAMPED[share]`, in a form that LLVM vectorises."""
    return min(np.int32(16 * share), np.int32(3 * share + 17), np.int32(share + 58))


@kernel
def _fetch(rows: NDArray[np.integer], chosen: NDArray[np.uint16], index: int) -> None:
    if index < len(chosen):
        start, per_line = chosen[index] * rows.shape[1], 64 // rows.itemsize
        for at in range(start, start + rows.shape[1] + per_line - 1, per_line):
            prefetch(rows, at)
