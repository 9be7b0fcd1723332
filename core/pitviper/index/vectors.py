"""A vector group's file: each row whole, and a sketch of it in two bits for each dimension.

A sketch depends on its row alone, so no layout changes what a first pass makes of it. Sketches lie
in tiles, as [tile, word, row of the tile], and a word holds 16 dimensions, the first in its lowest bits.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from pitviper.features.kinds import UNIT, Vectors
from pitviper.index.arrays import NewArrays, Streamed
from pitviper.index.rows import TILE_ROWS, padded, row_matrices

DIMENSIONS_PER_WORD = 16
ROW_LENGTH = 1 << 10
"""A row is scored as if it were this long."""
# After the kind's rotation a dimension is close to normal, and the best step between four levels is then
# one deviation. This reads the levels a little further apart, which leaves a dot product unbiased.
_STRETCH = 1.132


def sketch_words(dimensions: int) -> int:
    return -(-dimensions // DIMENSIONS_PER_WORD)


def level_step(dimensions: int) -> float:
    """Level n, from 0 to 3, stands for (n - 1.5) times this, in a vector of length 1."""
    return _STRETCH / float(np.sqrt(dimensions))


def build_vectors(kind: Vectors, rows: Iterable[bytes], count: int) -> NewArrays:
    def matrices() -> Iterator[NDArray[np.uint8]]:
        return (matrix for _, matrix in row_matrices(kind, rows))

    shape = padded(count) // TILE_ROWS, sketch_words(kind.dimensions), TILE_ROWS
    return {
        "rows": Streamed(np.dtype(np.uint8), (count, kind.dimensions), matrices()),
        "sketches": Streamed(np.dtype(np.int32), shape, map(_sketch, matrices())),
    }


def _sketch(rows: NDArray[np.uint8]) -> NDArray[np.uint32]:
    count, dimensions = rows.shape
    levels = np.zeros((padded(count), sketch_words(dimensions) * DIMENSIONS_PER_WORD), np.uint8)
    levels[:count, :dimensions] = (Vectors.units(rows) * (np.sqrt(dimensions) / UNIT) + 2).clip(0, 3)
    packed = levels[:, 0::4] | levels[:, 1::4] << 2 | levels[:, 2::4] << 4 | levels[:, 3::4] << 6
    return packed.view("<u4").reshape(-1, TILE_ROWS, sketch_words(dimensions)).transpose(0, 2, 1)
