"""A segment's rows: their limits, sets of them as bits, and their contents as matrices."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from pitviper.features.kinds import FixedKind
from pitviper.index import MAX_ROWS as MAX_ROWS

ROWS_PER_LINE = 512
"""Bitmaps and columns are padded to whole cache lines of bits, so kernels have no ragged ends."""
TILE_ROWS = 64
"""A cache line of bytes."""


def padded(rows: int) -> int:
    return rows + -rows % ROWS_PER_LINE


def row_matrix(kind: FixedKind, rows: Sequence[bytes]) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), kind.row_bytes)


def row_matrices(kind: FixedKind, rows: Iterable[bytes]) -> Iterator[tuple[int, NDArray[np.uint8]]]:
    """A line of rows at a time, each with the number of its first row."""
    for number, line in enumerate(batched(rows, ROWS_PER_LINE, strict=False)):
        yield number * ROWS_PER_LINE, row_matrix(kind, line)


def pack_mask(chosen: NDArray[np.bool_]) -> NDArray[np.uint8]:
    return np.packbits(chosen, bitorder="little")


def unpack_mask(bits: NDArray[np.uint8], rows: int) -> NDArray[np.bool_]:
    return np.unpackbits(bits, count=rows, bitorder="little").view(np.bool_)
