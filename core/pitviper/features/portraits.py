"""What browsing compares images by: a few short vectors of bytes, one for each aspect of a picture.

A portrait derives from its image's stored rows alone, in integers, so no index needs building for it
and every process makes the same one.
"""

import colorsys
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.features.kinds import FULL_SHARE, Kind, Vectors
from pitviper.features.objects.row import EDGES, SILHOUETTE

Bytes = NDArray[np.uint8]

LAYOUT, LOOK, FIGURE, SUBJECT = "layout", "look", "figure", "subject"
FIGURE_BYTES = slice(SILHOUETTE.first, EDGES.end)
"""Of an objects row."""

_TILES_PER_SIDE, _CELLS_PER_SIDE = 16, 4
_HUED, _GREYS, _BANDS, _FILTERS = np.arange(162), 4, 10, 12
# Viper's colours in 6 hues, pale or not, and 3 values, and then its greys.
_FAMILIES = np.append(
    _HUED % 18 // 3 + 6 * (_HUED // 18 % 3 > 0) + 12 * (_HUED // 54), 36 + np.arange(_GREYS)
)
_FAMILY_COUNT = int(_FAMILIES[-1]) + 1
# Rounded shares may add up to more than the whole.
_ROOTS = (
    np.rint(np.sqrt(np.arange(len(_FAMILIES) * FULL_SHARE + 1) * FULL_SHARE)).clip(0, 255).astype(np.uint8)
)
# Between photos, texture then counts about half as much as colour.
_ENERGY_DIVISOR = 14


class Aspect(NamedTuple):
    name: str
    groups: Sequence[str]
    """Those that it derives from."""
    size: int


_FIXED = (
    Aspect(LAYOUT, ("colour-blocks",), 3 * _CELLS_PER_SIDE**2),
    Aspect(LOOK, ("colour-histogram", "texture-histogram"), _FAMILY_COUNT + _FILTERS),
    Aspect(FIGURE, ("objects",), FIGURE_BYTES.stop - FIGURE_BYTES.start),
)


def aspects_of(kinds: Mapping[str, Kind]) -> list[Aspect]:
    """Of a collection with these groups."""
    vectors = [(name, kind) for name, kind in sorted(kinds.items()) if isinstance(kind, Vectors)]
    fixed = [aspect for aspect in _FIXED if all(group in kinds for group in aspect.groups)]
    return fixed + [Aspect(SUBJECT, (name,), kind.dimensions) for name, kind in vectors]


def portray(name: str, matrices: Sequence[Bytes]) -> Bytes:
    """An aspect as [image, byte], from the images' rows in each of its groups."""
    if name == LAYOUT:
        return _mean_colours(matrices[0], _packed_colours())
    if name == LOOK:
        return _look(*matrices)
    return matrices[0][:, FIGURE_BYTES] if name == FIGURE else matrices[0]


def split_portraits(content: bytes | Bytes, sizes: Sequence[int]) -> list[Bytes]:
    """Portraits that lie end to end, as [image, byte] for each aspect."""
    whole = np.frombuffer(content, np.uint8).reshape(-1, sum(sizes))
    return [whole[:, end - size : end] for size, end in zip(sizes, accumulate(sizes), strict=True)]


def squared_distances(name: str, some: Bytes, others: Bytes) -> NDArray[np.float64]:
    """As [one of some, one of others]. Every sum is a whole number, so its order does not matter."""
    left, right = (
        (side.view(np.int8) if name == SUBJECT else side).astype(np.float64) for side in (some, others)
    )
    if name != SUBJECT:
        return np.asarray(_squares(left)[:, None] + _squares(right) - 2 * (left @ right.T))
    lengths = np.sqrt(np.maximum(_squares(left)[:, None] * _squares(right), 1))
    return np.asarray(2 - 2 * (left @ right.T) / lengths)


def _squares(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors))


def _look(colours: Bytes, textures: Bytes) -> Bytes:
    """The root of each family of colours' share, and each filter's mean energy."""
    # Sums of these bytes are exact in 32-bit floats, which multiply far faster than integers.
    families, energies = _look_matrices()
    shares, energy = colours.astype(np.float32) @ families, textures.astype(np.float32) @ energies
    levels = np.minimum(energy.astype(np.int32) // _ENERGY_DIVISOR, 255).astype(np.uint8)
    return np.concatenate([_ROOTS[shares.astype(np.int32)], levels], axis=1)


@cache
def _look_matrices() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    energies = np.kron(np.eye(_FILTERS), np.arange(_BANDS)[:, None])
    return np.eye(_FAMILY_COUNT, dtype=np.float32)[_FAMILIES], energies.astype(np.float32)


@cache
def _packed_colours() -> NDArray[np.int64]:
    """For any byte, the CIE L*a*b* of that one of Viper's colours, in three fields of 16 bits."""
    hued = [((n % 18 + 0.5) / 18, (n // 18 % 3 + 0.5) / 3, (n // 54 + 0.5) / 3) for n in _HUED.tolist()]
    greys = [(0, 0, (n + 0.5) / _GREYS) for n in range(_GREYS)]
    linear = np.array([colorsys.hsv_to_rgb(*colour) for colour in hued + greys]) ** 2.2
    to_xyz_over_white = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])
    x, y, z = np.cbrt(to_xyz_over_white @ linear.T)
    lab = np.rint([116 * y, 500 * (x - y) + 128, 200 * (y - z) + 128]).astype(np.int64)
    return np.pad(lab[0] | lab[1] << 16 | lab[2] << 32, (0, 256 - len(linear)))


@kernel
def _mean_colours(rows: Bytes, packed: NDArray[np.int64]) -> Bytes:
    """Of each cell of a coarse grid, from the commonest colours of its finest tiles."""
    side = _TILES_PER_SIDE // _CELLS_PER_SIDE
    means = np.empty((len(rows), 3 * _CELLS_PER_SIDE**2), np.uint8)
    for row in range(len(rows)):
        for cell in range(_CELLS_PER_SIDE**2):
            corner = side * (cell // _CELLS_PER_SIDE * _TILES_PER_SIDE + cell % _CELLS_PER_SIDE)
            total = 0
            for y in range(side):
                for x in range(side):
                    total += packed[rows[row, np.uint64(corner + y * _TILES_PER_SIDE + x)]]
            for channel in range(3):
                means[row, 3 * cell + channel] = (total >> 16 * channel & 0xFFFF) // side**2
    return means
