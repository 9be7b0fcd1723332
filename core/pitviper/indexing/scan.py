"""Walk a folder for pictures, their sidecars and web pages. No folder is visited twice."""

import os
import stat
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from pitviper.features.formats import media_type

# File servers and desktops keep previews and deleted files in these, and in hidden folders.
_HOUSEKEEPING = {b"@eaDir", b"@Recycle", b"#recycle", b"#snapshot", b"$RECYCLE.BIN", b"__MACOSX"}
_PAGES = {b"html", b"htm", b"xhtml", b"shtml"}
# Dates such as Windows' 1601 do not fit in 64 bits.
_TIME_BITS = 2**63 - 1
_LISTED_AT_ONCE = 4096

LINK_OUT = "a link out of the folder"

FileState = tuple[bytes, int, int]
"""Path, size and time."""


class Failure(NamedTuple):
    path: bytes
    reason: str


class Listing(NamedTuple):
    """Some of the pictures, in columns."""

    paths: list[bytes]
    sizes: list[int]
    modified_ns: list[int]
    sidecars: dict[bytes, list[FileState]]


def is_ignored(name: bytes) -> bool:
    return name.startswith(b".") or name in _HOUSEKEEPING


@dataclass
class Scan:
    folder: bytes
    follows_links: bool = False
    store: Path | None = None
    """It is passed over, should it lie in the folder."""
    pages: list[FileState] = field(default_factory=list)
    skipped: defaultdict[str, list[bytes]] = field(default_factory=lambda: defaultdict(list))
    """Links, and files that are not pictures, by kind."""
    unreadable: dict[bytes, str] = field(default_factory=dict)
    """The reason for each path. A folder's ends in a slash."""
    empty_folders: set[bytes] = field(default_factory=set)
    devices: dict[bytes, int] = field(default_factory=dict)
    """Of each folder that was visited."""

    def __iter__(self) -> Iterator[Listing]:
        self._listing = Listing([], [], [], {})
        self._visited: set[tuple[int, int]] = set()
        self._pending = [b""]
        self._linked_folders: deque[bytes] = deque()
        self._linked_files: list[tuple[bytes, list[FileState]]] = []
        if self.store and os.path.exists(self.store) and not os.path.samefile(self.store, self.folder):
            self._is_new(os.stat(self.store))
        # Links come last and in order, so a file keeps its own name, or else always the same other one.
        while self._pending or self._linked_folders:
            prefix = self._pending.pop() if self._pending else self._linked_folders.popleft()
            with self._noting_failure(prefix or b"./"):
                self._visit_folder(prefix)
            if len(self._listing.paths) >= _LISTED_AT_ONCE:
                yield self._listing
                self._listing = Listing([], [], [], {})
        for path, sidecars in sorted(self._linked_files):
            with self._noting_failure(path):
                self._visit_linked_file(path, sidecars)
        yield self._listing

    def mount_points(self) -> set[bytes]:
        parents = ((folder, folder[: folder.rfind(b"/", 0, -1) + 1]) for folder in self.devices if folder)
        return {folder for folder, parent in parents if self.devices[folder] != self.devices[parent]}

    def could_not_see(self, path: bytes) -> bool:
        """Whether this path's absence from the scan proves nothing."""
        # A link that leads nowhere may have stood for a folder.
        places = (b"./", path, *(name for folder in folders_of(path) for name in (folder, folder[:-1])))
        return any(place in self.unreadable for place in places)

    def _visit_folder(self, prefix: bytes) -> None:
        # Through a descriptor, the system need not walk the whole path again for each file.
        descriptor = os.open(os.path.join(self.folder, prefix), os.O_RDONLY | os.O_DIRECTORY)
        try:
            if self._is_new(status := os.fstat(descriptor)):
                self.devices[prefix] = status.st_dev
                with os.scandir(descriptor) as entries:
                    self._visit_entries(prefix, entries)
        finally:
            os.close(descriptor)

    def _visit_entries(self, prefix: bytes, entries: Iterator[os.DirEntry[str]]) -> None:
        paths, sizes, times, _ = self._listing
        first, name = len(paths), None
        subfolders, links = [], []
        sidecars: dict[bytes, list[FileState]] = defaultdict(list)
        for entry in entries:
            name = os.fsencode(entry.name)
            if is_ignored(name):
                continue
            path = prefix + name
            try:
                if entry.is_file(follow_symlinks=False) and media_type(name):
                    status = entry.stat()
                    paths.append(path)
                    sizes.append(status.st_size)
                    times.append(status.st_mtime_ns & _TIME_BITS)
                elif entry.is_dir(follow_symlinks=False):
                    subfolders.append(path + b"/")
                elif entry.is_symlink() and not (self.follows_links and _is_annotation(name)):
                    links.append(path)
                elif entry.is_file() and _is_annotation(name):
                    state = _state(path, entry.stat())
                    (sidecars[path[:-4].lower()] if _extension(name) == b"xmp" else self.pages).append(state)
                else:
                    self._skip(path)
            except FileNotFoundError:
                continue  # It was deleted just now.
            except OSError as error:
                self.unreadable[path] = str(error.strerror)
        if name is None:
            self.empty_folders.add(prefix)
        self._pending += sorted(subfolders, reverse=True)
        for path in sorted(links):
            self._visit_link(path, _sidecars_of(path, sidecars))
        for path in paths[first:] if sidecars else ():
            if own := _sidecars_of(path, sidecars):
                self._listing.sidecars[path] = own

    def _visit_link(self, path: bytes, sidecars: list[FileState]) -> None:
        link = os.path.join(self.folder, path)
        if not self.follows_links:
            # One that stays inside repeats a file, and one that leads out would publish another's.
            is_inside = os.path.join(os.path.realpath(link), b"").startswith(os.path.join(self.folder, b""))
            self.skipped["a link within the folder" if is_inside else LINK_OUT].append(path)
            return
        try:
            mode = os.stat(link).st_mode
        except OSError as error:
            self.unreadable[path] = f"the link leads nowhere: {error.strerror}"
            return
        if stat.S_ISDIR(mode):
            self._linked_folders.append(path + b"/")
        elif stat.S_ISREG(mode) and media_type(path):
            self._linked_files.append((path, sidecars))
        else:
            self._skip(path)

    def _visit_linked_file(self, path: bytes, sidecars: list[FileState]) -> None:
        target = os.path.realpath(os.path.join(self.folder, path))
        (folder, name), status = os.path.split(target), os.stat(target)
        is_listed = _identity(os.stat(folder)) in self._visited and media_type(name) and not is_ignored(name)
        if not is_listed and self._is_new(status):
            paths, sizes, times, all_sidecars = self._listing
            paths.append(path)
            sizes.append(status.st_size)
            times.append(status.st_mtime_ns & _TIME_BITS)
            all_sidecars.update({path: sidecars} if sidecars else {})

    def _skip(self, path: bytes) -> None:
        kind = os.path.splitext(path)[1].lower().decode(errors="replace")
        self.skipped[kind or "no extension"].append(path)

    def _is_new(self, status: os.stat_result) -> bool:
        known = len(self._visited)
        self._visited.add(_identity(status))
        return len(self._visited) > known

    @contextmanager
    def _noting_failure(self, path: bytes) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.unreadable[path] = str(error.strerror)


def folders_of(path: bytes) -> Iterator[bytes]:
    """Outermost first, each ending in a slash."""
    return accumulate(name + b"/" for name in path.split(b"/")[:-1])


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _state(path: bytes, status: os.stat_result) -> FileState:
    return path, status.st_size, status.st_mtime_ns & _TIME_BITS


def _extension(name: bytes) -> bytes:
    return os.path.splitext(name)[1][1:].lower()


def _is_annotation(name: bytes) -> bool:
    return _extension(name) in _PAGES or _extension(name) == b"xmp"


def _sidecars_of(path: bytes, by_stem: dict[bytes, list[FileState]]) -> list[FileState]:
    """Adobe's programs write `photo.xmp`, and darktable and digiKam `photo.jpg.xmp`."""
    found: list[FileState] = []
    for stem in (path.rpartition(b".")[0], path):
        alike = sorted(by_stem.get(stem.lower(), ()))
        found += [state for state in alike if state[0][:-4] == stem] or alike
    return found
