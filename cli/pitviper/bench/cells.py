"""The columns and cells that tables of judgments and of queries share. What is stated twice is refused."""

from collections.abc import Iterable, Sequence

from pitviper.annotations.columns import TableRow, letters, path_with_folder
from pitviper.errors import InvalidRequest

QUERY_COLUMNS = ("query", "queryid", "qid", "topic", "topicid", "queryimage", "querypath", "queryfile")
GRADE_COLUMNS = (
    "relevance",
    "relevant",
    "isrelevant",
    "rel",
    "grade",
    "rating",
    "score",
    "judgment",
    "judgement",
)

Spellings = tuple[str, ...]
"""The ways to read one name, likeliest first."""


def column(names: Iterable[str], known: Sequence[str]) -> str | None:
    found = [name for name in names if letters(name) in known]
    if len(found) > 1:
        raise InvalidRequest(f"the columns {found[0]!r} and {found[1]!r} mean the same; rename one")
    return found[0] if found else None


def cell(row: TableRow, name: str | None) -> str:
    first, *others = dict.fromkeys(row.fields.get(name or "") or [""])
    if others:
        raise InvalidRequest(f"line {row.line} has several values for {name!r}")
    return first


def spellings_of(row: TableRow) -> Spellings:
    return (whole, row.path) if (whole := path_with_folder(row)) else (row.path,)
