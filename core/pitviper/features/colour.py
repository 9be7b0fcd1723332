"""Viper's colour measure: 18 hues x 3 saturations x 3 values and 4 greys, counted in a pyramid of tiles."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel

COLOURS = 166
TILES = 16 * 16 + 8 * 8 + 4 * 4 + 2 * 2

_FIRST_GREY = 162
# The hue of a pixel this close to grey is mostly compression noise.
_GREY_SATURATION_PERCENT = 8
_GREY_CHROMA = 3


class TileColours(NamedTuple):
    commonest: NDArray[np.uint8]
    """Per tile, finest level first and row by row. Ties go to the lower colour."""
    pixels: NDArray[np.int32]
    """Per colour, over the whole picture."""


def tile_colours(planes: NDArray[np.uint8]) -> TileColours:
    commonest = np.empty(TILES, np.uint8)
    counts = np.zeros((TILES + 1, COLOURS), np.int32)
    _count_pyramid(quantise(planes), counts, commonest)
    return TileColours(commonest, counts[TILES])


def has_coloured_ground(commonest: NDArray[np.uint8]) -> bool:
    """Whether half of the rim is one colour that is neither grey, pale nor dark, as no paper is."""
    finest = commonest[: 16 * 16].reshape(16, 16)
    rim = np.concatenate([finest[0], finest[-1], finest[1:-1, 0], finest[1:-1, -1]])
    counts = np.bincount(rim)
    colour = int(counts.argmax())
    return bool(2 * counts[colour] >= len(rim) and 54 <= colour < _FIRST_GREY and colour % 54 >= 18)


def quantise(planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    colours = np.empty(planes.shape[1:], np.uint8)
    red, green, blue = planes.reshape(3, -1)
    _quantise(red, green, blue, colours.reshape(-1))
    return colours


@kernel
def _quantise(
    reds: NDArray[np.uint8], greens: NDArray[np.uint8], blues: NDArray[np.uint8], colours: NDArray[np.uint8]
) -> None:
    # Floats hold these whole numbers exactly, and keep the loop in wide vectors.
    f = np.float32
    for pixel in range(len(colours)):
        red, green, blue = f(reds[pixel]), f(greens[pixel]), f(blues[pixel])
        value = max(red, green, blue)
        chroma = value - min(red, green, blue)
        from_red = green - blue + (f(6) * chroma if green < blue else f(0))
        from_others = blue - red + f(2) * chroma if value == green else red - green + f(4) * chroma
        hue = np.floor(f(3) * (from_red if value == red else from_others) / max(chroma, f(1)))
        saturation = min(f(2), np.floor(f(3) * chroma / max(value, f(1))))
        colour = hue + f(18) * saturation + f(54) * np.floor(value * f(3 / 256))
        is_grey = (chroma <= f(_GREY_CHROMA)) | (f(100) * chroma <= f(_GREY_SATURATION_PERCENT) * value)
        colours[pixel] = np.int32(f(_FIRST_GREY) + np.floor(value / f(64)) if is_grey else colour)


@kernel
def _count_pyramid(
    colours: NDArray[np.uint8], counts: NDArray[np.int32], commonest: NDArray[np.uint8]
) -> None:
    for y in range(256):
        for x in range(16):
            # Neighbours mostly share a colour, so going across tiles avoids waiting on one counter.
            for column in range(16):
                counts[y // 16 * 16 + column, colours[y, 16 * column + x]] += 1
    first, side = 0, 16
    while side > 1:
        for tile in range(side * side):
            own = counts[first + tile]
            parent = counts[first + side * side + tile // side // 2 * (side // 2) + tile % side // 2]
            best = 0
            for colour in range(COLOURS):
                parent[colour] += own[colour]
                best = max(best, own[colour] * 256 + 255 - colour)
            commonest[first + tile] = 255 - best % 256
        first, side = first + side * side, side // 2
