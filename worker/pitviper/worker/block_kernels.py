"""The loops that score a range of a block group's rows, from its inverted lists.

Sums are integers, so neither their order nor the processor changes them. Dense loops work on whole
lines of ROWS_PER_LINE rows. They index without checks: `scorers` validates all that they are given.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.compiled.simd import (
    LANES,
    add_product,
    load,
    prefetch,
    splat,
    store,
    subset_sum,
)
from pitviper.index.blocks import NO_BITMAP
from pitviper.index.rows import ROWS_PER_LINE

_BITMAPS_PER_PASS = 8
_LISTS_AHEAD = 16
_SUBSETS = np.arange(LANES, dtype=np.int32)


@kernel
def score_blocks(
    directory: NDArray[np.int32],
    bitmaps: NDArray[np.int32],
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
    for term in terms:
        prefetch(directory, 2 * np.int64(term))
    for index in range(len(terms)):
        line = np.int64(terms[index])
        bitmap, start, stop = directory[line, 0], directory[line, 1], directory[line + 1, 1]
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
    _add_bitmaps(bitmaps, dense[: dense_count + 2 * _BITMAPS_PER_PASS], first, end, scores)
    # Short lists cost mostly the wait for their first line, so all those waits overlap.
    for index in range(sparse_count):
        prefetch(postings, sparse[index, 0])
    is_part = end - first < bitmaps.shape[1] * 32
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
    bitmaps: NDArray[np.int32], dense: NDArray[np.int32], first: int, end: int, scores: NDArray[np.int32]
) -> None:
    """Add the terms of `dense`, eight in each pass over the scores.

    Four bitmaps are interleaved into one nibble for each row, which picks the sum of their weights
    from a table of 16. One look-up takes the place of four masked additions.
    """
    words = bitmaps.shape[1]
    for at in range(0, len(dense) - 2 * _BITMAPS_PER_PASS, _BITMAPS_PER_PASS):
        now, upcoming = dense[at:], dense[at + _BITMAPS_PER_PASS :]
        b0, b1, b2, b3 = now[0, 0] * words, now[1, 0] * words, now[2, 0] * words, now[3, 0] * words
        b4, b5, b6, b7 = now[4, 0] * words, now[5, 0] * words, now[6, 0] * words, now[7, 0] * words
        low_sums = _sums_of_subsets(now[0, 1], now[1, 1], now[2, 1], now[3, 1])
        high_sums = _sums_of_subsets(now[4, 1], now[5, 1], now[6, 1], now[7, 1])
        for row in range(first, end, ROWS_PER_LINE):
            word = row >> 5
            # The processor cannot guess where the next pass's bitmaps lie.
            for bitmap in range(_BITMAPS_PER_PASS):
                prefetch(bitmaps, upcoming[bitmap, 0] * words + word)
            l0, l1, l2, l3 = _nibbles(
                load(bitmaps, b0 + word),
                load(bitmaps, b1 + word),
                load(bitmaps, b2 + word),
                load(bitmaps, b3 + word),
            )
            h0, h1, h2, h3 = _nibbles(
                load(bitmaps, b4 + word),
                load(bitmaps, b5 + word),
                load(bitmaps, b6 + word),
                load(bitmaps, b7 + word),
            )
            for bit in range(0, 32, 4):
                r0 = row + bit * LANES
                r1, r2, r3 = r0 + LANES, r0 + 2 * LANES, r0 + 3 * LANES
                store(
                    scores,
                    r0,
                    load(scores, r0) + subset_sum(low_sums, l0 >> bit) + subset_sum(high_sums, h0 >> bit),
                )
                store(
                    scores,
                    r1,
                    load(scores, r1) + subset_sum(low_sums, l1 >> bit) + subset_sum(high_sums, h1 >> bit),
                )
                store(
                    scores,
                    r2,
                    load(scores, r2) + subset_sum(low_sums, l2 >> bit) + subset_sum(high_sums, h2 >> bit),
                )
                store(
                    scores,
                    r3,
                    load(scores, r3) + subset_sum(low_sums, l3 >> bit) + subset_sum(high_sums, h3 >> bit),
                )


@kernel
def _sums_of_subsets(w0: int, w1: int, w2: int, w3: int) -> Any:
    subset = load(_SUBSETS, 0)
    total = add_product(splat(np.int32(0)), subset & 1, splat(w0))
    total = add_product(total, subset >> 1 & 1, splat(w1))
    total = add_product(total, subset >> 2 & 1, splat(w2))
    return add_product(total, subset >> 3, splat(w3))


@kernel
def _nibbles(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any, Any, Any]:
    """Nibble k of result r holds bit 4k + r of a, b, c and d."""
    even_ab, odd_ab = _interleave(a, b, 1, 0x55555555)
    even_cd, odd_cd = _interleave(c, d, 1, 0x55555555)
    first, third = _interleave(even_ab, even_cd, 2, 0x33333333)
    second, fourth = _interleave(odd_ab, odd_cd, 2, 0x33333333)
    return first, second, third, fourth


@kernel
def _interleave(low: Any, high: Any, width: int, evens: int) -> tuple[Any, Any]:
    return (low & evens) | (high << width & ~evens), (low >> width & evens) | (high & ~evens)
