"""A JPEG of screen size, for an original that browsers cannot show, or that is too large for a look."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from cachetools import LRUCache

from pitviper.errors import UnreadablePicture
from pitviper.gateway.pictures.isolating import Isolate, run_here

MOST_BYTES = 8 << 20
MOST_PIXELS = 32_000_000
_SHOWN_BY_BROWSERS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP")
_KEPT_BYTES = 64 << 20
_ENTRY_BYTES = 1024


class Previews:
    def __init__(self, isolate: Isolate = run_here) -> None:
        self._isolate, self._lock = isolate, threading.Lock()
        self._kept = LRUCache[str, bytes](_KEPT_BYTES, lambda jpeg: len(jpeg) + _ENTRY_BYTES)

    def for_screen(self, path: bytes, checksum: str, stored: Callable[[], bytes]) -> bytes:
        """The stored preview or a new one. Empty if the original will do."""
        with self._lock:
            jpeg = self._kept.get(checksum)
        if jpeg is None:
            will_do = self._isolate((), partial(_will_do, path))
            jpeg = b"" if will_do else stored() or self._isolate((), partial(_made, path))
            with self._lock:
                self._kept[checksum] = jpeg
        return jpeg


def _will_do(path: bytes) -> bool:
    # Imported here, so that only a decoder's process loads it.
    from PIL import Image

    # Whatever is wrong with the file, making the preview will name it.
    with suppress(Exception), Image.open(path, formats=_SHOWN_BY_BROWSERS) as image:
        return os.path.getsize(path) <= MOST_BYTES and image.width * image.height <= MOST_PIXELS
    return False


def _made(path: bytes) -> bytes:
    from pitviper.features.picture import preview_of

    try:
        with open(path, "rb") as file:
            return preview_of(file)
    except OSError as error:
        raise UnreadablePicture(f"cannot read the original: {error.strerror}") from error
