"""The loops that score vectors. Sums are integers, and IEEE 754 fixes the one root and division of a row."""

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.compiled.simd import LANES, empty_aligned, load, prefetch, splat, store, subset_sum
from pitviper.features.kinds import UNIT
from pitviper.index.rows import TILE_ROWS
from pitviper.index.vectors import DIMENSIONS_PER_WORD, ROW_LENGTH, level_step, sketch_words

_ROWS_AHEAD, _TILES_AHEAD = 4, 1
_LOW_LEVELS, _HIGH_LEVELS = np.arange(LANES) % 4, np.arange(LANES) // 4


@kernel
def score_vectors(
    rows: NDArray[np.int8],
    direction: NDArray[np.int16],
    offset: int,
    chosen: NDArray[np.int64],
    scores: NDArray[np.int32],
) -> None:
    for index in range(len(chosen)):
        upcoming = chosen[min(index + _ROWS_AHEAD, len(chosen) - 1)] * len(direction)
        for line in range(0, len(direction), 64):
            prefetch(rows, upcoming + line)
        scores[index] = np.rint(_along(rows[chosen[index]], direction) * ROW_LENGTH) - offset


@kernel
def squared_distances(rows: NDArray[np.int8], centre: NDArray[np.int16]) -> NDArray[np.int64]:
    squares, both = np.empty(len(rows), np.int64), UNIT**2 + (centre.astype(np.int64) ** 2).sum()
    for row in range(len(rows)):
        squares[row] = both - np.rint(2 * UNIT * _along(rows[row], centre))
    return squares


@kernel
def _along(row: NDArray[np.int8], vector: NDArray[np.int16]) -> float:
    """How far the vector reaches in the row's direction."""
    # Numba widens every result to 64 bits. Narrowing them again lets LLVM use its instruction for this.
    product = square = np.int32(0)
    for at in range(len(vector)):
        product = np.int32(product + np.int32(row[at]) * np.int32(vector[at]))
        square = np.int32(square + np.int32(row[at]) * np.int32(row[at]))
    return float(product / np.sqrt(max(float(square), 1.0)))


def sketch_tables(direction: NDArray[np.int16], offset: int) -> tuple[NDArray[np.int32], int]:
    """For each two dimensions, what their 16 pairs of levels add. Then the score of levels that are all 0."""
    steps = np.zeros(sketch_words(len(direction)) * DIMENSIONS_PER_WORD, np.int32)
    steps[: len(direction)] = np.rint(direction * (ROW_LENGTH * level_step(len(direction))))
    tables = empty_aligned(len(steps) // 2 * LANES).reshape(-1, LANES)
    tables[:] = steps[0::2, None] * _LOW_LEVELS + steps[1::2, None] * _HIGH_LEVELS
    return tables, -3 * int(steps.sum()) // 2 - offset


@kernel
def score_sketches(
    tables: NDArray[np.int32],
    base: int,
    sketches: NDArray[np.int32],
    first: int,
    end: int,
    scores: NDArray[np.int32],
) -> None:
    """A table is a sum of subsets, as a level's high bit is worth twice its low one."""
    words = sketches.shape[1]
    for tile in range(first // TILE_ROWS, -(-end // TILE_ROWS)):
        a = b = c = d = splat(np.int32(base))
        for word in range(words):
            at = (tile * words + word) * TILE_ROWS
            for line in range(0, TILE_ROWS, LANES):
                prefetch(sketches, at + _TILES_AHEAD * words * TILE_ROWS + line)
            w0, w1 = load(sketches, at), load(sketches, at + LANES)
            w2, w3 = load(sketches, at + 2 * LANES), load(sketches, at + 3 * LANES)
            for nibble in range(8):
                table, by = load(tables, (8 * word + nibble) * LANES), 4 * nibble
                a, b = a + subset_sum(table, w0 >> by), b + subset_sum(table, w1 >> by)
                c, d = c + subset_sum(table, w2 >> by), d + subset_sum(table, w3 >> by)
        for part, total in enumerate((a, b, c, d)):
            store(scores, tile * TILE_ROWS + part * LANES, total)
