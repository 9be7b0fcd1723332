"""The loops that score. Sums are integers, so neither their order nor the processor changes them.

Dense loops work on whole lines of ROWS_PER_LINE rows. They index without checks: `scorers`
validates all that they are given.
"""

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.compiled.simd import (
    LANES,
    add_product,
    add_where,
    load,
    prefetch,
    shifted_minimum,
    splat,
    store,
)
from pitviper.index.blocks import NO_BITMAP, value_at
from pitviper.index.rows import ROWS_PER_LINE

_WORDS_PER_LINE = ROWS_PER_LINE // LANES
_BITMAPS_PER_PASS = 8
_COLUMNS_PER_PASS = 4
_LISTS_AHEAD = 8


@kernel
def score_blocks(
    directory: NDArray[np.int32],
    bitmaps: NDArray[np.uint16],
    postings: NDArray[np.uint16],
    terms: NDArray[np.uint64],
    weights: NDArray[np.int32],
    first: int,
    end: int,
    scores: NDArray[np.int32],
) -> None:
    # Entries past the last real one are zero: they add nothing, and fill up the last pass.
    dense = np.zeros((len(terms) + 2 * _BITMAPS_PER_PASS, 2), np.int32)
    sparse = np.zeros((len(terms) + _LISTS_AHEAD, 3), np.int32)
    dense_count = sparse_count = 0
    for index in range(len(terms)):
        term = np.int64(terms[index])
        bitmap, start, stop = directory[term, 0], directory[term, 1], directory[term + 1, 1]
        # Written to both lists and kept in one, because a branch here would be mispredicted.
        dense[dense_count, 0], dense[dense_count, 1] = bitmap, weights[index]
        sparse[sparse_count, 0], sparse[sparse_count, 1], sparse[sparse_count, 2] = (
            start,
            stop,
            weights[index],
        )
        dense_count += bitmap != NO_BITMAP
        sparse_count += stop > start
    dense[dense_count] = 0
    scores[first:end] = 0
    for index in range(0, dense_count, _BITMAPS_PER_PASS):
        _add_bitmaps(bitmaps, dense, index, first // LANES, end // LANES, scores)
    is_part = end - first < bitmaps.shape[1] * LANES
    for index in range(sparse_count):
        upcoming = sparse[index + _LISTS_AHEAD]
        for ahead in range(upcoming[0], upcoming[1] + 31, 32):
            prefetch(postings, ahead)
        start, stop, weight = sparse[index, 0], sparse[index, 1], sparse[index, 2]
        if is_part:
            start, stop = _seek(postings, start, stop, first), _seek(postings, start, stop, end)
        for posting in range(np.uint64(start), np.uint64(stop)):
            scores[postings[posting]] += weight


@kernel
def _seek(postings: NDArray[np.uint16], start: int, stop: int, row: int) -> int:
    while start < stop:
        middle = (start + stop) >> 1
        start, stop = (middle + 1, stop) if postings[middle] < row else (start, middle)
    return start


@kernel
def _add_bitmaps(
    bitmaps: NDArray[np.uint16],
    dense: NDArray[np.int32],
    at: int,
    first: int,
    end: int,
    scores: NDArray[np.int32],
) -> None:
    """Eight terms in one pass over the scores, with a masked addition for each term and 16 rows."""
    b0, w0 = np.uint64(dense[at, 0]), splat(dense[at, 1])
    b1, w1 = np.uint64(dense[at + 1, 0]), splat(dense[at + 1, 1])
    b2, w2 = np.uint64(dense[at + 2, 0]), splat(dense[at + 2, 1])
    b3, w3 = np.uint64(dense[at + 3, 0]), splat(dense[at + 3, 1])
    b4, w4 = np.uint64(dense[at + 4, 0]), splat(dense[at + 4, 1])
    b5, w5 = np.uint64(dense[at + 5, 0]), splat(dense[at + 5, 1])
    b6, w6 = np.uint64(dense[at + 6, 0]), splat(dense[at + 6, 1])
    b7, w7 = np.uint64(dense[at + 7, 0]), splat(dense[at + 7, 1])
    for line in range(first, end, _WORDS_PER_LINE):
        # The processor cannot guess where the next pass's bitmaps lie.
        for upcoming in range(_BITMAPS_PER_PASS):
            prefetch(
                bitmaps, dense[np.uint64(at + _BITMAPS_PER_PASS + upcoming), 0] * bitmaps.shape[1] + line
            )
        for offset in range(_WORDS_PER_LINE):
            word = np.uint64(line + offset)
            total = load(scores, (line + offset) * LANES)
            total = add_where(add_where(total, bitmaps[b0, word], w0), bitmaps[b1, word], w1)
            total = add_where(add_where(total, bitmaps[b2, word], w2), bitmaps[b3, word], w3)
            total = add_where(add_where(total, bitmaps[b4, word], w4), bitmaps[b5, word], w5)
            total = add_where(add_where(total, bitmaps[b6, word], w6), bitmaps[b7, word], w7)
            store(scores, (line + offset) * LANES, total)


@kernel
def score_block_rows(
    rows: NDArray[np.uint8],
    table: NDArray[np.int32],
    candidates: NDArray[np.uint16],
    scores: NDArray[np.int32],
) -> None:
    """Score chosen rows from their own values. `table` is the weights as [position, value]."""
    positions, values = table.shape
    for index in range(len(candidates)):
        total = 0
        for position in range(positions):
            total += table[position, value_at(rows, candidates[index], position, values)]
        scores[index] = total


@kernel
def score_histogram(
    columns: NDArray[np.uint8],
    terms: NDArray[np.uint64],
    weights: NDArray[np.int32],
    caps: NDArray[np.int32],
    shift: int,
    first: int,
    end: int,
    scores: NDArray[np.int32],
) -> None:
    bins = np.zeros((len(terms) + 2 * _COLUMNS_PER_PASS, 3), np.int32)
    for index in range(len(terms)):
        bins[index, 0], bins[index, 1], bins[index, 2] = terms[index], weights[index], caps[index]
    scores[first:end] = 0
    stride, by = columns.shape[1], splat(np.int32(shift))
    for at in range(0, len(terms), _COLUMNS_PER_PASS):
        c0, w0, cap0 = bins[at, 0] * stride, splat(bins[at, 1]), splat(bins[at, 2])
        c1, w1, cap1 = bins[at + 1, 0] * stride, splat(bins[at + 1, 1]), splat(bins[at + 1, 2])
        c2, w2, cap2 = bins[at + 2, 0] * stride, splat(bins[at + 2, 1]), splat(bins[at + 2, 2])
        c3, w3, cap3 = bins[at + 3, 0] * stride, splat(bins[at + 3, 1]), splat(bins[at + 3, 2])
        for line in range(first, end, 64):
            for upcoming in range(_COLUMNS_PER_PASS):
                prefetch(columns, bins[np.uint64(at + _COLUMNS_PER_PASS + upcoming), 0] * stride + line)
            for offset in range(0, 64, LANES):
                row = line + offset
                total = add_product(load(scores, row), w0, shifted_minimum(load(columns, c0 + row), by, cap0))
                total = add_product(total, w1, shifted_minimum(load(columns, c1 + row), by, cap1))
                total = add_product(total, w2, shifted_minimum(load(columns, c2 + row), by, cap2))
                total = add_product(total, w3, shifted_minimum(load(columns, c3 + row), by, cap3))
                store(scores, row, total)


@kernel
def sum_groups(
    scores: NDArray[np.int32], multipliers: NDArray[np.int64], first: int, end: int
) -> NDArray[np.int64]:
    totals = np.zeros(end - first, np.int64)
    for group in range(len(multipliers)):
        of_group, multiplier = scores[group, first:end], multipliers[group]
        for row in range(len(totals)):
            totals[row] += multiplier * of_group[row]
    return totals
