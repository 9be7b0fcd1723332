"""Read a table of annotations as people save it. What could be read in two ways is refused, by line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pitviper.annotations.columns import ANNOTATION_HEADINGS, Headings, TableRow
from pitviper.annotations.delimited import delimited_rows
from pitviper.annotations.json_rows import json_rows
from pitviper.errors import InvalidRequest
from pitviper.printable import printable

__all__ = ["MAX_TABLE_BYTES", "Table", "TableRow", "table_in", "table_rows", "text_of"]

MAX_TABLE_BYTES = 256 * 2**20

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_BINARIES = (b"\x1f\x8b", b"%PDF", b"PAR1", b"SQLite format")
_JSON = re.compile(r"\s*(\{|\[\s*[\[\]{])")
_COMMENT = re.compile(r"^(#|//|```).*", re.MULTILINE)


@dataclass(frozen=True)
class Table:
    path: Path
    rows: list[TableRow]


def table_in(path: Path, text: str) -> Table:
    """The content decides between CSV, TSV and JSON, whatever the name. Raises InvalidRequest."""
    return Table(path, list(table_rows(text, ANNOTATION_HEADINGS)))


@contextmanager
def text_of(path: Path, encoding: str | None) -> Iterator[str]:
    """Its lines end in a line feed alone. What the block finds wrong with it is raised under its name."""
    try:
        yield _text(path, encoding)
    except OSError as error:
        raise InvalidRequest(printable(f"cannot read {path}: {error.strerror}")) from error
    except InvalidRequest as error:
        raise InvalidRequest(printable(f"{path}: {error}")) from None


def _text(path: Path, encoding: str | None) -> str:
    with path.open("rb") as file:
        # A pipe has no size to check beforehand.
        if (
            path.stat().st_size > MAX_TABLE_BYTES
            or len(content := file.read(MAX_TABLE_BYTES + 1)) > MAX_TABLE_BYTES
        ):
            raise InvalidRequest(f"the table is past the limit of {MAX_TABLE_BYTES >> 20} MiB; split it")
    if content.startswith(_WORKBOOKS):
        raise InvalidRequest("this is a workbook or an archive; save the sheet as CSV UTF-8")
    # DOS programs end a text file with Ctrl-Z, joined files keep their byte order marks, and fixed-width
    # exports pad their cells with NULs.
    text = _decoded(content, encoding).rstrip("\x1a").replace("\ufeff", "").replace("\0", " ")
    if not text or text.isspace():
        raise InvalidRequest("the file is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decoded(content: bytes, stated: str | None) -> str:
    """Nothing is guessed: the same bytes are words in Windows-1251 and other letters in Windows-1252."""
    # Most runs have no table, so their start-up should not pay for this.
    from bs4.dammit import EncodingDetector

    content, marked = EncodingDetector.strip_byte_order_mark(content)
    if content.startswith(_OTHER_BINARIES) or (b"\0" in content[:4] and not (marked or stated)):
        raise InvalidRequest("this is not text, or is UTF-16 with no byte order mark; save it as CSV UTF-8")
    encoding = marked or stated or "UTF-8"
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = len(content[: error.start + 1].splitlines())
        raise InvalidRequest(
            f"line {line} is not {encoding} text; save the file as CSV UTF-8, or name its code page, "
            "as in --encoding windows-1252 (Western), windows-1251 (Cyrillic) or cp932 (Japanese)"
        ) from None


def table_rows(text: str, headings: Headings) -> Iterator[TableRow]:
    uncommented = _COMMENT.sub("", text)
    return json_rows(uncommented, headings) if _JSON.match(uncommented) else delimited_rows(text, headings)
