"""Lay one sketch over another by Lucas and Kanade's method, and measure what still differs.

A warp is a 2 x 3 matrix from places in the first picture to those in the second. Both span -0.5 to 0.5.
"""

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.duplicates.sketches import UNIT

Warp = NDArray[np.float64]
Sketch = NDArray[np.int8]

UNRELATED = 1.0
_CELLS = 8
_STEPS = 8
_SETTLED_PIXELS = 0.04
# A pair that differs by more than this when coarsely aligned is not worth a finer look.
_HOPELESS = 0.12
# Cells with less detail than this, in all, show nothing by which to tell.
_LEAST_ENERGY = 8.0 * UNIT**2


@kernel
def align_pairs(
    coarse: Sketch,
    fine: Sketch,
    first: NDArray[np.int64],
    second: NDArray[np.int64],
    warps: Warp,
    covered: float,
) -> NDArray[np.float64]:
    """Improves each warp in place, and gives each pair's mismatch outside the share that may be covered."""
    mismatches = np.empty(len(first))
    for pair in range(len(first)):
        one, other, warp = first[pair], second[pair], warps[pair]
        mismatches[pair] = UNRELATED
        if _mismatch(coarse[one], _align(coarse[one], coarse[other], warp), covered) < _HOPELESS:
            mismatches[pair] = _mismatch(fine[one], _align(fine[one], fine[other], warp), covered)
    return mismatches


@kernel
def _align(one: Sketch, other: Sketch, warp: Warp) -> NDArray[np.float32]:
    """Improves the warp, and gives `other` as it then lies over `one`."""
    side = len(one)
    slopes, normal = np.zeros((side, side, 6), np.float32), np.zeros((6, 6))
    for row in range(1, side - 1):
        for column in range(1, side - 1):
            x, y, slope = (column + 0.5) / side - 0.5, (row + 0.5) / side - 0.5, slopes[row, column]
            across = (float(one[row, column + 1]) - one[row, column - 1]) * side / 2
            down = (float(one[row + 1, column]) - one[row - 1, column]) * side / 2
            slope[0], slope[1], slope[2] = across * x, across * y, across
            slope[3], slope[4], slope[5] = down * x, down * y, down
            for i in range(6):
                for j in range(i + 1):
                    normal[i, j] += slope[i] * slope[j]
    laid, pull = np.empty((side, side), np.float32), np.empty(6)
    for step in range(_STEPS + 1):
        _lay(other, warp, laid)
        pull[:] = 0
        for row in range(1, side - 1):
            for column in range(1, side - 1):
                if not np.isnan(laid[row, column]):
                    # The limit keeps a caption from dragging the picture after it.
                    error = min(max(laid[row, column] - one[row, column], -UNIT), UNIT)
                    for i in range(6):
                        pull[i] += slopes[row, column, i] * error
        change = _solve(normal, pull)
        if step == _STEPS or np.abs(change).max() * side < _SETTLED_PIXELS:
            break
        for i in range(2):
            by_x, by_y = warp[i, 0], warp[i, 1]
            for j in range(3):
                warp[i, j] -= by_x * change[j] + by_y * change[3 + j]
    return laid


@kernel
def _solve(lower: NDArray[np.float64], pull: NDArray[np.float64]) -> NDArray[np.float64]:
    # Gauss and Seidel's sweeps, unlike an exact solution, stay put along stripes, where any shift fits.
    change = np.zeros(6)
    for _ in range(4):
        for i in range(6):
            rest = pull[i]
            for j in range(6):
                rest -= lower[max(i, j), min(i, j)] * change[j]
            change[i] += rest / (lower[i, i] + 100 * UNIT**2)
    return change


@kernel
def _lay(sketch: Sketch, warp: Warp, laid: NDArray[np.float32]) -> None:
    """Where the warp leads out of the sketch, the result is NaN."""
    # Only the loop that fetches pixels is irregular, so the other two do a whole vector at once.
    side, pixels, results = len(sketch), sketch.ravel(), laid.ravel()
    middle, (x_by_x, x_by_y, x_shift), (y_by_x, y_by_y, y_shift) = (side - 1) / 2, warp[0], warp[1]
    xs, ys, places = np.empty(sketch.size), np.empty(sketch.size), np.empty(sketch.size, np.uint32)
    for row in range(side):
        for column in range(side):
            x = x_by_x * (column - middle) + x_by_y * (row - middle) + x_shift * side + middle
            y = y_by_x * (column - middle) + y_by_y * (row - middle) + y_shift * side + middle
            is_within = (x >= 0) & (x < side - 1) & (y >= 0) & (y < side - 1)
            left, top, pixel = np.floor(x), np.floor(y), np.uint64(row * side + column)
            xs[pixel], ys[pixel] = x - left if is_within else np.nan, y - top
            places[pixel] = top * side + left if is_within else 0.0
    corners = np.empty((4, sketch.size), np.int8)
    for at, place in enumerate(places):
        for corner in range(4):
            corners[corner, at] = pixels[np.uint64(place + corner // 2 * side + corner % 2)]
    for at in range(len(results)):
        upper = corners[0, at] * (1 - xs[at]) + corners[1, at] * xs[at]
        lower = corners[2, at] * (1 - xs[at]) + corners[3, at] * xs[at]
        results[at] = upper * (1 - ys[at]) + lower * ys[at]


@kernel
def _mismatch(one: Sketch, laid: NDArray[np.float32], covered: float) -> float:
    side = len(one)
    errors, energies = np.zeros(_CELLS**2), np.zeros(_CELLS**2)
    for row in range(1, side - 1):
        for column in range(1, side - 1):
            a, b = np.float32(one[row, column]), laid[row, column]
            if not np.isnan(b):
                cell = row * _CELLS // side * _CELLS + column * _CELLS // side
                errors[cell] += (a - b) ** 2
                energies[cell] += a * a + b * b
    wanted, error, energy = (1 - covered) * energies.sum(), 0.0, 0.0
    for best in np.argsort(errors / (energies + 1)):
        if energy < wanted:
            error += errors[best]
            energy += energies[best]
    return error / energy if energy > _LEAST_ENERGY else UNRELATED
