"""The `objects` feature group: from a picture to its row. A blank picture's row holds no object."""

import math

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.errors import InvalidRequest
from pitviper.features.groups import PictureGroup
from pitviper.features.kinds import Objects
from pitviper.features.objects.appearance import edges, no_silhouette, palette, silhouette
from pitviper.features.objects.figure import Figure, find_figure
from pitviper.features.objects.regions import measure_regions
from pitviper.features.objects.row import (
    AREA,
    COLOUR,
    CONTOUR,
    FRAME,
    LEAST_LUV,
    LEFT,
    MAX_OBJECTS,
    ROW_BYTES,
    SHAPE,
    SILHOUETTE,
    TEXTURE,
    objects_of,
)
from pitviper.features.objects.segmentation import segment
from pitviper.features.picture import Picture

_DISC_MOMENT = 1 / (2 * np.pi)
# Hu's moments are products of this many central moments, whose orders add up to twice this.
_DEGREES = np.array([2, 2, 2, 4, 3, 4])
_HALF_ORDERS = np.array([2, 3, 3, 6, 4, 6], np.float64)


def extract(picture: Picture) -> bytes:
    return describe(find_figure(picture)).tobytes()


def describe(figure: Figure) -> NDArray[np.uint8]:
    row = np.zeros(ROW_BYTES, np.uint8)
    if figure.inside.any():
        colours, inside, aspect = figure.colours, figure.inside, figure.aspect
        regions = measure_regions(segment(colours, inside, MAX_OBJECTS), colours, aspect)
        _write_fields(*regions, objects_of(row))
        outline = silhouette(inside, aspect) if figure.has_ground else no_silhouette()
        whole = 340 * outline, 700 * edges(colours, inside), 255 * palette(colours, inside)
        _write_bytes(np.concatenate(whole), row[SILHOUETTE.first : FRAME])
        left, top, width, height = (round(256 * fraction) for fraction in figure.frame)
        row[FRAME:] = left, top, left + width - 1, top + height - 1
    return row


@kernel
def _write_fields(
    areas: NDArray[np.float64],
    colours: NDArray[np.float64],
    boxes: NDArray[np.int64],
    moments: NDArray[np.float64],
    harmonics: NDArray[np.float64],
    textures: NDArray[np.float64],
    objects: NDArray[np.uint8],
) -> None:
    for region in range(len(areas)):
        fields = objects[:, region]
        for at in range(colours.shape[1]):
            fields[COLOUR.first + at] = _byte(colours[region, at] - LEAST_LUV[at])
        # Hu's moments span many orders of magnitude. Their signed roots, over the first, do not.
        spread = max(moments[region, 0], _DISC_MOMENT)
        fields[SHAPE.first] = _byte(128 * _DISC_MOMENT / spread)
        for at in range(len(_DEGREES)):
            moment = moments[region, 1 + at]
            root = (abs(moment) / spread ** _HALF_ORDERS[at]) ** (1 / _DEGREES[at])
            fields[SHAPE.first + 1 + at] = _byte(128 + 64 * math.copysign(root, moment))
        for at in range(harmonics.shape[1]):
            fields[CONTOUR.first + at] = _byte(100 * math.sqrt(harmonics[region, at]))
        for at in range(textures.shape[1]):
            fields[TEXTURE.first + at] = _byte(32 * math.sqrt(textures[region, at]))
        for at in range(boxes.shape[1]):
            fields[LEFT + at] = boxes[region, at]
        fields[AREA] = _byte(math.sqrt(areas[region]))


@kernel
def _write_bytes(values: NDArray[np.float64], row: NDArray[np.uint8]) -> None:
    for at in range(len(values)):
        row[at] = _byte(values[at])


@kernel
def _byte(value: float) -> int:
    return int(min(max(value + 0.5, 0.0), 255.0))


def groups(setting: str) -> list[PictureGroup]:
    if setting:
        raise InvalidRequest(f"the features objects take no setting, such as {setting!r}")
    return [PictureGroup("objects", "1", Objects(), extract)]
