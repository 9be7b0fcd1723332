"""Measuring each region of a figure. Shapes are measured in the original's proportions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel

_HARMONICS = 6
_TALL = 32


class Regions(NamedTuple):
    """Each array has a line for each region."""

    areas: NDArray[np.float64]
    colours: NDArray[np.float64]
    boxes: NDArray[np.int64]
    """Left, top, right and bottom, in blocks. The last two are just outside, so no box is empty."""
    moments: NDArray[np.float64]
    """Hu's seven."""
    harmonics: NDArray[np.float64]
    """From 0 to 1: how far the region's mass gathers in 2, 3, and up to 7 evenly spaced directions."""
    textures: NDArray[np.float64]
    """The mean step in lightness between its blocks, across and down."""


def measure_regions(labels: NDArray[np.int8], colours: NDArray[np.float32], aspect: float) -> Regions:
    """A block is `aspect` wide and 1 high. Blocks with a negative label are in no region."""
    count = int(labels.max()) + 1
    areas, means, centres = np.zeros(count), np.zeros((count, 3)), np.zeros((count, 2))
    steps, boxes = np.zeros((2, count, 2)), np.zeros((count, 4), np.int64)
    _add_up(labels, colours, areas, means, centres, steps, boxes)
    moments, harmonics = np.empty((count, 7)), np.empty((count, _HARMONICS))
    _measure_shapes(labels, boxes, centres, aspect, moments, harmonics)
    return Regions(areas, means, boxes, moments, harmonics, steps[0] / np.maximum(steps[1], 1))


@kernel
def _add_up(
    labels: NDArray[np.int8],
    colours: NDArray[np.float32],
    areas: NDArray[np.float64],
    means: NDArray[np.float64],
    centres: NDArray[np.float64],
    steps: NDArray[np.float64],
    boxes: NDArray[np.int64],
) -> None:
    """`steps` are their sum and their number."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            region = labels[y, x]
            if region < 0:
                continue
            if not areas[region]:
                boxes[region, 0], boxes[region, 1] = x, y
            boxes[region, 0] = min(boxes[region, 0], x)
            boxes[region, 2], boxes[region, 3] = max(boxes[region, 2], x + 1), y + 1
            for band in range(3):
                means[region, band] += colours[y, x, band]
            centres[region, 0] += x
            centres[region, 1] += y
            areas[region] += 1
            for way in range(2):
                other_y, other_x = y - way, x - 1 + way
                if min(other_y, other_x) >= 0 and labels[other_y, other_x] == region:
                    steps[0, region, way] += abs(colours[y, x, 0] - colours[other_y, other_x, 0])
                    steps[1, region, way] += 1
    for region in range(len(areas)):
        for sums in means, centres:
            for at in range(sums.shape[1]):
                sums[region, at] /= areas[region]


@kernel
def _measure_shapes(
    labels: NDArray[np.int8],
    boxes: NDArray[np.int64],
    centres: NDArray[np.float64],
    aspect: float,
    moments: NDArray[np.float64],
    harmonics: NDArray[np.float64],
) -> None:
    for region in range(len(boxes)):
        centre = complex(centres[region, 0], centres[region, 1])
        _measure_shape(labels, region, boxes[region], centre, aspect, moments[region], harmonics[region])


@kernel
def _measure_shape(
    labels: NDArray[np.int8],
    region: int,
    box: NDArray[np.int64],
    centre: complex,
    aspect: float,
    moments: NDArray[np.float64],
    harmonics: NDArray[np.float64],
) -> None:
    # cPQ is the sum of z^P conj(z)^Q over the region. Hu's moments are short products of those.
    c00, c11, c20, c30, c21 = 0.0, 0.0, 0j, 0j, 0j
    # Half the rows of a tall region tell its harmonics well enough.
    skipped = int(box[3] - box[1] > _TALL)
    radii, waves = 1e-9, np.zeros(_HARMONICS, np.complex128)
    for y in range(box[1], box[3]):
        for x in range(box[0], box[2]):
            if labels[y, x] != region:
                continue
            z = complex((x - centre.real) * aspect, y - centre.imag)
            squared = z.real * z.real + z.imag * z.imag
            c00, c11, c20, c30, c21 = c00 + 1, c11 + squared, c20 + z * z, c30 + z * z * z, c21 + z * squared
            if y & skipped:
                continue
            radius = np.sqrt(squared)
            radii, wave, turn = radii + radius, z, z * (1 / (radius + 1e-9))
            for harmonic in range(_HARMONICS):
                wave *= turn
                waves[harmonic] += wave
    second, third = aspect / (c00 * aspect) ** 2.0, aspect / (c00 * aspect) ** 2.5
    c20, c30, c12 = c20 * second, c30 * third, c21.conjugate() * third
    skew = c30 * c12 * c12 * c12
    moments[0], moments[1], moments[2], moments[3] = (
        c11 * second,
        abs(c20) ** 2.0,
        abs(c30) ** 2.0,
        abs(c12) ** 2.0,
    )
    moments[4], moments[5], moments[6] = skew.real, (c20 * c12 * c12).real, skew.imag
    for harmonic in range(_HARMONICS):
        harmonics[harmonic] = abs(waves[harmonic]) / radii
