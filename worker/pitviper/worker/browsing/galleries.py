"""One aspect of a segment's portraits, laid out for a pass. All that the loops index is checked here."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from cachetools import RRCache, cached
from numpy.typing import DTypeLike, NDArray

from pitviper.compiled.simd import empty_aligned
from pitviper.features.portraits import FIGURE, FIGURE_BYTES, LAYOUT, LOOK, SUBJECT, Bytes, portray
from pitviper.features.tastes import Singles
from pitviper.index.arrays import Arrays
from pitviper.index.rows import TILE_ROWS, padded
from pitviper.proto.v1.worker_pb2 import Aspect
from pitviper.worker.browsing.distances import AT_ONCE, compare_directions, compare_tiles
from pitviper.worker.checks import require

_KEPT_BYTES = 64 << 20
_ROWS_AT_ONCE = 1024
_WIDTHS = {LAYOUT: [340], LOOK: [166, 120]}

Comparer = Callable[[int, int, Singles], None]
"""Given a first and an end row, it fills in their squared distances to a display."""


class Tiled:
    def __init__(self, tiles: Bytes, own: slice) -> None:
        self._tiles, self._own = tiles, own

    def portraits(self, rows: NDArray[np.int64]) -> Bytes:
        return self._tiles[rows // TILE_ROWS, self._own, rows % TILE_ROWS]

    def comparer(self, shown: Bytes) -> Comparer:
        vectors = _padded(shown, np.float32)
        return partial(compare_tiles, self._tiles, self._own.start, -2 * vectors, (vectors**2).sum(axis=1))


class Directions:
    def __init__(self, rows: Bytes) -> None:
        self._rows = rows

    def portraits(self, rows: NDArray[np.int64]) -> Bytes:
        return self._rows[rows]

    def comparer(self, shown: Bytes) -> Comparer:
        vectors = _padded(shown.view(np.int8), np.int16)
        lengths = np.sqrt((vectors.astype(np.int64) ** 2).sum(axis=1).clip(1))
        return partial(
            compare_directions, self._rows.view(np.int8), vectors, (2 / lengths).astype(np.float32)
        )


Gallery = Tiled | Directions


def gallery_of(aspect: Aspect, files: Sequence[Arrays], checksums: tuple[str, ...], rows: int) -> Gallery:
    require(files and all("rows" in file for file in files), "an aspect does not fit its files")
    matrices = [file["rows"] for file in files]
    require(all(m.ndim == 2 and len(m) == rows for m in matrices), "an aspect does not fit its segment")
    if aspect.name == SUBJECT:
        require(matrices[0].shape[1] == aspect.size, "an aspect does not fit its vectors")
        return Directions(matrices[0])
    if aspect.name == FIGURE:
        require("tiles" in files[0], "a figure needs objects")
        tiles, own = files[0]["tiles"], FIGURE_BYTES
    else:
        require(
            [m.shape[1] for m in matrices] == _WIDTHS.get(aspect.name), "an aspect does not fit its groups"
        )
        tiles = _derived(aspect.name, checksums, matrices)
        own = slice(0, tiles.shape[1])
    fits = own.stop <= tiles.shape[1] and own.stop - own.start == aspect.size
    require(fits and len(tiles) * TILE_ROWS >= rows, "an aspect has another size")
    return Tiled(tiles, own)


# Steps go round the segments, so dropping the least recent would drop each just before its turn.
@cached(
    RRCache(_KEPT_BYTES, getsizeof=lambda tiles: tiles.nbytes),
    key=lambda *named: named[:2],
    lock=threading.Lock(),
)
def _derived(name: str, _checksums: tuple[str, ...], matrices: Sequence[Bytes]) -> Bytes:
    rows = len(matrices[0])
    parts = [
        portray(name, [m[at : at + _ROWS_AT_ONCE] for m in matrices]) for at in range(0, rows, _ROWS_AT_ONCE)
    ]
    whole = np.concatenate([*parts, np.zeros((padded(rows) - rows, parts[0].shape[1]), np.uint8)])
    tiles = empty_aligned(whole.size // 4).view(np.uint8).reshape(-1, whole.shape[1], TILE_ROWS)
    tiles[:] = whole.reshape(-1, TILE_ROWS, whole.shape[1]).transpose(0, 2, 1)
    # Like a file's, so that one compiled loop serves both.
    tiles.flags.writeable = False
    return tiles


def _padded(shown: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    vectors = np.zeros((len(shown) + -len(shown) % AT_ONCE, shown.shape[1]), dtype)
    vectors[: len(shown)] = shown
    return vectors
