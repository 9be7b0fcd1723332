"""Turn the addresses on a saved page into paths in the folder. Nothing is fetched or opened."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote_to_bytes

_SOURCES = (
    "src",
    "data-src",
    "data-original",
    "data-lazy-src",
    "data-lazy",
    "data-full-url",
    "data-orig-file",
)
_SOURCE_SETS = ("srcset", "data-srcset", "data-lazy-srcset")
# An address in a set may hold commas, but does not end in one.
_SET_ITEM = re.compile(r"([^\s,](?:\S*[^\s,])?)(?:,+|\s[^,]*|$)")
_REMOTE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
_MAX_ADDRESS = 4096


def picture_addresses(attributes: Mapping[str, str]) -> Iterator[str]:
    """Of an `img` or a `source`, with those that a script would load later."""
    yield from (attributes[name] for name in _SOURCES if name in attributes)
    for name in _SOURCE_SETS:
        yield from _SET_ITEM.findall(attributes.get(name, ""))


def local_paths(address: str, page_path: bytes, base: str) -> list[bytes]:
    """Normalised, and relative to the folder. A site's root may be any folder above the page."""
    path, base_path = _path(address), _path(base)
    if not path or path.endswith(b"/") or base_path is None:
        return []
    path = posixpath.join(posixpath.dirname(base_path), path)
    folders = page_path.split(b"/")[:-1]
    if path.startswith(b"/"):
        path = posixpath.normpath(path).lstrip(b"/")
        return [b"/".join([*folders[:depth], path]) for depth in range(len(folders), -1, -1)]
    path = posixpath.normpath(b"/".join([*folders, path]))
    return [] if path.split(b"/")[0] in (b".", b"..") else [path]


def _path(address: str) -> bytes | None:
    # Browsers drop line breaks in an address, and take a backslash for a slash.
    address = re.sub(r"[\t\n\r]", "", address[: _MAX_ADDRESS + 1]).strip().replace("\\", "/")
    if _REMOTE.match(address) or len(address) > _MAX_ADDRESS:
        return None
    return unquote_to_bytes(re.split("[?#]", address)[0])
