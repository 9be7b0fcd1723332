"""Thin strokes on a large page, which shrinking the picture leaves faint and broken."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pitviper.features.picture import SIDE, Picture

_MOST_INK = 0.08
_FAINT = 128
_WIDENED_BY = 2


def emboldened(picture: Picture, ground: NDArray[np.uint8], tolerance: int, ink: int) -> Picture | None:
    """With its strokes wider and at full strength, if it is such a drawing. `ink` is of its planes."""
    if max(picture.size) <= 2 * SIDE or ink > _MOST_INK * SIDE**2:
        return None
    if np.abs(picture.planes - ground.astype(np.int16)[:, None, None]).max() >= _FAINT:
        return None
    strokes = np.asarray(picture.image) - ground.astype(np.int16)
    strength = np.abs(strokes).max(axis=2)
    rows, columns = np.nonzero(strength > tolerance)
    # A pale shape is meant to be pale.
    if not len(rows) or _is_solid(strength > tolerance):
        return None
    colours = ground + strokes[rows, columns] * (255 / strength[rows, columns, None])
    bold = np.full(strokes.shape, ground)
    reach = range(-_WIDENED_BY, _WIDENED_BY + 1)
    for down in reach:
        for across in reach:
            bold[(rows + down).clip(0, len(bold) - 1), (columns + across).clip(0, bold.shape[1] - 1)] = (
                colours.clip(0, 255)
            )
    image = Image.fromarray(bold)
    return Picture(
        image.resize((SIDE, SIDE), Image.Resampling.BILINEAR), lambda: image, picture.size, picture.pixels
    )


def _is_solid(ink: NDArray[np.bool_]) -> bool:
    """Whether much of the ink has more of it a few pixels away in both directions."""
    step = 2 * _WIDENED_BY
    within = ink[step:, step:] & ink[:-step, step:] & ink[step:, :-step] & ink[:-step, :-step]
    return bool(4 * np.count_nonzero(within) > np.count_nonzero(ink))
