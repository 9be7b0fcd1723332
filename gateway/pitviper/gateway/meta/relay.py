"""One engine's pictures, fetched only from where the operator allows, and given out only as pictures.

What the other server says of a file's type is ignored. A file passes as it is only if it begins as one of the
formats that browsers show, and so can hold no script. Any other is decoded and written anew.
"""

import io
import logging
import re
import threading
from collections.abc import Callable, Hashable
from functools import partial

from cachetools import TTLCache

from pitviper.errors import InvalidRequest, NotFound, PitviperError, Unavailable
from pitviper.features.formats import SIDE
from pitviper.features.groups import Box
from pitviper.gateway.meta.lanes import Call, Lane
from pitviper.gateway.meta.paths import Urls
from pitviper.gateway.meta.renditions import LARGE_SIDE, Renderer
from pitviper.gateway.meta.settings import EngineSettings
from pitviper.gateway.pictures.decoders import Source
from pitviper.gateway.queries import Encoded

MAX_FILE_BYTES = 32 << 20
MAX_PIXELS = 200_000_000
MAX_PASSED_BYTES = 8 << 20
MAX_THUMBNAIL_BYTES = 256 << 10
_CACHE_BYTES, _CACHE_SECONDS, _ENTRY_BYTES = 32 << 20, 600, 4096
_JPEG = "image/jpeg"
_STARTS = {
    _JPEG: re.compile(rb"\xff\xd8\xff"),
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}
_log = logging.getLogger(__name__)


class Relay:
    def __init__(self, settings: EngineSettings) -> None:
        self._settings, self._renderer, self._lock = settings, Renderer(), threading.Lock()
        # Apart, so that a few large files do not hold up a page of small ones.
        self._thumbnails, self._originals = Lane(), Lane()
        self._cache: TTLCache[Hashable, bytes] = TTLCache(
            _CACHE_BYTES, _CACHE_SECONDS, getsizeof=lambda jpeg: len(jpeg) + _ENTRY_BYTES
        )

    def thumbnail(self, urls: Urls) -> bytes:
        """A JPEG."""
        return self._told(self._cached(self._thumbnails, self._small, urls))

    def original(self, urls: Urls) -> Encoded:
        return self._told(self._originals.start(partial(self._shown, urls), self._settings.patience / 2))

    def example(self, urls: Urls) -> Call[bytes]:
        """A JPEG for another engine to search by."""
        return self._cached(self._originals, self._large, urls)

    def outgoing(self, file: Source, region: Box) -> bytes:
        """A JPEG for this engine to search by."""
        if not isinstance(file, bytes):
            return self._renderer.render(file, LARGE_SIDE, region)
        key = file, region
        return self._find(key) or self._keep(key, self._renderer.render(file, LARGE_SIDE, region))

    def close(self) -> None:
        self._renderer.close()

    def _cached(self, lane: Lane, make: Callable[[Urls], bytes], urls: Urls) -> Call[bytes]:
        key, seconds = (make, urls), self._settings.seconds
        if not (jpeg := self._find(key)):
            return lane.start(lambda: self._keep(key, make(urls)), seconds)
        call: Call[bytes] = Call(seconds)
        call.outcome.set_result(jpeg)
        return call

    def _find(self, key: Hashable) -> bytes | None:
        with self._lock:
            return self._cache.get(key)

    def _keep(self, key: Hashable, jpeg: bytes) -> bytes:
        with self._lock:
            self._cache[key] = jpeg
        return jpeg

    def _small(self, urls: Urls) -> bytes:
        content = self._first_of(urls.thumbnail, urls.image)
        is_fit = _STARTS[_JPEG].match(content) and len(content) <= MAX_THUMBNAIL_BYTES
        return content if is_fit else self._rendered(content, SIDE)

    def _large(self, urls: Urls) -> bytes:
        return self._rendered(self._first_of(*urls), LARGE_SIDE)

    def _shown(self, urls: Urls) -> Encoded:
        content = self._first_of(*urls)
        for media_type, start in _STARTS.items():
            if start.match(content) and len(content) <= MAX_PASSED_BYTES:
                return Encoded(content, media_type)
        return Encoded(self._rendered(content, LARGE_SIDE), _JPEG)

    def _rendered(self, content: bytes, side: int) -> bytes:
        return self._renderer.render(io.BytesIO(content), side, max_pixels=MAX_PIXELS)

    def _first_of(self, *urls: str) -> bytes:
        refusal = InvalidRequest("its URL is not among the engine's pictures")
        for url in filter(self._settings.pictures.covers, dict.fromkeys(urls)):
            try:
                return self._fetch(url)
            except InvalidRequest as error:
                refusal = error
        raise refusal

    def _fetch(self, url: str) -> bytes:
        size = 0

        def count(piece: int) -> None:
            nonlocal size
            if (size := size + piece) > MAX_FILE_BYTES:
                raise InvalidRequest(f"{url[:300]!r} is past the limit of {MAX_FILE_BYTES >> 20} MiB")

        try:
            return self._settings.pictures.fetch(url, self._settings.patience, count)
        except TimeoutError:
            raise Unavailable(f"cannot fetch {url[:300]!r} within {self._settings.patience:g} s") from None

    def _told[Value](self, call: Call[Value]) -> Value:
        try:
            return call.result()
        except PitviperError as error:
            _log.warning("engine %r gave no picture: %s", self._settings.name, error)
            kind = NotFound if isinstance(error, InvalidRequest) else Unavailable
            raise kind(
                f"engine {self._settings.name!r} gave no picture: the server's log has the cause"
            ) from None
