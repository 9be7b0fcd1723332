"""The `objects` feature group: from a picture to its row. A blank picture's row holds no object."""

import numpy as np
from numpy.typing import NDArray

from pitviper.errors import InvalidRequest
from pitviper.features.groups import PictureGroup
from pitviper.features.kinds import Objects
from pitviper.features.objects.appearance import edges, no_silhouette, palette, silhouette
from pitviper.features.objects.figure import Figure, find_figure
from pitviper.features.objects.regions import Regions, measure_regions
from pitviper.features.objects.row import FRAME, LEAST_LUV, MAX_OBJECTS, ROW_BYTES, SILHOUETTE, objects_of
from pitviper.features.objects.segmentation import segment
from pitviper.features.picture import Picture

_DISC_MOMENT = 1 / (2 * np.pi)
# Hu's moments are products of this many central moments, whose orders add up to twice this.
_DEGREES = np.array([2, 2, 2, 4, 3, 4])
_HALF_ORDERS = np.array([2, 3, 3, 6, 4, 6])


def extract(picture: Picture) -> bytes:
    return describe(find_figure(picture)).tobytes()


def describe(figure: Figure) -> NDArray[np.uint8]:
    row = np.zeros(ROW_BYTES, np.uint8)
    if figure.inside.any():
        colours, inside, aspect = figure.colours, figure.inside, figure.aspect
        regions = measure_regions(segment(colours, inside, MAX_OBJECTS), colours, aspect)
        objects_of(row)[:, : len(regions.areas)] = _bytes(_fields(regions))
        outline = silhouette(inside, aspect) if figure.has_ground else no_silhouette()
        whole = 340 * outline, 700 * edges(colours, inside), 255 * palette(colours, inside)
        row[SILHOUETTE.first : FRAME] = _bytes(np.concatenate(whole))
        left, top, width, height = (round(256 * fraction) for fraction in figure.frame)
        row[FRAME:] = left, top, left + width - 1, top + height - 1
    return row


def _fields(regions: Regions) -> NDArray[np.float64]:
    # Hu's moments span many orders of magnitude. Their signed roots, over the first, do not.
    spread, others = np.maximum(regions.moments[:, :1], _DISC_MOMENT), regions.moments[:, 1:]
    roots = np.copysign((np.abs(others) / spread**_HALF_ORDERS) ** (1 / _DEGREES), others)
    columns = (
        regions.colours - LEAST_LUV,
        128 * _DISC_MOMENT / spread,
        128 + 64 * roots,
        100 * np.sqrt(regions.harmonics),
        32 * np.sqrt(regions.textures),
        regions.boxes,
        np.sqrt(regions.areas)[:, None],
    )
    return np.concatenate(columns, axis=1, dtype=np.float64).T


def _bytes(values: NDArray[np.float64]) -> NDArray[np.uint8]:
    return np.minimum(np.maximum(values + 0.5, 0), 255).astype(np.uint8)


def groups(setting: str) -> list[PictureGroup]:
    if setting:
        raise InvalidRequest(f"the features objects take no setting, such as {setting!r}")
    return [PictureGroup("objects", "1", Objects(), extract)]
