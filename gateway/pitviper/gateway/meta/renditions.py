"""Any picture as a plain JPEG with no metadata, made where a crash or a hang costs only its own engine."""

import io
import threading
from contextlib import suppress
from functools import partial

from pitviper.errors import Overloaded, UnreadablePicture
from pitviper.features.cropping import WHOLE
from pitviper.features.formats import DECODERS, MAX_PIXELS
from pitviper.features.groups import Box
from pitviper.features.isolation import ChildPool
from pitviper.gateway.pictures.decoders import Source, decode_source

LARGE_SIDE = 1024
SECONDS_PER_PICTURE = 20


class Renderer:
    """One child process, which starts with the first picture."""

    def __init__(self) -> None:
        self._child, self._lock = ChildPool(1), threading.Lock()

    def render(self, file: Source, side: int, region: Box = WHOLE, max_pixels: int = MAX_PIXELS) -> bytes:
        work = partial(_render, file, side, region, max_pixels)
        if not self._lock.acquire(timeout=SECONDS_PER_PICTURE):
            raise Overloaded("too many pictures are waiting to be converted")
        try:
            return self._child.run_within(SECONDS_PER_PICTURE, work)
        finally:
            self._lock.release()

    def close(self) -> None:
        self._child.close()


def _render(file: Source, side: int, region: Box, max_pixels: int) -> bytes:
    from PIL import Image

    # For its settings of Pillow, which must hold before a file is opened.
    import pitviper.features.picture  # noqa: F401

    if _pixels_in(file) > max_pixels:
        raise UnreadablePicture(f"it is past the limit of {max_pixels:,} pixels")
    picture = decode_source(file, region)
    scale = min(1, side / max(picture.size))
    width, height = (max(1, round(scale * length)) for length in picture.size)
    encoded = io.BytesIO()
    resized = picture.image.resize((width, height), Image.Resampling.LANCZOS)
    resized.info.clear()
    resized.save(encoded, "JPEG", quality=95, subsampling=0)
    return encoded.getvalue()


def _pixels_in(file: Source) -> int:
    from PIL import Image

    with suppress(Exception):  # The decoder says what is wrong with it.
        width, height = Image.open(file, formats=DECODERS).size
        return width * height
    return 0
