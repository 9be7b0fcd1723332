"""Viper's four feature groups: 87,446 features of local and global colour and texture."""

import numpy as np

from pitviper.errors import InvalidRequest
from pitviper.features.colour import COLOURS, TILES, tile_colours
from pitviper.features.groups import Box, PictureGroup
from pitviper.features.kinds import Blocks, Histogram
from pitviper.features.picture import SIDE, Picture
from pitviper.features.texture import BANDS, FILTERS, TILE, tile_bands

_TEXTURE_TILES = (SIDE // TILE) ** 2

COLOUR_BLOCKS = Blocks(positions=TILES, values=COLOURS)
COLOUR_HISTOGRAM = Histogram(bins=COLOURS)
# Band 0 means flat, and two tiles are not alike merely for lacking a texture.
TEXTURE_BLOCKS = Blocks(positions=FILTERS * _TEXTURE_TILES, values=BANDS, first_value=1)
TEXTURE_HISTOGRAM = Histogram(bins=FILTERS * BANDS)


def _colour_blocks(picture: Picture) -> bytes:
    return COLOUR_BLOCKS.row(picture.measure(tile_colours).commonest)


def _colour_histogram(picture: Picture) -> bytes:
    return COLOUR_HISTOGRAM.row(picture.measure(tile_colours).pixels / SIDE**2)


def _texture_blocks(picture: Picture) -> bytes:
    return TEXTURE_BLOCKS.row(picture.measure(tile_bands).ravel())


def _texture_histogram(picture: Picture) -> bytes:
    bins = picture.measure(tile_bands) + BANDS * np.arange(FILTERS)[:, None]
    return TEXTURE_HISTOGRAM.row(np.bincount(bins.ravel(), minlength=FILTERS * BANDS) / _TEXTURE_TILES)


def _pyramid(*sides: int) -> list[Box]:
    return [Box(x / n, y / n, 1 / n, 1 / n) for n in sides for y in range(n) for x in range(n)]


def groups(setting: str) -> list[PictureGroup]:
    if setting:
        raise InvalidRequest(f"the features viper take no setting, such as {setting!r}")
    return [
        PictureGroup("colour-blocks", "1", COLOUR_BLOCKS, _colour_blocks, _pyramid(16, 8, 4, 2)),
        PictureGroup("colour-histogram", "1", COLOUR_HISTOGRAM, _colour_histogram),
        PictureGroup(
            "texture-blocks", "1", TEXTURE_BLOCKS, _texture_blocks, _pyramid(SIDE // TILE) * FILTERS
        ),
        PictureGroup("texture-histogram", "1", TEXTURE_HISTOGRAM, _texture_histogram),
    ]
