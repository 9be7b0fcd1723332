"""The file of a block group: each image's row, and an inverted list for each term.

A term in more than 1/32 of the rows has a bitmap, and any other has 16-bit postings in rising
order. Line t of `directory` holds term t's bitmap number, or NO_BITMAP, and where its postings
start; they end where the next term's start.

A bitmap has 16 words of 32 bits for each 512 rows, and the r-th of those rows is bit r // 16 of
word r % 16. One bit of a whole vector of words thus stands for 16 consecutive rows.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.features.kinds import Blocks
from pitviper.index.arrays import NewArrays, Streamed
from pitviper.index.counts import TermCounts
from pitviper.index.rows import padded, row_matrices

NO_BITMAP = -1
BAND_BYTES = 8 << 20
"""Lists are built for a band of positions at a time, of about this size, to bound memory."""

BITMAP_ABOVE_ONE_IN = 32


def invert_blocks(kind: Blocks, rows: Iterable[bytes], count: int, counts: TermCounts) -> NewArrays:
    holders = np.zeros(kind.vocabulary_size, np.int64)
    holders[counts.terms] = counts.images
    has_bitmap = holders * BITMAP_ABOVE_ONE_IN > padded(count)
    bitmaps_before = np.cumulative_sum(has_bitmap, include_initial=True)
    postings_before = np.cumulative_sum(np.where(has_bitmap, 0, holders), include_initial=True)
    numbers = np.where(np.append(has_bitmap, False), bitmaps_before, NO_BITMAP)
    words = padded(count) // 32

    def bitmap_bands() -> Iterator[NDArray[Any]]:
        for first, end in _bands(bitmaps_before[:: kind.values] * words * 4):
            start, stop = bitmaps_before[first * kind.values], bitmaps_before[end * kind.values]
            band = np.zeros((stop - start, words), np.int32)
            for first_row, matrix in row_matrices(kind, rows):
                _set_bits(matrix, first, end, kind.values, numbers, start, band, first_row // 32)
            yield band

    def posting_bands() -> Iterator[NDArray[Any]]:
        for first, end in _bands(postings_before[:: kind.values] * 2):
            start, stop = postings_before[first * kind.values], postings_before[end * kind.values]
            band = np.empty(stop - start, np.uint16)
            cursors = np.where(np.diff(postings_before), postings_before[:-1] - start, -1)
            for first_row, matrix in row_matrices(kind, rows):
                _append_postings(matrix, first, end, kind.values, cursors, first_row, band)
            yield band

    matrices = (matrix for _, matrix in row_matrices(kind, rows))
    return {
        "kind": np.array([kind.positions, kind.values], np.int64),
        "rows": Streamed(np.dtype(np.uint8), (count, kind.row_bytes), matrices),
        "directory": np.stack([numbers, postings_before], axis=1).astype(np.int32),
        "bitmaps": Streamed(np.dtype(np.int32), (int(bitmaps_before[-1]), words), bitmap_bands()),
        "postings": Streamed(np.dtype(np.uint16), (int(postings_before[-1]),), posting_bands()),
    }


def _bands(bytes_before: NDArray[np.int64]) -> Iterator[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(bytes_before // BAND_BYTES)) + 1
    return pairwise(sorted({0, *edges.tolist(), len(bytes_before) - 1}))


def count_blocks(kind: Blocks, rows: NDArray[np.uint8]) -> NDArray[np.int32]:
    """How many of the rows hold each term."""
    counts = np.zeros((kind.positions, kind.values), np.int32)
    _count_values(rows, counts)
    counts[:, : kind.first_value] = 0
    return counts.ravel()


@kernel
def value_at(rows: NDArray[np.uint8], row: int, position: int, values: int) -> int:
    if values > 16:
        return int(rows[row, position])
    return int(rows[row, position >> 1] >> 4 * (position & 1) & 15)


@kernel
def _count_values(rows: NDArray[np.uint8], counts: NDArray[np.int32]) -> None:
    positions, values = counts.shape
    for row in range(len(rows)):
        for position in range(positions):
            counts[position, value_at(rows, row, position, values)] += 1


@kernel
def _set_bits(
    line: NDArray[np.uint8],
    first: int,
    end: int,
    values: int,
    numbers: NDArray[np.int64],
    start: int,
    band: NDArray[np.int32],
    word: int,
) -> None:
    for position in range(first, end):
        for row in range(len(line)):
            number = numbers[position * values + value_at(line, row, position, values)]
            if number != NO_BITMAP:
                band[number - start, word + (row & 15)] |= 1 << (row >> 4)


@kernel
def _append_postings(
    line: NDArray[np.uint8],
    first: int,
    end: int,
    values: int,
    cursors: NDArray[np.int64],
    first_row: int,
    band: NDArray[np.uint16],
) -> None:
    for position in range(first, end):
        for row in range(len(line)):
            term = position * values + value_at(line, row, position, values)
            if cursors[term] >= 0:
                band[cursors[term]] = first_row + row
                cursors[term] += 1
