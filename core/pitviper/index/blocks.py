"""The file of a block group: each image's row, and an inverted list for each term.

A term in more than 1/32 of the rows has a bitmap, and any other has 16-bit postings in rising
order. Line t of `directory` holds term t's bitmap number, or NO_BITMAP, and where its postings
start; they end where the next term's start.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.features.kinds import Blocks
from pitviper.index.rows import padded

NO_BITMAP = -1
_BITMAP_ABOVE_ONE_IN = 32


class BlockFile(NamedTuple):
    rows: NDArray[np.uint8]
    directory: NDArray[np.int32]
    bitmaps: NDArray[np.uint16]
    postings: NDArray[np.uint16]


def invert_blocks(kind: Blocks, rows: NDArray[np.uint8]) -> BlockFile:
    counts = count_blocks(kind, rows)
    has_bitmap = counts * _BITMAP_ABOVE_ONE_IN > padded(len(rows))
    directory = np.zeros((kind.vocabulary_size + 1, 2), np.int32)
    directory[:-1, 0] = np.where(has_bitmap, np.cumsum(has_bitmap) - 1, NO_BITMAP)
    directory[1:, 1] = np.cumsum(np.where(has_bitmap, 0, counts))
    bitmaps = np.zeros((has_bitmap.sum(), padded(len(rows)) // 16), np.uint16)
    postings = np.empty(directory[-1, 1], np.uint16)
    _fill_lists(rows, kind.positions, kind.values, kind.first_value, directory.copy(), bitmaps, postings)
    return BlockFile(rows, directory, bitmaps, postings)


def count_blocks(kind: Blocks, rows: NDArray[np.uint8]) -> NDArray[np.int64]:
    """How many of the rows hold each term."""
    counts = np.zeros((kind.positions, kind.values), np.int64)
    _count_values(rows, counts)
    counts[:, : kind.first_value] = 0
    return counts.ravel()


@kernel
def value_at(rows: NDArray[np.uint8], row: int, position: int, values: int) -> int:
    if values > 16:
        return int(rows[row, position])
    return int(rows[row, position >> 1] >> 4 * (position & 1) & 15)


@kernel
def _count_values(rows: NDArray[np.uint8], counts: NDArray[np.int64]) -> None:
    positions, values = counts.shape
    for row in range(len(rows)):
        for position in range(positions):
            counts[position, value_at(rows, row, position, values)] += 1


@kernel
def _fill_lists(
    rows: NDArray[np.uint8],
    positions: int,
    values: int,
    first_value: int,
    cursors: NDArray[np.int32],
    bitmaps: NDArray[np.uint16],
    postings: NDArray[np.uint16],
) -> None:
    for row in range(len(rows)):
        for position in range(positions):
            value = value_at(rows, row, position, values)
            if value < first_value:
                continue
            term = position * values + value
            if cursors[term, 0] == NO_BITMAP:
                postings[cursors[term, 1]] = row
                cursors[term, 1] += 1
            else:
                bitmaps[cursors[term, 0], row >> 4] |= 1 << (row & 15)
