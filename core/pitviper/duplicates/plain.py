"""A closer look at plain pictures: two logos, flags or pages may differ in only one spot or colour."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from pitviper.duplicates.alignment import Warp
from pitviper.duplicates.sketches import open_reduced

_SIDE = 96
# Of the blur of brightness, and of colour, which JPEG keeps far more coarsely.
_RADII = 1, 2.5, 2.5
_SHARP_PIXELS = 128
_MOST_GAIN, _MOST_DRAWN_CAST = 1.45, 1.08
_CAPTION_ROWS = 16
_GREY_LEVELS = 4
# An edge may lie this many pixels off, as no alignment is perfect.
_SLIP = 0.7
_LEAST_AGREEMENT = 0.8


def close_up(thumbnail: bytes, box: NDArray[np.float32], pixels: int) -> Image.Image:
    """Without the detail that a copy of this many pixels across would have lost."""
    image, size, _ = open_reduced(thumbnail, "YCbCr", _SIDE)
    left, top, right, bottom = box * (2 * size)
    bands = image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, (left, top, right, bottom)).split()
    radii = (radius * max(1, _SHARP_PIXELS / pixels) for radius in _RADII)
    blurred = [band.filter(ImageFilter.GaussianBlur(r)) for band, r in zip(bands, radii, strict=True)]
    return Image.merge("YCbCr", blurred).convert("RGB")


def worst_blemish(one: Image.Image, other: Image.Image, warp: Warp, *, is_drawn: bool) -> float:
    """The most levels by which any spot differs, beyond a moderate change of each colour's contrast.

    A picture that is not drawn may also have lost its colour, or gained a caption at the top or bottom.
    """
    if not is_drawn and _is_grey(one) != _is_grey(other):
        one, other = (image.convert("L").convert("RGB") for image in (one, other))
    shift = _SIDE * (warp[:, 2] + 0.5 - warp[:, :2].sum(1) / 2)
    matrix = np.column_stack([warp[:, :2], shift]).ravel().tolist()
    laid = other.convert("RGBA").transform(
        one.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
    )
    *colours, opacity = np.asarray(laid, np.float32).transpose(2, 0, 1)
    a, b = np.asarray(one, np.float32).transpose(2, 0, 1), np.array(colours)
    is_shown = opacity == 255
    inner = is_shown[:-4, 2:-2] & is_shown[4:, 2:-2] & is_shown[2:-2, :-4] & is_shown[2:-2, 4:]
    if not is_drawn:
        inner[:_CAPTION_ROWS] = inner[-_CAPTION_ROWS:] = False
    (a, a_slopes), (b, b_slopes) = _within(a, inner), _within(b, inner)
    # Two pages of text share their margins and their lines, but not where their words lie along them.
    for p, q in zip(a_slopes.sum(1), b_slopes.sum(1), strict=True):
        if p @ q + len(p) < _LEAST_AGREEMENT * (np.sqrt((p @ p) * (q @ q)) + len(p)):
            return np.inf
    a, b = a - a.mean(1, keepdims=True), b - b.mean(1, keepdims=True)
    gains = np.sqrt((a.var(1) + 1) / (b.var(1) + 1)).clip(1 / _MOST_GAIN, _MOST_GAIN)[:, None]
    if is_drawn:
        gains = gains.clip(gains.mean() / _MOST_DRAWN_CAST, gains.mean() * _MOST_DRAWN_CAST)
    slip = _SLIP * np.sqrt(np.maximum((a_slopes**2).sum(0), gains**2 * (b_slopes**2).sum(0)).max(0))
    return float((np.abs(a - gains * b) - slip).max())


def _is_grey(image: Image.Image) -> bool:
    red, green, blue = np.asarray(image, np.int16)[::4, ::4].T
    return bool(max(abs(red - green).max(), abs(green - blue).max()) <= _GREY_LEVELS)


def _within(
    planes: NDArray[np.float32], inner: NDArray[np.bool_]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Each colour's levels there, and its slopes across and down."""
    # Indexing by the mask would leave the colours interleaved, and every later sum several times slower.
    places, flat = np.flatnonzero(np.pad(inner, 2)), planes.reshape(3, -1)
    slopes = [(flat.take(places + step, 1) - flat.take(places - step, 1)) / 2 for step in (1, _SIDE)]
    return flat.take(places, 1), np.array(slopes)
