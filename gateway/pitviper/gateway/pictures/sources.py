"""From an example's URL to its picture. An indexed image is always looked up, and never opened."""

import io
import os
import time
from collections.abc import Sequence
from pathlib import Path

from pitviper.errors import InvalidRequest, NotFound
from pitviper.gateway.admission.memory import Reserve
from pitviper.gateway.origins import Origins
from pitviper.gateway.outside.folders import AllowedFolders
from pitviper.gateway.pictures.locations import example_at, file_at, indexed_at
from pitviper.gateway.queries import Indexed, Upload
from pitviper.gateway.service import SearchService

MAX_OUTSIDE_BYTES = 256 << 20
FETCH_SECONDS = 30.0


class Allowance:
    """What one message may still read from outside."""

    def __init__(self, reserve: Reserve) -> None:
        self._reserve, self._bytes, self.seconds = reserve, MAX_OUTSIDE_BYTES, FETCH_SECONDS

    def count(self, size: int) -> None:
        if size > self._bytes:
            raise InvalidRequest(f"the outside examples are past the limit of {MAX_OUTSIDE_BYTES >> 20} MiB")
        self._reserve(2 * size)  # Once as it arrives, and once for the decoder.
        self._bytes -= size


class Outside:
    """What the operator allows."""

    def __init__(self, urls: Sequence[str] = (), folders: Sequence[Path] = ()) -> None:
        self.folders, self.urls = AllowedFolders(folders), None
        if urls:
            # Imported here, so that a server that fetches nothing does not load the HTTP client.
            from pitviper.gateway.outside.web import AllowedUrls

            self.urls = AllowedUrls(urls)


class Pictures:
    def __init__(self, service: SearchService, origins: Origins, outside: Outside) -> None:
        self._service, self._origins = service, origins
        self._folders, self._urls = outside.folders, outside.urls

    def indexed(self, url: str, collections: Sequence[str]) -> Indexed | None:
        return indexed_at(url, collections, self._folder_of, self._origins)

    def at(self, url: str, collections: Sequence[str], allowance: Allowance) -> Indexed | Upload:
        if (path := file_at(url)) and self._folders.covers(path) and self._is_new(url, path, collections):
            return Upload(repr(url[:300]), io.BytesIO(self._folders.read(path, allowance.count)))
        if self._urls and self._urls.covers(url) and not self._is_own(url, collections):
            started = time.monotonic()
            try:
                content = self._urls.fetch(url, allowance.seconds, allowance.count)
            except TimeoutError:
                raise InvalidRequest(
                    f"cannot fetch {url[:300]!r} within the limit of {FETCH_SECONDS:g} s for all examples"
                ) from None
            finally:
                allowance.seconds -= time.monotonic() - started
            return Upload(repr(url[:300]), io.BytesIO(content))
        return example_at(url, collections, self._folder_of, self._origins)

    def _is_own(self, url: str, collections: Sequence[str]) -> bool:
        return url.startswith(f"{self._origins.url}/") and self.indexed(url, collections) is not None

    def _is_new(self, url: str, path: bytes, collections: Sequence[str]) -> bool:
        if self._service.conceals(path):
            return False
        if (image := self.indexed(url, collections)) is None:
            return True
        try:
            self._service.images.thumbnail(image)
        except NotFound:
            # One that was deleted during a search is left to the service, which answers with a notice.
            return os.path.exists(path)
        return False

    def _folder_of(self, collection: str) -> bytes:
        return self._service.collection(collection).folder
