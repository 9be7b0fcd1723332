"""Find a picture within its border, which would otherwise be its strongest detail and match any other's."""

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel

_WIDEST = 0.16
_FLAT_LEVELS, _STEP_LEVELS = 10, 14


@kernel
def within_border(greys: NDArray[np.uint8]) -> tuple[int, int, int, int]:
    """Left, top, right and bottom."""
    height, width = greys.shape
    left, right = _depth(greys.T[::1]), _depth(greys.T[::-1])
    return left, _depth(greys[::1]), width - right, height - _depth(greys[::-1])


@kernel
def _depth(lines: NDArray[np.uint8]) -> int:
    """A border is flat and ends in a straight edge, which the ground behind a logo does not."""
    length, most = lines.shape[1], int(_WIDEST * len(lines))
    level, flat = np.int32(lines[0, length // 2]), 0
    while flat < most:
        # Its ends may lie in the other sides' borders.
        odd = 0
        for pixel in lines[flat, length // 6 : length - length // 6]:
            odd += 1 if abs(np.int32(pixel) - level) > _FLAT_LEVELS else 0
        if odd > length // 20:
            break
        flat += 1
    if flat == most:
        return 0
    # The first line that is not flat is part border and part picture.
    lighter = darker = 0
    for at in range(length):
        step = np.int32(lines[flat + 1, at]) - np.int32(lines[max(flat - 1, 0), at])
        lighter += 1 if step > _STEP_LEVELS else 0
        darker += 1 if step < -_STEP_LEVELS else 0
    return flat + 1 if (lighter + darker if flat else max(lighter, darker)) > 0.55 * length else 0
