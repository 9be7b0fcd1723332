"""What a table's columns mean, in any format: one names the picture, and the others are its fields."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from pitviper.annotations.fields import THUMBNAIL_LOCATION
from pitviper.annotations.text import PICTURE_NAME, one_line

# Best first. They are compared by their letters alone, so "File Name" and "file_name" are both here.
_PATH_NAMES = (
    *("path", "filepath", "imagepath", "imgpath", "photopath", "relativepath", "relpath", "fullpath"),
    *(
        "pathname",
        "sourcefile",
        "file",
        "filename",
        "imagefile",
        "imagefilename",
        "imagename",
        "imagelocation",
    ),
    *("image", "img", "photo", "picture"),
)

# Beside a column of bare file names, these hold the rest of the path.
_FOLDER_NAMES = (
    "folder",
    "directory",
    "dir",
    "subfolder",
    "folderpath",
    "foldername",
    "path",
    "filepath",
    "relativepath",
)


class Headings(NamedTuple):
    """Of one kind of table."""

    path_names: tuple[str, ...]
    """What else its path column may be called, by letters alone."""
    example: tuple[str, ...]
    """A header for messages to suggest."""


ANNOTATION_HEADINGS = Headings((), ("path", "caption"))


@dataclass(frozen=True, slots=True)
class TableRow:
    line: int
    path: str
    fields: dict[str, list[str]]
    """A blank cell is an empty list, which clears what is stored under that name."""


@lru_cache(maxsize=4096)
def column_name(heading: str) -> str:
    name = one_line(heading).lower()
    return THUMBNAIL_LOCATION if re.sub("[ _]", "-", name) == THUMBNAIL_LOCATION else name


def path_column(names: Sequence[str], sample: Sequence[str], headings: Headings) -> int | None:
    """Of several, one whose cell in the sample row names a picture: "Path" may hold only the folder."""
    ranks = [
        (not names_picture(sample, column), rank, column)
        for column, name in enumerate(names)
        if (rank := _path_rank(name, headings.path_names)) is not None
    ]
    return min(ranks)[2] if ranks else None


def names_picture(cells: Sequence[str], column: int) -> bool:
    return column < len(cells) and PICTURE_NAME.search(cells[column]) is not None


def table_row(line: int, path: str, cells: Iterable[tuple[str, Iterable[str]]]) -> TableRow:
    """Columns of one name add up."""
    fields: dict[str, list[str]] = {}
    for name, values in cells:
        fields.setdefault(name, []).extend(
            filter(None, values if name == THUMBNAIL_LOCATION else map(one_line, values))
        )
    return TableRow(line, path.strip(), fields)


def path_with_folder(row: TableRow) -> str | None:
    """If it has a bare file name, and a column that may hold the rest."""
    folder = next((values for name, values in row.fields.items() if _is_folder_name(name)), [])
    return f"{folder[0]}/{row.path}" if folder and row.path and not re.search(r"[/\\]", row.path) else None


@lru_cache(maxsize=4096)
def _is_folder_name(name: str) -> bool:
    return letters(name) in _FOLDER_NAMES


@lru_cache(maxsize=4096)
def _path_rank(name: str, others: tuple[str, ...]) -> int | None:
    known = _PATH_NAMES + others
    return known.index(letters(name)) if letters(name) in known else None


def letters(name: str) -> str:
    return re.sub(r"[\W_]|\(.*\)", "", name[:100])
