"""A remote image's path here, which holds its URLs there, so that any gateway can serve it with no state.

A path is sealed to its collection. Otherwise a user could have the gateway fetch, or send an engine, a URL
that no search gave, such as one of a collection that is closed to them.
"""

import hmac
import re
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from hashlib import blake2b
from typing import NamedTuple
from urllib.parse import unquote

from pitviper.errors import NotFound
from pitviper.gateway.queries import Indexed
from pitviper.printable import printable

MAX_URL_BYTES = 2000
_SEAL_BYTES = 15
_NAME_LENGTH = 100
# Both marks, or a local folder such as @a_photographers_long_handle would be hidden as a seal.
_SEALED = re.compile(rb"@([\w-]{24,})~/")
_RAW_DEFLATE = -15


class Urls(NamedTuple):
    image: str
    """What its engine knows it by."""
    thumbnail: str


class Paths:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret

    def path_of(self, collection: str, urls: Urls) -> bytes:
        packed, name = zlib.compress("\0".join(urls).encode(), wbits=_RAW_DEFLATE), _name_of(urls.image)
        token = urlsafe_b64encode(self._seal(collection, packed, name) + packed).rstrip(b"=")
        return b"@%s~/%s" % (token, name)

    def urls_of(self, image: Indexed) -> Urls:
        if sealed := _SEALED.match(image.path):
            with suppress(ValueError):
                token = urlsafe_b64decode(sealed[1] + b"==")
                seal, packed = token[:_SEAL_BYTES], token[_SEAL_BYTES:]
                if hmac.compare_digest(seal, self._seal(image.collection, packed, shown_path(image.path))):
                    return Urls(*zlib.decompress(packed, _RAW_DEFLATE).decode().split("\0"))
        name = printable(shown_path(image.path)[:300])
        hint = "" if sealed else " alone: name another engine's image by its result, id or URL"
        raise NotFound(f"no search of collection {image.collection[:300]!r} gave {name!r}{hint}")

    def _seal(self, collection: str, packed: bytes, name: bytes) -> bytes:
        text = repr((collection, packed, name)).encode()
        return blake2b(text, digest_size=_SEAL_BYTES, key=self._secret, person=b"engines").digest()


def shown_path(path: bytes) -> bytes:
    """A remote image's without its seal, and any other as it is."""
    return path[sealed.end() :] if path[:1] == b"@" and (sealed := _SEALED.match(path)) else path


def _name_of(url: str) -> bytes:
    """Its file and the folder above, in a form that no browser or proxy would rewrite."""
    parts = re.split(r"[/\\]", unquote(re.sub(r"^\w+://[^/]*|[?#].*", "", url, flags=re.DOTALL)))
    kept = [printable(part)[-_NAME_LENGTH:] for part in parts if part.strip(".")]
    return "/".join(kept[-2:] or ["image"]).encode()
