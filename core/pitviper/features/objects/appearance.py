"""Measuring the figure as a whole, which does not depend on how it happened to be segmented.

Each measure is the square roots of shares, so that the commonest bins do not decide a distance.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.features.objects.row import GRID

_MARGIN = 3
_SIDE = GRID + 2 * _MARGIN
_RINGS = _SLANTS = _CELLS = 5
_TURNS, _TWISTS = 7, 3
_HUES, _GREYS = 12, 4
_CHROMA_WEIGHT = 0.6
_FULL_CHROMA = 40.0
_FAINT_SLOPE = 0.05
# In L* for each block. Any clear edge counts alike, and the figure's outline is always one.
_CLEAR_EDGE, _OUTLINE_CONTRAST = 20.0, 60.0

# [cell, block]: each block is shared between the two nearest cells, and the margin is in none.
_POSITIONS = ((np.arange(GRID) + 0.5) * _CELLS / GRID - 0.5).clip(0, _CELLS - 1)
_CELL_SHARES = np.pad(
    (1 - np.abs(_POSITIONS - np.arange(_CELLS)[:, None])).clip(0), [(0, 0), (_MARGIN, _MARGIN)]
).astype(np.float32)


def silhouette(inside: NDArray[np.bool_], aspect: float) -> NDArray[np.float64]:
    """The outline, whatever its size, rotation or mirroring.

    Each point of it has a distance from the centre, a bearing, and a slant between that bearing and
    its normal. First comes a histogram of distance by slant, then Fourier terms of bearing and slant.
    """
    histogram, waves = np.zeros((_RINGS + 1, _SLANTS + 1)), np.zeros((_TURNS * _TWISTS, 4))
    work = np.zeros((3, _SIDE**2), np.float32)
    _find_slopes(_with_margin(inside).ravel(), work[0], work[1], work[2])
    _trace_outline(work[1], work[2], *_centre_and_spread(inside, aspect), aspect, histogram, waves)
    # The Fourier terms vary about twice as much as the histogram does.
    strengths = np.sqrt(2 * np.square(waves).sum(axis=1)) / 4
    return _root_shares(np.concatenate((histogram[:_RINGS, :_SLANTS].ravel(), strengths)), histogram.sum())


@cache
def no_silhouette() -> NDArray[np.float64]:
    """For every picture without a ground: which way a camera was held says nothing of its subject."""
    return silhouette(np.ones((GRID, GRID), np.bool_), 1.0)


def edges(colours: NDArray[np.float32], inside: NDArray[np.bool_]) -> NDArray[np.float64]:
    """How much edge runs in each of four directions, in each cell of the frame."""
    directions = np.empty((4, _SIDE**2), np.float32)
    _find_edges(colours, inside, _with_margin(inside), np.zeros((5, _SIDE**2), np.float32), directions)
    cells = _CELL_SHARES @ directions.reshape(4, _SIDE, _SIDE) @ _CELL_SHARES.T
    return _root_shares(cells.ravel(), cells.sum())


def palette(colours: NDArray[np.float32], inside: NDArray[np.bool_]) -> NDArray[np.float64]:
    """How much of the figure has each hue, dark and light, and each grey."""
    counts = np.zeros(2 * _HUES + _GREYS + 1)
    _count_colours(colours, inside, counts)
    return _root_shares(counts[:-1], counts.sum())


def _root_shares(amounts: NDArray[np.floating], total: np.floating) -> NDArray[np.float64]:
    return np.sqrt(amounts / (total or 1)).astype(np.float64)


def _with_margin(inside: NDArray[np.bool_]) -> NDArray[np.float32]:
    plane = np.zeros((_SIDE, _SIDE), np.float32)
    plane[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN] = inside
    return plane


@kernel
def _centre_and_spread(inside: NDArray[np.bool_], aspect: float) -> tuple[float, float, float]:
    """On the plane with its margin."""
    count, xs, ys, xxs, yys = 0, 0, 0, 0, 0
    for y in range(_MARGIN, GRID + _MARGIN):
        line = inside[y - _MARGIN]
        for column in range(len(line)):
            mass, x = int(line[column]), column + _MARGIN
            count, xs, ys = count + mass, xs + mass * x, ys + mass * y
            xxs, yys = xxs + mass * x * x, yys + mass * y * y
    centre_x, centre_y = xs / count, ys / count
    squared = (xxs / count - centre_x * centre_x) * (aspect * aspect) + yys / count - centre_y * centre_y
    return centre_x, centre_y, math.sqrt(max(squared, 1e-9))


@kernel
def _find_slopes(
    flat: NDArray[np.float32],
    spare: NDArray[np.float32],
    across: NDArray[np.float32],
    down: NDArray[np.float32],
) -> None:
    """Blurs a plane slightly, and gives its gradient, but for its first and last row."""
    for at in range(len(flat)):
        spare[at] = flat[at]
    for step in (1, 1, _SIDE, _SIDE):
        before, own, after, blurred = flat[: -2 * step], flat[step:], flat[2 * step :], spare[step:]
        for at in range(len(before)):
            blurred[at] = np.float32(0.25) * (before[at] + after[at]) + np.float32(0.5) * own[at]
        flat, spare = spare, flat
    for at in range(len(flat) - 2 * _SIDE):
        across[at + _SIDE] = np.float32(0.5) * (flat[at + _SIDE + 1] - flat[at + _SIDE - 1])
        down[at + _SIDE] = np.float32(0.5) * (flat[at + 2 * _SIDE] - flat[at])


@kernel
def _trace_outline(
    across: NDArray[np.float32],
    down: NDArray[np.float32],
    centre_x: float,
    centre_y: float,
    spread: float,
    aspect: float,
    histogram: NDArray[np.float64],
    waves: NDArray[np.float64],
) -> None:
    """A line of `waves` is a term's two complex numbers, for the real and the imaginary part of its twist."""
    for at in range(len(across)):
        if abs(across[at]) + abs(down[at]) < _FAINT_SLOPE:
            continue
        normal = complex(across[at] / -aspect, -down[at])
        z = complex((at % _SIDE - centre_x) * aspect, at // _SIDE - centre_y)
        length = math.sqrt(normal.real * normal.real + normal.imag * normal.imag)
        radius = math.sqrt(z.real * z.real + z.imag * z.imag) + 1e-9
        bearing = z * (1 / radius)
        slant = normal * bearing.conjugate() * (1 / length)
        ring, outward = _between(2.5 * radius / spread - 0.5, _RINGS)
        step, steeper = _between(6 * math.acos(min(1.0, max(-1.0, slant.real))) / math.pi, _SLANTS)
        for offset, part in enumerate((length * (1 - outward), length * outward)):
            histogram[ring + offset, step] += part * (1 - steeper)
            histogram[ring + offset, step + 1] += part * steeper
        wave, twists = complex(length), (slant, slant * slant, slant * slant * slant)
        for turn in range(_TURNS):
            for twist in range(_TWISTS):
                term, twisted = turn * _TWISTS + twist, twists[twist]
                waves[term, 0] += wave.real * twisted.real
                waves[term, 1] += wave.imag * twisted.real
                waves[term, 2] += wave.real * twisted.imag
                waves[term, 3] += wave.imag * twisted.imag
            wave *= bearing


@kernel
def _find_edges(
    colours: NDArray[np.float32],
    inside: NDArray[np.bool_],
    plane: NDArray[np.float32],
    work: NDArray[np.float32],
    directions: NDArray[np.float32],
) -> None:
    """The plane starts as the figure's mask, and then holds each band in turn."""
    squares, spare, across, down = work[:2], work[2], work[3], work[4]
    for step, weight in enumerate((_OUTLINE_CONTRAST, 1.0, _CHROMA_WEIGHT, _CHROMA_WEIGHT)):
        if step:
            _paint_band(colours, inside, step - 1, 100.0 * (step == 1), plane)
        _find_slopes(plane.ravel(), spare, across, down)
        _add_squared(across, down, weight, squares)
    _split_by_direction(squares, directions)


@kernel
def _paint_band(
    colours: NDArray[np.float32],
    inside: NDArray[np.bool_],
    band: int,
    white: float,
    plane: NDArray[np.float32],
) -> None:
    """On white, whatever the ground was. The margin repeats the outermost blocks."""
    for y in range(_SIDE):
        row = min(max(y - _MARGIN, 0), GRID - 1)
        for x in range(_SIDE):
            column = min(max(x - _MARGIN, 0), GRID - 1)
            plane[y, x] = colours[row, column, band] if inside[row, column] else white


@kernel
def _add_squared(
    across: NDArray[np.float32], down: NDArray[np.float32], weight: float, squares: NDArray[np.float32]
) -> None:
    """Gradients are squared as complex numbers, so that opposite ones add up."""
    factor = np.float32(weight * weight)
    for at in range(len(across)):
        squares[0, at] += factor * (across[at] * across[at] - down[at] * down[at])
        squares[1, at] += (factor + factor) * across[at] * down[at]


@kernel
def _split_by_direction(squares: NDArray[np.float32], directions: NDArray[np.float32]) -> None:
    zero = np.float32(0)
    for at in range(squares.shape[1]):
        straight, diagonal = squares[0, at], squares[1, at]
        strength = min(np.sqrt(np.sqrt(straight * straight + diagonal * diagonal)), np.float32(_CLEAR_EDGE))
        scale = strength / (abs(straight) + abs(diagonal) + np.float32(1e-6))
        directions[0, at], directions[1, at] = scale * max(straight, zero), scale * max(-straight, zero)
        directions[2, at], directions[3, at] = scale * max(diagonal, zero), scale * max(-diagonal, zero)


@kernel
def _count_colours(
    colours: NDArray[np.float32], inside: NDArray[np.bool_], counts: NDArray[np.float64]
) -> None:
    """Of every fifth block."""
    for y in range(GRID):
        for x in range(2 * y % 5, GRID, 5):
            if not inside[y, x]:
                continue
            lightness, u, v = colours[y, x, 0], colours[y, x, 1], colours[y, x, 2]
            vivid = min(1.0, math.sqrt(u * u + v * v) / _FULL_CHROMA)
            hue, onward = _between((math.atan2(v, u) / math.pi + 1) * _HUES / 2, _HUES + 1)
            light = min(1.0, max(0.0, (lightness - 30) / 50))
            for offset, part in enumerate((vivid * (1 - onward), vivid * onward)):
                counts[(hue + offset) % _HUES] += part * (1 - light)
                counts[(hue + offset) % _HUES + _HUES] += part * light
            grey, lighter = _between(lightness * (_GREYS - 1) / 100, _GREYS)
            counts[2 * _HUES + grey] += (1 - vivid) * (1 - lighter)
            counts[2 * _HUES + grey + 1] += (1 - vivid) * lighter


@kernel
def _between(position: float, bins: float) -> tuple[int, float]:
    """The bin at or below a position, and the share that goes to the next."""
    position = min(max(position, 0.0), bins - 1.0)
    return int(position), position - int(position)
