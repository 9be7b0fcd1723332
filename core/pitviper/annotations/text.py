"""What the readers share: bytes become text in one way, and no picture gathers more than MAX_CHARACTERS."""

import logging
import re
from collections.abc import Iterable

from pitviper.annotations.fields import Fields

MAX_CHARACTERS = 32_000
PICTURE_NAME = re.compile(
    r"\.(jpe?g|jpe|jfif|mpo|a?png|gif|webp|tiff?|bmp|avif|hei[cf]|hif|j[p2][2kx]|p[bgnp]m)$", re.I
)
"""Only a hint for telling a file name from other text. The indexer knows which files are pictures."""

_GAPS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ufeff]+")

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def decode_text(content: bytes, *, is_html: bool = False) -> str:
    """By its byte order mark, or as UTF-8, or as a page declares, or as Windows-1252."""
    # Most pictures have no text, so the decoder's start-up should not pay for this.
    from bs4.dammit import UnicodeDammit

    encodings = ["utf-8"] if is_html else ["utf-8", "windows-1252", "latin-1"]
    return UnicodeDammit(content, user_encodings=encodings, is_html=is_html).unicode_markup or ""


def one_line(text: str) -> str:
    # A table has millions of cells, and nearly all have nothing to replace.
    is_plain = text.isprintable() and "  " not in text
    return (text if is_plain else _GAPS.sub(" ", text)).strip()


def gather(values: Iterable[tuple[str, str]]) -> Fields:
    """Fields from pairs of name and value, without blanks or repeats.

    When there is too much, the longest values are cut, so one essay does not cost the keywords.
    """
    distinct = dict.fromkeys((name, line) for name, value in values if (line := one_line(value)))
    room, kept = MAX_CHARACTERS, {}
    for name, value in sorted(distinct, key=lambda pair: len(pair[1])):
        kept[name, value] = value[:room]
        room -= len(kept[name, value])
    fields: Fields = {}
    for name, value in distinct:
        if kept[name, value]:
            fields.setdefault(name, []).append(kept[name, value])
    return fields
