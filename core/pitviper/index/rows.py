"""Row numbers within a segment, and sets of them as bits."""

import numpy as np
from numpy.typing import NDArray

MAX_ROWS = 1 << 16
"""Postings are 16 bits."""

ROWS_PER_LINE = 512
"""Bitmaps and columns are padded to whole cache lines of bits, so kernels have no ragged ends."""


def padded(rows: int) -> int:
    return rows + -rows % ROWS_PER_LINE


def pack_mask(chosen: NDArray[np.bool_]) -> NDArray[np.uint8]:
    return np.packbits(chosen, bitorder="little")


def unpack_mask(bits: NDArray[np.uint8], rows: int) -> NDArray[np.bool_]:
    return np.unpackbits(bits, count=rows, bitorder="little").view(np.bool_)
