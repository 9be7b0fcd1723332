"""`--features edges`, or `edges:N` for a grid of N by N cells: which way the edges in each cell run.

It ignores colour, contrast and which side of an edge is the lighter, so a picture finds its
negative and its recoloured copies.
"""

from functools import partial

import numpy as np

from pitviper.errors import InvalidRequest
from pitviper.features.groups import PictureGroup
from pitviper.features.kinds import Histogram
from pitviper.features.picture import SIDE, Picture

DIRECTIONS = 8
GRIDS = ("1", "2", "4", "8")
# In grey levels a pixel. Weaker slopes are mostly noise.
_FAINTEST_EDGE = 2


def groups(setting: str) -> list[PictureGroup]:
    if setting and setting not in GRIDS:
        raise InvalidRequest(f"the grid of edges is one of {', '.join(GRIDS)}, and not {setting!r}")
    grid = int(setting or 4)
    kind = Histogram(bins=grid * grid * DIRECTIONS)
    return [PictureGroup("edge-directions", f"1-{grid}", kind, partial(_extract, kind, grid))]


def _extract(kind: Histogram, grid: int, picture: Picture) -> bytes:
    down, across = np.gradient(picture.planes.mean(axis=0, dtype=np.float32))
    strength = np.hypot(down, across)
    strength[strength < _FAINTEST_EDGE] = 0
    direction = np.rint(np.arctan2(down, across) * (DIRECTIONS / np.pi)).astype(int) % DIRECTIONS
    band = np.arange(SIDE) * grid // SIDE
    cell = band[:, None] * grid + band
    sums = np.bincount((cell * DIRECTIONS + direction).ravel(), strength.ravel(), kind.bins)
    # Beside the picture's strongest bin, which takes the whole range of a byte.
    return kind.row(sums / (sums.max() or 1))
