"""Telling a picture's figure from its ground, and laying a grid of blocks over the figure.

The grid covers the figure's frame, so nothing measured on it depends on where the figure lies or
on its size. A picture with no plain ground, as most photographs are, is all figure.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pitviper.compiled.jit import kernel
from pitviper.features.groups import Box
from pitviper.features.objects.row import GRID
from pitviper.features.objects.strokes import emboldened
from pitviper.features.picture import SIDE, Picture

# In levels of red, green or blue: how far paper and compression stray from a plain colour, and
# how far even a clean ground may.
_NOISE = 16
_CLEAN = 8
_PLAIN_SHARE_OF_BORDER = 0.55
_SPECK_SHARE_OF_INK = 0.004
_NO_GROUND = -1

_SRGB = np.arange(256) / 255
_LINEAR = np.where(_SRGB > 0.04045, ((_SRGB + 0.055) / 1.055) ** 2.4, _SRGB / 12.92).astype(np.float32)
_LUMINANCES = np.linspace(0, 1, 8192)
_LIGHTNESS = np.where(_LUMINANCES > 0.008856, 116 * np.cbrt(_LUMINANCES) - 16, 903.3 * _LUMINANCES)
_WHITE_U, _WHITE_V = 0.197840, 0.468336


class Figure(NamedTuple):
    frame: Box
    aspect: float
    """The frame's width over its height, in the original."""
    colours: NDArray[np.float32]
    """CIE L*, u* and v*, as [row, column, 3]."""
    inside: NDArray[np.bool_]
    """Which blocks are figure. Ground that the figure encloses is part of it, like white letters."""
    has_ground: bool


def find_figure(picture: Picture) -> Figure:
    ground, tolerance = _find_ground(picture.planes)
    left, top, right, bottom = 0, 0, SIDE, SIDE
    if tolerance != _NO_GROUND:
        across, down = _count_ink(picture.planes, ground, tolerance)
        if bold := emboldened(picture, ground, tolerance, int(across.sum())):
            picture = bold
            across, down = _count_ink(picture.planes, ground, tolerance)
        if across.any():
            (left, right), (top, bottom) = _extent(across), _extent(down)
        elif ground.min() < 255 - _NOISE:
            # Nothing on white is a blank page. Any other flat colour is what the picture shows.
            tolerance = _NO_GROUND
    # Row by row, and then the ground, which lies beyond the frame.
    blocks, reach = np.empty((GRID * GRID + 1, 3), np.uint8), [1, 1]
    blocks[-1] = ground
    if min(right - left, bottom - top) >= 2 * GRID:
        _average(picture.planes, left, top, right, bottom, blocks)
    else:
        # A small figure needs all the pixels that there are, and each may still span several blocks.
        x, y = (side / SIDE for side in picture.image.size)
        box = left * x, top * y, right * x, bottom * y
        blocks[:-1] = np.asarray(picture.image.resize((GRID, GRID), Image.Resampling.BOX, box)).reshape(-1, 3)
        reach = [math.ceil(GRID / max(pixels, 1)) for pixels in ((right - left) * x, (bottom - top) * y)]
    sharp = _sharpen(blocks, tolerance != _NO_GROUND, *reach)
    frame = Box(left / SIDE, top / SIDE, (right - left) / SIDE, (bottom - top) / SIDE)
    aspect = frame.width * picture.size[0] / (frame.height * picture.size[1])
    return Figure(frame, aspect, to_luv(sharp), _inside(sharp, ground, tolerance), tolerance != _NO_GROUND)


