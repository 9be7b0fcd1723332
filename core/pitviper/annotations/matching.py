"""Find the image that each row of a table names. A row that could mean two images is given to neither."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from pitviper.annotations.columns import path_with_folder
from pitviper.annotations.table import Table, TableRow
from pitviper.printable import printable

_URL = re.compile(r"file:(//[^/]*(?=/))?|https?://[^/]*", re.I)
_ABSOLUTE = re.compile(r"/|~/|[a-zA-Z]:/")
_MAX_PATH = 4096
_NAMED_CANDIDATES = 3


class Unmatched(NamedTuple):
    line: int
    path: str
    reason: str


@dataclass(frozen=True)
class Matches:
    fields: dict[bytes, dict[str, list[str]]]
    """By image path. An empty list is a column that every row for the image left blank."""
    unmatched: list[Unmatched]


class _Found(NamedTuple):
    images: list[str]
    root: str | None = None
    """For a path from elsewhere, the part that is taken to be the folder."""


def match_rows(table: Table, folder: bytes, paths: Iterable[bytes]) -> Matches:
    """`paths` are relative to the folder. They are read once, and only those with a row's name are held."""
    images = _Images(table, folder, paths)
    joined = [(path := path_with_folder(row)) and images.find(path) for row in table.rows]
    # In an archive's table, "Folder" may as well be one of cardboard.
    has_folders = any(found and found.images for found in joined)
    found = [
        (has_folders and whole) or images.find(row.path)
        for row, whole in zip(table.rows, joined, strict=True)
    ]
    roots = _Roots(found, images.folder)
    matches = Matches({}, [])
    for row, candidates in zip(table.rows, found, strict=True):
        if reason := _objection(row, candidates.images, images) or roots.objection(candidates):
            matches.unmatched.append(Unmatched(row.line, row.path, printable(reason)))
            continue
        fields = matches.fields.setdefault(os.fsencode(candidates.images[0]), {})
        for name, values in row.fields.items():
            fields.setdefault(name, []).extend(values)
    for fields in matches.fields.values():
        fields.update(
            {name: list(dict.fromkeys(values)) for name, values in fields.items() if len(values) > 1}
        )
    return matches


class _Images:
    def __init__(self, table: Table, folder: bytes, paths: Iterable[bytes]) -> None:
        names = {_name(spelling) for row in table.rows for spelling in {row.path, _cleaned(row.path)}}
        self._exact = {
            path
            for path in map(os.fsdecode, paths)
            if (name := _name(path)) in names or name.rpartition(".")[0] in names
        }
        self.folder = os.path.join(os.fsdecode(os.path.abspath(folder)), "")
        self._beside_table = os.path.dirname(os.path.realpath(table.path))
        self.folder_name = _name(self.folder[:-1])

    def find(self, written: str) -> _Found:
        if written in self._exact:
            return _Found([written])
        path = _cleaned(written)
        if not written or len(path) > _MAX_PATH:
            return _Found([])
        if path.startswith(self.folder):
            return _Found(self._at(path.removeprefix(self.folder)), _folded(self.folder))
        from_table = posixpath.normpath(posixpath.join(self._beside_table, path))
        if images := self._at(path) or (
            from_table.startswith(self.folder) and self._at(from_table.removeprefix(self.folder))
        ):
            return _Found(images)
        is_absolute = _ABSOLUTE.match(path)
        for tail in _tails(path):
            root = _folded(path.removesuffix(tail))
            # In a relative path every part counts: `other/1.jpg` is not `1.jpg`.
            if (is_absolute or _name(root[:-1]) == self.folder_name) and (images := self._at(tail)):
                return _Found(images, root)
        return _Found(self.ending_in(path))

    def ending_in(self, path: str) -> list[str]:
        return self._by_tail.get(_folded(path), [])

    def _at(self, path: str) -> list[str]:
        return [path] if path in self._exact else self._by_folded.get(_folded(path), [])

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        images = defaultdict(list)
        for path in sorted(self._exact):
            images[_folded(path)].append(path)
        return images

    @cached_property
    def _by_tail(self) -> dict[str, list[str]]:
        images = defaultdict(list)
        for folded, paths in self._by_folded.items():
            for tail in _tails(folded):
                for spelling in {tail, posixpath.splitext(tail)[0]}:
                    images[spelling].extend(paths)
        return images


class _Roots:
    """A path from another machine matches by its end, which is safe only while the other rows agree."""

    def __init__(self, found: list[_Found], folder: str) -> None:
        self._folder, self._folder_name = _folded(folder), _name(folder[:-1])
        self._by_image: dict[str, set[str]] = defaultdict(set)
        for images, root in found:
            if root is not None and len(images) == 1:
                self._by_image[images[0]].add(root)
        self._all = {root for roots in self._by_image.values() for root in roots}

    def objection(self, found: _Found) -> str | None:
        (image,), root = found
        if root is None or root == self._folder:
            return None
        if self._folder in self._all:
            return "it lies outside the indexed folder, which other rows name in full"
        parents = (root[: slash.end()] for slash in re.finditer("/(?=.)", root))
        if parent := next((parent for parent in parents if parent in self._all), None):
            return f"no such image, since other rows take {parent} to be the folder"
        if len(self._by_image[image]) > 1 and _name(root[:-1]) != self._folder_name:
            return f"rows from several folders could be {image}; write the path from the indexed folder"
        return None


def _objection(row: TableRow, candidates: list[str], images: _Images) -> str | None:
    if not row.path:
        return "the row has no path"
    if len(candidates) > 1:
        return f"could be {_listed(candidates)}; write the path from the indexed folder"
    if not candidates:
        namesakes = images.ending_in(_name(_cleaned(row.path)))
        return "no such image" + (f"; did you mean {_listed(namesakes)}?" if namesakes else "")
    return None


def _listed(paths: list[str]) -> str:
    more = len(paths) - _NAMED_CANDIDATES
    return " or ".join(paths[:_NAMED_CANDIDATES] + ([f"{more:,} more"] if more > 0 else []))


def _cleaned(path: str) -> str:
    # Windows' "Copy as path" adds quotes.
    path = path.strip('"').replace("\\", "/")
    if url := _URL.match(path):
        path = unquote(path[url.end() :].partition("?")[0], errors="surrogateescape")
    return posixpath.normpath(path)


def _folded(path: str) -> str:
    return unicodedata.normalize("NFD", path).casefold().strip()


def _name(path: str) -> str:
    return _folded(path.rpartition("/")[2])


def _tails(path: str) -> Iterator[str]:
    """`a/b/c`, `b/c`, `c`."""
    while path:
        yield path
        path = path.partition("/")[2]
