"""The URLs of images, in both directions. Nothing here opens one."""

import base64
import io
import os
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from urllib.parse import quote, quote_from_bytes, unquote, unquote_to_bytes

from pitviper.errors import InvalidRequest
from pitviper.gateway.accounts.signatures import TICKET
from pitviper.gateway.origins import Origins
from pitviper.gateway.queries import Indexed, Upload

IMAGES, THUMBNAILS, SIGNED = "images", "thumbnails", "signed"
MAX_URL_LENGTH = 16_384

UrlsOf = Callable[[bytes], tuple[str, str]]
"""From an image's path to its URL and its thumbnail's."""

_LOOPBACK = Origins()
_TICKET = re.compile(rf"/{SIGNED}/({TICKET})(?=/)")
_IMAGE_PATH = re.compile(rf"(?:/{SIGNED}/{TICKET})?/(?:{IMAGES}|{THUMBNAILS})/([^/]+)/(.+)", re.DOTALL)
_FILE_URL = re.compile(r"file:(?://(?:localhost)?)?(/(?!/).*)", re.DOTALL | re.IGNORECASE)


@lru_cache(1024)
def url_prefix(origin: str, kind: str, collection: str) -> str:
    """Followed by `quote(path)`, it is the URL of an image or of its thumbnail."""
    return f"{origin}/{kind}/{quote(collection, safe='')}/"


def urls_in(origin: str, collection: str, sign: Callable[[bytes], str] | None) -> UrlsOf:
    images, thumbnails = url_prefix("", IMAGES, collection), url_prefix("", THUMBNAILS, collection)

    def urls_of(path: bytes) -> tuple[str, str]:
        start, quoted = f"{origin}/{SIGNED}/{sign(path)}" if sign else origin, quote_from_bytes(path)
        return f"{start}{images}{quoted}", f"{start}{thumbnails}{quoted}"

    return urls_of


def unsigned_url(origin: str, image: Indexed) -> str:
    return url_prefix(origin, IMAGES, image.collection) + quote_from_bytes(image.path)


def ticket_at(url_path: str) -> str | None:
    return match[1] if (match := _TICKET.match(url_path)) else None


def image_at(url_path: str) -> Indexed | None:
    match = _IMAGE_PATH.fullmatch(url_path)
    return Indexed(unquote(match[1]), unquote_to_bytes(match[2])) if match else None


def file_at(url: str) -> bytes | None:
    match = _FILE_URL.fullmatch(url) if len(url) <= MAX_URL_LENGTH else None
    return unquote_to_bytes(match[1]) if match else None


def indexed_at(
    url: str, collections: Sequence[str], folder_of: Callable[[str], bytes], origins: Origins
) -> Indexed | None:
    """The image that a URL would name. One of this server's own URLs may be of any collection."""
    if len(url) > MAX_URL_LENGTH:
        raise InvalidRequest(f"an image's URL is past the limit of {MAX_URL_LENGTH:,} characters")
    if own := origins.path_in(url):
        return image_at(own)
    # No other kind of server gives such a URL, so it is ours under any earlier name. It only names the image.
    if url.startswith("http") and (ticket := _TICKET.search(url)):
        return image_at(url[ticket.start() :])
    if stated := file_at(url):
        for collection in filter(folder_of, collections):
            path, folder = os.path.normpath(stated), os.path.join(folder_of(collection), b"")
            # The collection knows its folder by the real path, and the client may know it through a link.
            if not path.startswith(folder) and b"\0" not in path:
                path = os.path.realpath(stated)
            if path.startswith(folder):
                return Indexed(collection, path.removeprefix(folder))
    return None


def example_at(
    url: str, collections: Sequence[str], folder_of: Callable[[str], bytes], origins: Origins = _LOOPBACK
) -> Indexed | Upload:
    if url[:5].lower() == "data:":
        return Upload("the data: URL", io.BytesIO(_data_of(url)))
    if image := indexed_at(url, collections, folder_of, origins):
        return image
    raise InvalidRequest(
        f"{url[:300]!r} is not an image of collection {' or '.join(map(repr, collections))}, and other hosts "
        "and files are never opened unless the server allows them: send the picture as a data: URL"
    )


def _data_of(url: str) -> bytes:
    header, _, data = url.partition(",")
    if not header.lower().endswith(";base64") or "%" in data:
        raise InvalidRequest("a data: URL must be base64, with no percent-encoding")
    try:
        return base64.b64decode(data)
    except ValueError as error:
        raise InvalidRequest(f"the data: URL is not valid base64: {error}") from None