@kernel
def _average(
    planes: NDArray[np.uint8], left: int, top: int, right: int, bottom: int, blocks: NDArray[np.uint8]
) -> None:
    sums, before, starts = (
        np.empty(SIDE, np.int32),
        np.zeros(SIDE + 1, np.int32),
        np.empty(GRID + 1, np.uint32),
    )
    for x in range(GRID + 1):
        starts[x] = left + (right - left) * x // GRID
    for y in range(GRID):
        first, end = top + (bottom - top) * y // GRID, top + (bottom - top) * (y + 1) // GRID
        for band in range(3):
            sums[:] = 0
            for row in range(first, end):
                line = planes[band, row]
                for at in range(len(line)):
                    sums[at] += line[at]
            running = 0
            for at in range(SIDE):
                running += sums[at]
                before[at + 1] = running
            for x in range(GRID):
                start, stop = starts[x], starts[x + 1]
                pixels = np.float32(np.int32(stop - start) * (end - first))
                blocks[y * GRID + x, band] = np.float32(before[stop] - before[start]) / pixels + 0.5


@kernel
def _find_ground(planes: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], int]:
    """The plain colour of all four corners, or else of most of the border, and how far it strays."""
    border = np.empty((4 * SIDE, 3), np.uint8)
    for band in range(3):
        plane = planes[band]
        for at in range(SIDE):
            border[at, band], border[SIDE + at, band] = plane[0, at], plane[at, -1]
            border[2 * SIDE + at, band], border[3 * SIDE + at, band] = plane[-1, -1 - at], plane[-1 - at, 0]
    # A badge that fills its canvas leaves only the corners to the ground.
    if (
        max(
            _gap(border, SIDE, border[0]),
            _gap(border, 2 * SIDE, border[0]),
            _gap(border, 3 * SIDE, border[0]),
        )
        <= 1
    ):
        return border[0], _CLEAN
    ground, most, strayed = border[0], 0, 0
    for sample in range(0, len(border), SIDE // 4):
        colour, count, total = border[sample], 0, 0
        for at in range(0, len(border), 4):
            gap = _gap(border, at, colour)
            count, total = count + 4 * (gap <= _NOISE), total + 4 * gap * (gap <= _NOISE)
        if count > most:
            ground, most, strayed = colour, count, total
    return ground, _CLEAN + 4 * strayed // most if most >= _PLAIN_SHARE_OF_BORDER * len(
        border
    ) else _NO_GROUND


@kernel
def _gap(colours: NDArray[np.uint8], at: int, other: NDArray[np.uint8]) -> int:
    gap = 0
    for band in range(3):
        gap = max(gap, abs(int(np.int64(colours[at, band]) - np.int64(other[band]))))
    return gap


