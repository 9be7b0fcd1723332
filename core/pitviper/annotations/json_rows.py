"""Rows of JSON Lines, or of a JSON array: each object is a row, however it is spread over lines."""

import json
import re
from collections.abc import Iterator

from pitviper.annotations.columns import Headings, TableRow, column_name, path_column, table_row
from pitviper.errors import InvalidRequest

# Numbers stay as they were written, and an object is its pairs, so a repeated key loses nothing.
# pandas writes NaN for a blank.
_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=lambda _: None, strict=False
)
_BETWEEN_ROWS = re.compile(r"[\s,\[\]]*")


def json_rows(text: str, headings: Headings) -> Iterator[TableRow]:
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN_ROWS.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            record, end = _DECODER.raw_decode(text, start)
            row = _row(line, record, headings)
        except json.JSONDecodeError as error:
            raise InvalidRequest(
                f"the row on line {line} is not valid JSON: {error.msg} "
                f"(line {error.lineno}, column {error.colno})"
            ) from None
        except RecursionError:
            raise InvalidRequest(f"line {line} is nested too deeply") from None
        if row:
            yield row
    if text.lstrip().startswith("[") and not text.rstrip().endswith("]"):
        raise InvalidRequest(f"the array is not closed after line {line}; the file may have been cut short")


def _row(line: int, record: object, headings: Headings) -> TableRow | None:
    example = "{" + ", ".join(f'"{name}": "…"' for name in headings.example) + "}"
    if not isinstance(record, tuple):
        raise InvalidRequest(f"line {line} is not a JSON object; write each row as {example}")
    cells = [(column_name(key) or "column", list(_texts(value))) for key, value in record]
    if not any(values for _, values in cells):
        return None
    column = path_column(
        [name for name, _ in cells], [values[0] if values else "" for _, values in cells], headings
    )
    if column is None:
        raise InvalidRequest(f"line {line} has no path key; write each row as {example}")
    name, paths = cells.pop(column)
    if len(paths) > 1 or any(other == name for other, _ in cells):
        raise InvalidRequest(f"line {line} has several values for {name!r}; give each picture its own row")
    return table_row(line, "".join(paths), cells)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, tuple):
        value = [inner for _, inner in value]
    if isinstance(value, list):
        for inner in value:
            yield from _texts(inner)
    elif value is not None:
        yield value.strip() if isinstance(value, str) else json.dumps(value)
