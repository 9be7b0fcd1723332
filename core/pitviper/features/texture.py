"""Viper's texture measure: the energy of 12 Gabor filters in each 16 x 16 tile, in 10 bands.

A filter is a Gaussian times a cosine, at one of 3 scales and 4 orientations. Each is a sum of at
most two separable terms, and the two diagonals share theirs, so a scale costs four passes along
the rows and four down the columns.
"""

import math

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.compiled.simd import LANES, add_product, empty_aligned, load, splat, store

FREQUENCIES = (0.375, 0.1875, 0.09375)
RADII = (4, 8, 17)
ORIENTATIONS = 4
FILTERS = len(FREQUENCIES) * ORIENTATIONS
BANDS = 10
TILE = LANES


def _taps(frequency: float, radius: int) -> NDArray[np.float32]:
    """Per offset: the Gaussian, and it times the straight cosine, the diagonal cosine and sine."""
    sigma = 3 * math.sqrt(2 * math.log(2)) / (2 * math.pi * frequency)  # One octave of bandwidth.
    offsets = np.arange(-radius, radius + 1)
    gaussian = np.exp(-(offsets**2) / (2 * sigma**2)) / (math.sqrt(2 * math.pi) * sigma)
    phase = 2 * math.pi * frequency * offsets
    waves = (np.ones_like(phase), np.cos(phase), np.cos(phase / math.sqrt(2)), np.sin(phase / math.sqrt(2)))
    return np.stack([gaussian * wave for wave in waves], axis=1).astype(np.float32)


_TAPS = [_taps(frequency, radius) for frequency, radius in zip(FREQUENCIES, RADII, strict=True)]


def tile_bands(planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Band 0 is an energy under 2, each further band is 1 wide, and the last has no upper edge."""
    return (tile_energies(planes) - 1).clip(0, BANDS - 1).astype(np.uint8)


def tile_energies(planes: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The root mean square response to brightness, as [4 * scale + orientation, tile]."""
    # Mirrored, because a border of zeros would look like an edge and give flat tiles a texture.
    brightness = np.pad(planes.max(axis=0), max(RADII), "symmetric").astype(np.float32)
    tiles = planes.shape[1] // TILE
    squares = np.empty((len(_TAPS), ORIENTATIONS, tiles * tiles), np.float32)
    for taps, of_scale in zip(_TAPS, squares, strict=True):
        _sum_squared_responses(brightness, tiles, taps, of_scale)
    return np.sqrt(squares.reshape(FILTERS, -1) / TILE**2)


@kernel
def _sum_squared_responses(
    padded: NDArray[np.float32], tiles: int, taps: NDArray[np.float32], squares: NDArray[np.float32]
) -> None:
    # One strip of tiles at a time, so that the results of the first pass stay in the nearest cache.
    width = padded.shape[1]
    margin = (width - tiles * TILE) // 2 - len(taps) // 2
    strip = empty_aligned((tiles * TILE + len(taps)) * 4 * LANES).view(np.float32)
    lanes = np.empty((ORIENTATIONS, LANES), np.float32)
    for column in range(tiles):
        for row in range(0, tiles * TILE + len(taps) - 1, 2):
            _filter_two_rows(padded, (margin + row) * width + margin + column * TILE, taps, strip, row)
        for tile_row in range(tiles):
            _filter_tile(strip, tile_row * TILE, taps, lanes)
            for orientation in range(ORIENTATIONS):
                squares[orientation, tile_row * tiles + column] = lanes[orientation].sum()


@kernel
def _filter_two_rows(
    padded: NDArray[np.float32], start: int, taps: NDArray[np.float32], strip: NDArray[np.float32], row: int
) -> None:
    # Two rows make eight independent sums, enough to keep the multipliers busy.
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(np.float32(0))
    for tap in range(len(taps)):
        upper, lower = load(padded, start + tap), load(padded, start + padded.shape[1] + tap)
        t0, t1, t2, t3 = splat(taps[tap, 0]), splat(taps[tap, 1]), splat(taps[tap, 2]), splat(taps[tap, 3])
        a0, b0 = add_product(a0, upper, t0), add_product(b0, lower, t0)
        a1, b1 = add_product(a1, upper, t1), add_product(b1, lower, t1)
        a2, b2 = add_product(a2, upper, t2), add_product(b2, lower, t2)
        a3, b3 = add_product(a3, upper, t3), add_product(b3, lower, t3)
    for slot, filtered in enumerate((a0, a1, a2, a3, b0, b1, b2, b3)):
        store(strip, (4 * row + slot) * LANES, filtered)


@kernel
def _filter_tile(
    strip: NDArray[np.float32], top: int, taps: NDArray[np.float32], lanes: NDArray[np.float32]
) -> None:
    zero, one, minus_one = splat(np.float32(0)), splat(np.float32(1)), splat(np.float32(-1))
    at_0 = at_45 = at_90 = at_135 = zero
    for row in range(top, top + TILE, 2):
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = zero
        at = 4 * row * LANES
        u0, u1 = load(strip, at), load(strip, at + LANES)
        u2, u3 = load(strip, at + 2 * LANES), load(strip, at + 3 * LANES)
        for tap in range(len(taps)):
            at += 4 * LANES
            v0, v1 = load(strip, at), load(strip, at + LANES)
            v2, v3 = load(strip, at + 2 * LANES), load(strip, at + 3 * LANES)
            t0, t1 = splat(taps[tap, 0]), splat(taps[tap, 1])
            t2, t3 = splat(taps[tap, 2]), splat(taps[tap, 3])
            a0, b0 = add_product(a0, u1, t0), add_product(b0, v1, t0)
            a1, b1 = add_product(a1, u0, t1), add_product(b1, v0, t1)
            a2, b2 = add_product(a2, u2, t2), add_product(b2, v2, t2)
            a3, b3 = add_product(a3, u3, t3), add_product(b3, v3, t3)
            u0, u1, u2, u3 = v0, v1, v2, v3
        for across, down, cosines, sines in ((a0, a1, a2, a3), (b0, b1, b2, b3)):
            falling, rising = add_product(cosines, sines, minus_one), add_product(cosines, sines, one)
            at_0, at_45 = add_product(at_0, across, across), add_product(at_45, falling, falling)
            at_90, at_135 = add_product(at_90, down, down), add_product(at_135, rising, rising)
    for orientation, squared in enumerate((at_0, at_45, at_90, at_135)):
        store(lanes, orientation * LANES, squared)
