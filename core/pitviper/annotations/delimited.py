"""Rows of CSV and TSV. The header is the line that names a path column, and it decides the separator."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, zip_longest

from pitviper.annotations.columns import (
    Headings,
    TableRow,
    column_name,
    names_picture,
    path_column,
    table_row,
)
from pitviper.errors import InvalidRequest

MAX_CELL_CHARACTERS = 1_000_000
MAX_COLUMNS = 1000
HEADER_LINES = 100

_SEPARATORS = ("\t", ",", ";", "|")
_STATED_SEPARATOR = re.compile(r'\s*"?sep=(.)', re.I)

csv.field_size_limit(MAX_CELL_CHARACTERS)


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    names: list[str]
    path: int
    is_above_picture: bool

    def likelihood(self) -> tuple[bool, int, int]:
        # A title such as "Image, caption and date" or a cell that says "photo" can pass for a header.
        return self.is_above_picture, sum(map(bool, self.names)), -self.line


def delimited_rows(text: str, headings: Headings) -> Iterator[TableRow]:
    """The text's lines end in a line feed alone."""
    lines = text.split("\n")
    stated = _STATED_SEPARATOR.match(text)
    header = _find_header(lines[:HEADER_LINES], (stated[1],) if stated else _SEPARATORS, headings)
    names = header.names
    for line, end, cells in islice(_records(lines, header.line, header.separator), 1, None):
        if any(cells[len(names) :]):
            raise InvalidRequest(
                f"line {line} has {len(cells)} cells, but the header on line {header.line} has {len(names)}; "
                f"put double quotes around a cell that holds {header.separator!r}, or name the column"
            )
        if swallowed := _row_within(lines[line:end], header):
            raise InvalidRequest(
                f"a double quote on line {line} takes in the row for {swallowed[:80]}; "
                'put double quotes around its cell, and write a quote within that as ""'
            )
        path = cells[header.path] if header.path < len(cells) else ""
        # Joined tables repeat their header.
        if column_name(path) != names[header.path]:
            yield table_row(line, path, _named_cells(header, cells))


def _row_within(lines: list[str], header: _Header) -> str | None:
    """Two ditto or inch marks read as the two ends of one quoted cell. These are its later lines."""
    for line in lines:
        cells = [cell.strip() for cell in line.split(header.separator)]
        if len(cells) == len(header.names) and names_picture(cells, header.path):
            return cells[header.path]
    return None


def _named_cells(header: _Header, cells: list[str]) -> Iterator[tuple[str, list[str]]]:
    for column, (name, cell) in enumerate(zip_longest(header.names, cells, fillvalue="")):
        # pandas and R write row numbers under an empty first heading.
        is_row_number = column == 0 and cell.isdigit()
        if column != header.path and (name or (cell and not is_row_number)):
            yield name or f"column {column + 1}", [cell]


def _find_header(lines: list[str], separators: tuple[str, ...], headings: Headings) -> _Header:
    headers = [header for separator in separators for header in _possible_headers(lines, separator, headings)]
    if not headers:
        first = next((line.strip() for line in lines if line.strip()), "")
        raise InvalidRequest(
            f"no header names a path column (the table starts with {first[:60]!r}); "
            f"put a line such as {','.join(headings.example)!r} above the rows"
        )
    header = max(headers, key=_Header.likelihood)
    if len(header.names) < 2:
        raise InvalidRequest(
            f"line {header.line} names only a path column; add another, such as {headings.example[-1]!r}"
        )
    if len(header.names) > MAX_COLUMNS:
        raise InvalidRequest(f"line {header.line} is past the limit of {MAX_COLUMNS:,} columns")
    if header.names.count(name := header.names[header.path]) > 1:
        raise InvalidRequest(
            f"line {header.line} has two columns named {name!r}; rename the one that is not the path"
        )
    return header


def _possible_headers(lines: list[str], separator: str, headings: Headings) -> Iterator[_Header]:
    records: list[tuple[int, int, list[str]]] = []
    start = 1
    while start <= len(lines):
        try:
            records.extend(_records(lines, start, separator))
            break
        except _BadQuotes as error:
            # A title need not be well formed, and this may be the wrong separator.
            start = error.line + 1
    for (line, _, cells), (*_, below) in pairwise([*records, (0, 0, [])]):
        names = [column_name(cell) for cell in cells]
        if (path := path_column(names, below, headings)) is not None:
            yield _Header(line, separator, names, path, len(names) > 1 and names_picture(below, path))


class _BadQuotes(InvalidRequest):
    def __init__(self, line: int) -> None:
        super().__init__(
            f"line {line} has a double quote that is never closed, or a cell past the limit of "
            f'{MAX_CELL_CHARACTERS:,} characters; write a quote within a quoted cell as ""'
        )
        self.line = line


def _records(lines: list[str], start: int, separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each row that is not blank from line `start` on, with the numbers of its first and last lines."""
    padding = re.compile(f'(?<!")" +(?={re.escape(separator)}|$)')
    rest = islice(lines, start - 1, None)
    unpadded = ((padding.sub('"', line) if '" ' in line else line) + "\n" for line in rest)
    reader = csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True)
    while (line := start + reader.line_num) <= len(lines):
        try:
            cells = next(reader)
        except csv.Error:
            # Programs that never quote write cells such as `"Ariel" at sea`, which can mean only one thing.
            cells = lines[line - 1].split(separator)
            is_one_line = start + reader.line_num == line + 1
            if not is_one_line or any(
                cell.count('"') % 2 or len(cell) > MAX_CELL_CHARACTERS for cell in cells
            ):
                raise _BadQuotes(line) from None
        if any(cells := [cell.strip() for cell in cells]):
            yield line, start + reader.line_num - 1, cells
