"""TREC's files, whose columns are split at white space. Within a name, that is percent-encoded."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, unquote

from pitviper.annotations.delimited import HEADER_LINES
from pitviper.errors import InvalidRequest

_UNSAFE = re.compile(r"[\s%\x00-\x1f\x7f-\x9f\ufeff\ud800-\udfff]|^#")
_ITERATION = re.compile(r"[Qq]?[0-9]+(\.[0-9]+)?")
_GRADE = re.compile(r"[+\-\N{MINUS SIGN}]?[0-9][0-9.,]*")
_COMMENT = re.compile(r"(?:^|\s)#(?:\s.*)?$|^(?:#|//|```).*")
_MAX_STEM = 60


def escaped(name: str) -> str:
    return _UNSAFE.sub(lambda found: quote(found[0], errors="surrogateescape"), name)


def unescaped(written: str) -> str:
    return unquote(written, errors="surrogateescape")


def is_qrels(text: str) -> bool:
    """A table with four columns and a number in the second looks the same, but for its header."""
    lines = [line for line in map(_content, text.split("\n", HEADER_LINES)[:HEADER_LINES]) if line]
    first = next((number for number, line in enumerate(lines) if _readings(line)), None)
    if first is None or any("," in reading[0] or ";" in reading[0] for reading in _readings(lines[first])):
        return first == 0
    header = lines[first - 1].lower().split() if first else []
    return len(header) != 4 or header[1].startswith(("iter", "q0", "0"))


def read_qrels(text: str) -> Iterator[tuple[int, str, str, str]]:
    """Each line's number, query, image and grade. A title or a header may come before the first."""
    has_begun = False
    for number, line in enumerate(map(_content, text.split("\n")), 1):
        readings = _readings(line)
        if len(readings) == 1:
            has_begun = True
            yield number, *readings[0]
        elif readings:
            raise InvalidRequest(f"line {number} can be read in two ways; write each space in a name as %20")
        elif line and (has_begun or {"0", "Q0"}.intersection(line.split()[1:2])):
            raise InvalidRequest(f"line {number} is not QUERY 0 IMAGE GRADE, as a line of qrels must be")


def _content(line: str) -> str:
    line = line.strip()
    return (
        line if "#" in line[1:] and len(_readings(line)) == 1 and line[0] != "#" else _COMMENT.sub("", line)
    )


def _readings(line: str) -> list[tuple[str, str, str]]:
    """People leave spaces in names, and then only the 0 tells where the query ends."""
    cells = line.split("\t") if line.count("\t") == 3 else line.split()
    cells = [cell.strip() for cell in cells]
    if len(cells) < 4 or not _GRADE.fullmatch(cells[-1]):
        return []
    if len(cells) == 4:
        return [(cells[0], cells[2], cells[3])] if _ITERATION.fullmatch(cells[1]) else []
    zeros = [n for n in range(1, len(cells) - 2) if cells[n] in ("0", "Q0")]
    return [(" ".join(cells[:n]), " ".join(cells[n + 1 : -1]), cells[-1]) for n in zeros[:2]]


class TrecFiles:
    """A run for each system, judge and round, and each judge's qrels. trec_eval finds our figures in them."""

    def __init__(self, folder: Path, systems: Sequence[str], judges: Sequence[str]) -> None:
        self._folder, self._systems, self._judges = folder, _stems(systems), _stems(judges)

    def add_grades(self, judge: str, query: str, grades: Mapping[str, int]) -> None:
        lines = [f"{escaped(query)} 0 {escaped(image)} {grade}\n" for image, grade in sorted(grades.items())]
        self._append(f"{self._judges[judge]}.qrels", lines)

    def add_ranking(self, system: str, judge: str, turn: int, query: str, ranking: Sequence[str]) -> None:
        tag, query = self._systems[system], escaped(query)
        # trec_eval sorts by score and breaks ties by name, which would undo the server's order.
        lines = [
            f"{query} Q0 {escaped(image)} {rank} {len(ranking) + 1 - rank} {tag}\n"
            for rank, image in enumerate(ranking, 1)
        ]
        self._append(f"{tag}.{self._judges[judge]}.round{turn}.run", lines)

    def _append(self, name: str, lines: list[str]) -> None:
        with (self._folder / name).open("a", encoding="utf-8") as file:
            file.writelines(lines)


@contextmanager
def trec_files(folder: Path, systems: Sequence[str], judges: Sequence[str]) -> Iterator[TrecFiles]:
    """They replace an earlier run's only once all are whole."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unfinished-", dir=folder) as unfinished:
        yield TrecFiles(Path(unfinished), systems, judges)
        for file in Path(unfinished).iterdir():
            file.replace(folder / file.name)


def _stems(labels: Sequence[str]) -> dict[str, str]:
    stems = [re.sub(r"\W+", "-", label).strip("-").lower()[:_MAX_STEM] for label in labels]
    are_distinct = all(stems) and len(set(stems)) == len(stems)
    return {label: stems[n] if are_distinct else f"{n + 1}-{stems[n]}" for n, label in enumerate(labels)}
