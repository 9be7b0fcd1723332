"""Thumbnails reduced to their local contrast, which changes of brightness, colour and sharpness keep."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from scipy.ndimage import gaussian_filter1d

from pitviper.duplicates.borders import within_border
from pitviper.duplicates.strictness import BUSY, DRAWN, PLAIN
from pitviper.index.catalog import signed_hash

FINE, COARSE = 32, 16
UNIT = 40
"""The value of a pixel that stands out as much as is usual around it."""

# Contrast below this many levels is mostly the noise of compression, and is not amplified.
_NOISE = 3
_PLAIN_SHARE, _DRAWN_SHARE, _WHITE = 0.25, 0.7, 250
_LAYOUT = ("i1", (FINE, FINE)), ("i1", (COARSE, COARSE)), ("f4", (4,)), ("i1", ()), ("i4", ()), ("i8", ())


class Sketches(NamedTuple):
    """Each has a row for each picture."""

    fine: NDArray[np.int8]
    coarse: NDArray[np.int8]
    box: NDArray[np.float32]
    """What lies within its border: left, top, right and bottom, as shares of the thumbnail."""
    style: NDArray[np.int8]
    grade: NDArray[np.int32]
    """The thumbnail's longer side, which is less than usual if the original is small."""
    checksum: NDArray[np.int64]

    @classmethod
    def empty(cls, count: int) -> Sketches:
        return cls(*(np.empty((count, *shape), kind) for kind, shape in _LAYOUT))

    def put(self, rows: NDArray[np.int64], part: Sketches) -> None:
        for name in self._fields:
            getattr(self, name)[rows] = getattr(part, name)


def sketch(thumbnails: Sequence[bytes]) -> Sketches:
    greys, *others = map(np.array, zip(*map(_read, thumbnails), strict=True))
    fine = greys.astype(np.float32)
    halve = _blur(FINE, 0.8).reshape(COARSE, 2, FINE).mean(1)
    return Sketches(_contrast(fine, 1.5), _contrast(halve @ fine @ halve.T, 2.0), *others)


def _read(thumbnail: bytes) -> tuple[NDArray[np.uint8], list[float], int, int, int]:
    image, (width, height), grade = open_reduced(thumbnail, "L", FINE)
    greys = np.frombuffer(image.tobytes(), np.uint8).reshape(image.height, image.width)
    left, top, right, bottom = within_border(greys)
    box = left, top, min(right, width), min(bottom, height)
    small = np.frombuffer(image.resize((FINE, FINE), Image.Resampling.BILINEAR, box).tobytes(), np.uint8)
    shares = [edge / side for edge, side in zip(box, 2 * (width, height), strict=True)]
    style = _style(greys, greys[top:bottom, left:right])
    return small.reshape(FINE, FINE), shares, style, grade, signed_hash(thumbnail)


def open_reduced(thumbnail: bytes, mode: str, side: int) -> tuple[Image.Image, tuple[float, float], int]:
    """Also its exact size, as its last pixels may be only part of one, and its longer side before."""
    image = JpegImageFile(io.BytesIO(thumbnail))
    longer = max(image.size)
    drafted = image.draft(mode, (side, side))
    return image, drafted[1][2:] if drafted else image.size, longer


def _style(whole: NDArray[np.uint8], inner: NDArray[np.uint8]) -> int:
    flat = np.count_nonzero(inner[:, 1:] == inner[:, :-1]) / inner.size
    if flat > _DRAWN_SHARE or min(whole[0, 0], whole[0, -1], whole[-1, 0], whole[-1, -1]) >= _WHITE:
        return DRAWN
    return PLAIN if flat > _PLAIN_SHARE else BUSY


def _blur(side: int, radius: float) -> NDArray[np.float32]:
    # As a matrix, it filters a stack of small pictures many times faster than the filter itself does.
    matrix: NDArray[np.float32] = gaussian_filter1d(np.eye(side, dtype=np.float32), radius, axis=0)
    return matrix


def _contrast(greys: NDArray[np.float32], radius: float) -> NDArray[np.int8]:
    blur = _blur(greys.shape[-1], radius)
    detail = greys - blur @ greys @ blur.T
    usual = np.sqrt(blur @ (detail * detail) @ blur.T + _NOISE**2)
    contrast: NDArray[np.int8] = np.rint(UNIT * detail / usual).clip(-127, 127).astype(np.int8)
    return contrast