@kernel
def _count_ink(
    planes: NDArray[np.uint8], ground: NDArray[np.uint8], tolerance: int
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """How many pixels of each column, and of each row, are not ground."""
    across, down = np.zeros(SIDE, np.int32), np.zeros(SIDE, np.int32)
    i = np.int32
    red, green, blue, limit = i(ground[0]), i(ground[1]), i(ground[2]), i(tolerance)
    for y in range(SIDE):
        reds, greens, blues, total = planes[0, y], planes[1, y], planes[2, y], i(0)
        for x in range(SIDE):
            gap = max(abs(i(i(reds[x]) - red)), abs(i(i(greens[x]) - green)), abs(i(i(blues[x]) - blue)))
            across[x] += gap > limit
            total = i(total + (gap > limit))
        down[y] = total
    return across, down


@kernel
def _extent(ink: NDArray[np.int32]) -> tuple[int, int]:
    """From the first stretch of ink to the last, leaving out the specks that scans have."""
    speck = _SPECK_SHARE_OF_INK * ink.sum()
    first, end, start, mass = len(ink), 0, 0, 0
    for at in range(len(ink)):
        start, mass = (start, mass + ink[at]) if ink[at] else (at + 1, 0)
        if mass > speck:
            first, end = min(first, start), at + 1
    return first, end


@kernel
def _sharpen(flat: NDArray[np.uint8], has_ground: bool, across: int, down: int) -> NDArray[np.uint8]:
    """A block on a boundary mixes two colours, and takes the nearer, or rims would become objects.

    The two are looked for `across` blocks to either side, and `down` blocks above and below.
    """
    # A colour is one number here, and nothing branches, so that a whole vector of blocks is done at once.
    own, before, after = np.empty(GRID**2, np.int32), np.empty(GRID**2, np.int32), np.empty(GRID**2, np.int32)
    for at in range(len(own)):
        own[at] = _packed(flat, at)
    ground, chosen, widest = _packed(flat, len(own)), own.copy(), np.full(len(own), 3 * _NOISE, np.int32)
    for reach, stride in (across, 1), (down, GRID):
        for at in range(len(own)):
            position, beyond = at % GRID if stride == 1 else at // GRID, ground if has_ground else own[at]
            before[at] = own[at - reach * stride] if position >= reach else beyond
            after[at] = own[at + reach * stride] if position + reach < GRID else beyond
        for at in range(len(own)):
            one, other = before[at], after[at]
            span, behind, ahead = _distance(one, other), _distance(one, own[at]), _distance(own[at], other)
            is_mixed = (span > widest[at]) & (8 * (behind + ahead) <= 9 * span)
            widest[at] = span if is_mixed else widest[at]
            chosen[at] = (one if behind < ahead else other) if is_mixed else chosen[at]
    sharp = np.empty((len(own), 3), np.uint8)
    for at in range(len(own)):
        sharp[at, 0], sharp[at, 1], sharp[at, 2] = chosen[at], chosen[at] >> 8, chosen[at] >> 16
    return sharp.reshape(GRID, GRID, 3)


@kernel
def _packed(colours: NDArray[np.uint8], at: int) -> int:
    return int(np.int32(colours[at, 0]) | np.int32(colours[at, 1]) << 8 | np.int32(colours[at, 2]) << 16)


@kernel
def _distance(one: int, other: int) -> int:
    total = 0
    for band in range(3):
        total += abs((one >> 8 * band & 255) - (other >> 8 * band & 255))
    return total


@kernel
def to_luv(blocks: NDArray[np.uint8]) -> NDArray[np.float32]:
    colours = np.empty(blocks.shape, np.float32)
    flat, luv = blocks.reshape(-1, 3), colours.reshape(-1, 3)
    for at in range(len(flat)):
        red, green, blue = _LINEAR[flat[at, 0]], _LINEAR[flat[at, 1]], _LINEAR[flat[at, 2]]
        x = 0.412453 * red + 0.357580 * green + 0.180423 * blue
        y = 0.212671 * red + 0.715160 * green + 0.072169 * blue
        z = 0.019334 * red + 0.119193 * green + 0.950227 * blue
        lightness, scale = _LIGHTNESS[int(y * (len(_LIGHTNESS) - 1) + 0.5)], 1 / (x + 15 * y + 3 * z + 1e-12)
        luv[at, 0] = lightness
        luv[at, 1] = 13 * lightness * (4 * x * scale - _WHITE_U)
        luv[at, 2] = 13 * lightness * (9 * y * scale - _WHITE_V)
    return colours


@kernel
def _inside(blocks: NDArray[np.uint8], ground: NDArray[np.uint8], tolerance: int) -> NDArray[np.bool_]:
    """The blocks that ground flooding in from the frame does not reach."""
    flat, inside = blocks.reshape(-1, 3), np.ones(GRID * GRID, np.bool_)
    waiting, count = np.empty(4 * GRID * (GRID + 1), np.int32), 4 * GRID
    for at in range(GRID):
        waiting[at], waiting[GRID + at] = at, GRID * (GRID - 1) + at
        waiting[2 * GRID + at], waiting[3 * GRID + at] = at * GRID, at * GRID + GRID - 1
    while count:
        count -= 1
        at = waiting[count]
        if inside[at] and _gap(flat, at, ground) <= tolerance:
            inside[at], x, y = False, at % GRID, at // GRID
            for neighbour in (
                at - (x > 0),
                at + (x < GRID - 1),
                at - GRID * (y > 0),
                at + GRID * (y < GRID - 1),
            ):
                waiting[count] = neighbour
                count += inside[neighbour]
    return inside.reshape(GRID, GRID)
