"""An image's annotations: named fields of text, kept apart by where they came from."""

import json
from collections.abc import Iterable, Mapping
from typing import Literal

import orjson

Fields = dict[str, list[str]]
"""Such as `title`, `caption`, `keywords`, or a table's column. Names are lower case; no list is empty."""

Source = Literal["embedded", "sidecar", "pages", "table", "edited"]
Annotations = Mapping[Source, Fields]
"""An edited field stands in for those of its name from all other sources. With no values, it hides them."""

THUMBNAIL_LOCATION = "thumbnail-location"
"""A field that MRML replies carry in place of the thumbnail's URL. It is not searched."""

_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, sort_keys=True, separators=(",", ":"))


def merged(annotations: Annotations) -> Fields:
    fields = combined(annotations[source] for source in sorted(annotations) if source != "edited")
    if edited := annotations.get("edited"):
        return updated(fields, edited)
    return fields


def combined(parts: Iterable[Fields]) -> Fields:
    """A value that several of the parts repeat counts once."""
    fields: dict[str, dict[str, None]] = {}
    for part in parts:
        for name, values in part.items():
            fields.setdefault(name, {}).update(dict.fromkeys(values))
    return {name: list(values) for name, values in fields.items()}


def updated(stored: Fields, listed: Fields) -> Fields:
    """A field that is listed with no values is cleared."""
    return {name: values for name, values in (stored | listed).items() if values}


def searchable_text(annotations: Annotations) -> list[str]:
    fields = merged(annotations).items()
    return [value for name, values in fields if name != THUMBNAIL_LOCATION for value in values]


def encode_annotations(annotations: Annotations) -> bytes:
    """Equal annotations give equal bytes, and none give no bytes."""
    present = {source: fields for source, fields in annotations.items() if fields}
    if not present:
        return b""
    return _ENCODER.encode(present).encode(errors="replace")


def decode_annotations(content: bytes) -> dict[Source, Fields]:
    return orjson.loads(content) if content else {}
