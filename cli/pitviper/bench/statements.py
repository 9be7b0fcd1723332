"""What judges said, as they wrote it: in folders, tables or TREC qrels. No image is looked up here."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pitviper.annotations.columns import Headings, TableRow
from pitviper.annotations.table import table_rows, text_of
from pitviper.annotations.text import PICTURE_NAME
from pitviper.bench.cells import GRADE_COLUMNS, QUERY_COLUMNS, Spellings, cell, column, spellings_of
from pitviper.bench.trec import is_qrels, read_qrels, unescaped
from pitviper.errors import InvalidRequest

MAX_GRADE = 100

_CLASS_COLUMNS = ("class", "category", "label", "group", "cluster", "classname", "classid")
_JUDGE_COLUMNS = ("judge", "assessor", "annotator", "rater", "user", "judgeid", "userid")
_HEADINGS = Headings(
    ("result", "resultimage", "candidate", "imageid", "document", "doc", "docid", "docno", "corpusid"),
    ("query", "image", "relevance"),
)
_ONE_JUDGE = re.compile(r"(?:judge|assessor|annotator|rater|relevance|grade)[ _:-]*(.+)")
_DECIMAL_COMMA = re.compile(",(?=00?$)")
_WORDS = dict.fromkeys(("yes", "y", "true", "x", "relevant"), 1) | dict.fromkeys(
    ("no", "n", "false", "irrelevant", "notrelevant", "nonrelevant"), 0
)


class Graded(NamedTuple):
    line: int
    judge: str
    """Empty if the file names none."""
    image: Spellings
    query: Spellings
    grade: int


class Classed(NamedTuple):
    line: int
    judge: str
    image: Spellings
    name: str


def read_statements(path: Path, encoding: str | None) -> Sequence[Graded | Classed]:
    if path.is_dir():
        return _sorted_copies(path)
    with text_of(path, encoding) as text:
        statements = list(_qrels(text) if is_qrels(text) else _table(list(table_rows(text, _HEADINGS))))
        if not statements:
            raise InvalidRequest("it holds no judgments")
        return statements


def _grade_in(text: str, line: int) -> int:
    with suppress(ValueError):
        number = float(_DECIMAL_COMMA.sub(".", text).replace("\N{MINUS SIGN}", "-"))
        if number.is_integer() and number <= MAX_GRADE:
            return max(int(number), 0)
    if (grade := _WORDS.get(re.sub("[ _-]", "", text.lower()))) is None:
        raise InvalidRequest(
            f"line {line} has the grade {text[:40]!r}; write a whole number up to {MAX_GRADE}, or yes or no"
        )
    return grade


def _sorted_copies(folder: Path) -> list[Classed]:
    paths = [
        Path(parent, name).relative_to(folder)
        for parent, _, names in os.walk(folder)
        for name in names
        if PICTURE_NAME.search(name)
    ]
    # A judge may have sorted copies into folders of their own, so the file's name alone will do.
    classed = [
        Classed(0, "", (str(path), path.name), str(path.parent))
        for path in sorted(paths)
        if path.parent.name and not any(part.startswith((".", "@", "#")) for part in path.parts[:-1])
        if not path.name.startswith("._")
    ]
    if not classed:
        raise InvalidRequest(f"{folder} has no pictures in sub-folders, which would be the classes")
    return classed


def _qrels(text: str) -> Iterator[Graded]:
    for line, query, image, grade in read_qrels(text):
        yield Graded(line, "", (unescaped(image), image), (unescaped(query), query), _grade_in(grade, line))


def _table(rows: Sequence[TableRow]) -> Iterator[Graded | Classed]:
    names = list(dict.fromkeys(name for row in rows for name in row.fields))
    judge, query = column(names, _JUDGE_COLUMNS), column(names, QUERY_COLUMNS)
    if query:
        return _grades(rows, [name for name in names if name not in (judge, query)], judge, query)
    if not (classes := column(names, _CLASS_COLUMNS)) and rows:
        raise InvalidRequest(
            "no column is headed 'query' or 'class'; one must say what an image is judged for"
        )
    return (
        Classed(row.line, _filled(row, judge), spellings_of(row), name)
        for row in rows
        for name in row.fields.get(classes or "", ())
    )


def _grades(rows: Sequence[TableRow], others: list[str], judge: str | None, query: str) -> Iterator[Graded]:
    if grades := column(others, GRADE_COLUMNS):
        judges = {grades: ""}
    else:
        judges = {name: named[1] for name in others if (named := _ONE_JUDGE.fullmatch(name))}
    if others and not judges:
        raise InvalidRequest(
            f"the column {others[0]!r} may hold grades; head it 'relevance' or 'judge NAME', or remove it"
        )
    for row in rows:
        written = {name: cell(row, heading) for heading, name in judges.items()} or {"": "1"}
        for name, text in written.items():
            if text:
                grade, asked = _grade_in(text, row.line), _filled(row, query)
                yield Graded(row.line, name or _filled(row, judge), spellings_of(row), (asked,), grade)


def _filled(row: TableRow, name: str | None) -> str:
    if name and not cell(row, name):
        raise InvalidRequest(f"line {row.line} has nothing under {name!r}; fill it in on every row")
    return cell(row, name)
