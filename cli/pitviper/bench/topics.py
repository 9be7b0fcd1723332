"""What is asked: each query's examples and words, from a list of images or from a table."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pitviper.annotations.columns import Headings, letters
from pitviper.annotations.table import table_rows, text_of
from pitviper.annotations.text import PICTURE_NAME
from pitviper.bench.cells import GRADE_COLUMNS, QUERY_COLUMNS, Spellings, cell, column, spellings_of
from pitviper.bench.names import Images
from pitviper.errors import InvalidRequest

_HEADINGS = Headings(("example", "exampleimage", "queryimage"), ("query", "example", "text"))
_LIST_HEADINGS = ("image", "path", "file", "filename", "example", "query")
_TEXT_COLUMNS = ("text", "words")
_URL = re.compile(r"(https?|file|data):", re.I)


class Topic(NamedTuple):
    id: str
    examples: tuple[str, ...]
    """Names of images, or the URLs of pictures from outside the collection."""
    text: str = ""


class Written(NamedTuple):
    line: int
    id: str
    example: Spellings
    text: str


def read_topics(path: Path, encoding: str | None = None) -> list[Written]:
    with text_of(path, encoding) as text:
        lines = {n: line.strip() for n, line in enumerate(text.split("\n"), 1)}
        listed = {n: line for n, line in lines.items() if line and not line.startswith("#")}
        if listed and letters(listed[min(listed)]) in _LIST_HEADINGS:
            del listed[min(listed)]
        if all(PICTURE_NAME.search(line.strip('"')) for line in listed.values()):
            return [Written(n, "", (line,), "") for n, line in listed.items()]
        return list(_table(text))


def topics_in(path: Path, written: Sequence[Written], images: Images) -> list[Topic]:
    """Rows with one id are one query."""
    found = images.find((row.example for row in written if any(row.example)), path)
    topics: dict[str, Topic] = {}
    for line, stated_id, spellings, text in written:
        example = found.names.get(spellings, spellings[-1])
        if spellings in found.reasons and not _URL.match(example):
            raise InvalidRequest(f"{path}: {example!r} on line {line}: {found.reasons[spellings]}")
        if not (example or text):
            raise InvalidRequest(f"{path}: line {line} has neither an example nor text")
        name = stated_id or example or text
        _, examples, earlier = topics.get(name, Topic(name, ()))
        examples = tuple(dict.fromkeys(filter(None, (*examples, example))))
        topics[name] = Topic(name, examples, earlier if text in earlier else f"{earlier} {text}".strip())
    return list(topics.values())


def _table(text: str) -> Iterator[Written]:
    for row in table_rows(text, _HEADINGS):
        if grades := column(row.fields, GRADE_COLUMNS):
            raise InvalidRequest(
                f"examples are all positive, so the column {grades!r} belongs in --judgments"
            )
        query, words = column(row.fields, (*QUERY_COLUMNS, "id")), column(row.fields, _TEXT_COLUMNS)
        yield Written(row.line, cell(row, query), spellings_of(row), cell(row, words))
