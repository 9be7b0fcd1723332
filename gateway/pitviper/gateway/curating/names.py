"""The names that people give to uploads and to fields. An upload's is only ever a key in a catalog."""

import os
import unicodedata
from collections.abc import Mapping

from pitviper.annotations.fields import THUMBNAIL_LOCATION
from pitviper.annotations.text import one_line
from pitviper.errors import InvalidRequest
from pitviper.features.formats import media_type
from pitviper.index.store import MAX_NAME_BYTES, is_valid_name
from pitviper.printable import printable

MAX_PATH_BYTES = 1024
MAX_FIELD_NAME = 100


def check_collection_name(name: str) -> None:
    if not is_valid_name(name) or name != name.strip():
        raise InvalidRequest(
            f"{name[:100]!r} cannot name a collection: give up to {MAX_NAME_BYTES} bytes of printable text, "
            "with no slash, no leading dot and no space at either end"
        )


def upload_path(name: str) -> bytes:
    # A Mac decomposes accents, and the same name from two machines must be one picture.
    path = unicodedata.normalize("NFC", name).replace("\\", "/")
    if printable(path) != path or len(path.encode()) > MAX_PATH_BYTES:
        raise InvalidRequest(f"a picture's name must be printable text of up to {MAX_PATH_BYTES:,} bytes")
    if {"", ".", ".."}.intersection(path.split("/")):
        raise InvalidRequest(f"{name!r} is not a path within a collection, such as 'scans/001.jpg'")
    if not media_type(path.encode()):
        raise InvalidRequest(f"{name!r} does not end as a picture's name does, such as in .jpg or .png")
    return path.encode()


def other_path(path: bytes, content_hash: bytes) -> bytes:
    """It follows from the content, so an upload that is sent twice still makes one image."""
    stem, dot, extension = path.rpartition(b".")
    return stem + os.fsencode(f"-{content_hash.hex()[:8]}") + dot + extension


def cleaned(fields: Mapping[str, list[str] | None]) -> dict[str, list[str] | None]:
    """As the indexer would have read them: names in lower case, and values on one line, each once."""
    result: dict[str, list[str] | None] = {}
    for typed, values in fields.items():
        name = one_line(typed).lower()
        if not 0 < len(name) <= MAX_FIELD_NAME or printable(name) != name:
            raise InvalidRequest(f"a field's name must be 1 to {MAX_FIELD_NAME} printable characters")
        # Clients fetch what it names, so it is not an editor's to set.
        if name == THUMBNAIL_LOCATION:
            raise InvalidRequest(f"the field {name!r} can only be set by a table")
        if name in result:
            raise InvalidRequest(f"the field {name!r} is given twice")
        result[name] = values and list(dict.fromkeys(filter(None, map(one_line, values))))
    return result
