"""What the bytes of an objects row mean. Any bytes of the right length are safe to match.

A row holds FIELDS lines of MAX_OBJECTS bytes, an object to a column and the largest first, then
the figure's features, then the frame. An empty column has an area of 0.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_OBJECTS = 8
GRID = 64
"""Blocks to each side of the frame. Boxes are counted in these."""


class Feature(NamedTuple):
    name: str
    first: int
    end: int
    span: int
    """The Euclidean distance between bytes from which two are wholly unlike."""


# These count in lines of the row.
COLOUR = Feature("colour", 0, 3, 100)
SHAPE = Feature("shape", 3, 10, 128)
CONTOUR = Feature("contour", 10, 16, 100)
TEXTURE = Feature("texture", 16, 18, 100)
PLACE = Feature("place", 18, 23, 56)
OBJECT_FEATURES = (COLOUR, SHAPE, CONTOUR, TEXTURE, PLACE)
LEFT, TOP, RIGHT, BOTTOM, AREA = range(PLACE.first, PLACE.end)
FIELDS = PLACE.end

# These count in bytes.
SILHOUETTE = Feature("silhouette", FIELDS * MAX_OBJECTS, FIELDS * MAX_OBJECTS + 46, 420)
EDGES = Feature("edges", SILHOUETTE.end, SILHOUETTE.end + 100, 800)
PALETTE = Feature("palette", EDGES.end, EDGES.end + 28, 400)
FIGURE_FEATURES = (SILHOUETTE, EDGES, PALETTE)

FRAME = PALETTE.end
"""Its first and last column and row, in 256ths of the picture."""
ROW_BYTES = FRAME + 4
LEAST_LUV = np.array([0, -83, -135])
"""The colour that bytes of 0 stand for."""


def objects_of(row: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A view of a row as [field, object], or of many as [row, field, object]."""
    return row[..., : FIELDS * MAX_OBJECTS].reshape(*row.shape[:-1], FIELDS, MAX_OBJECTS)


def box_of(row: NDArray[np.uint8], number: int) -> list[float]:
    """An object's left, top, width and height, in fractions of the picture."""
    first_x, first_y, last_x, last_y = row[FRAME:].tolist()
    left, top, right, bottom = objects_of(row)[LEFT:AREA, number].tolist()
    across, down = (last_x + 1 - first_x) / GRID, (last_y + 1 - first_y) / GRID
    box = first_x + left * across, first_y + top * down, (right - left) * across, (bottom - top) * down
    return [side / 256 for side in box]
