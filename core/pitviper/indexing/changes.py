"""Compare a folder with its collection. The lists of files wait on disk, however long they are."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pitviper.index.catalog import SourceFile
from pitviper.index.snapshot import ABSENT, Snapshot
from pitviper.index.spool import Spool
from pitviper.index.store import Store
from pitviper.indexing.extraction import content_hash
from pitviper.indexing.scan import FileState, Listing, Scan, folders_of
from pitviper.indexing.surroundings import Surroundings

MANY_IMAGES = 20
_NAMES_COMPARED = 2
PAGES, MOUNTS = "pages", "mounts"

_DROPPED_OUT = (
    "it is empty or gone, as if a drive had dropped out, so its {:,} images stay: reconnect the drive, or "
    "pass --allow-mass-removal"
)
_TAKEN = "an uploaded picture has this path: rename the file, or remove the upload"


class Job(NamedTuple):
    """A file to be written to the collection. Images are known by their numbers in the base."""

    source: SourceFile
    sidecars: list[FileState]
    own: int = ABSENT
    """The image that has its path."""
    twin: int = ABSENT
    """The image that has its content, and so its features."""


class Changes:
    def __init__(self, store: Store, scan: Scan, base: Snapshot | None, *, trust_empty_folders: bool) -> None:
        self._scan, self._base = scan, base
        self.uploaded = base.are_uploads() if base else np.zeros(0, np.bool_)
        """For each image, whether its file lies in the store, so that the folder says nothing of it."""
        self.unchanged = self.uploaded.copy()
        """Whether its file and surroundings are as they were."""
        self.missing = ~self.unchanged
        """Whether it has no file."""
        self.moved = np.zeros_like(self.unchanged)
        """Whether its content has turned up at another path."""
        self.displaced = np.zeros_like(self.unchanged)
        """Whether its path now has other content."""
        with ExitStack() as spools:
            self._listings = spools.enter_context(closing(Spool[tuple[Any, ...]](store, batch=1)))
            self._jobs = spools.enter_context(closing(Spool[tuple[Any, ...]](store)))
            for listing in scan:
                self._listings.append(tuple(listing))
            self.surroundings = Surroundings(scan, base.document(PAGES) if base else {})
            with closing(Spool[tuple[Any, ...]](store)) as differing:
                for listing in map(Listing._make, self._listings):
                    self._match_by_path(listing, differing)
                for number, source, _ in self._indexed(self.missing if scan.unreadable else []):
                    self.missing[number] = not scan.could_not_see(source.path)
                self._match_by_content(differing)
            self.mounts = dict.fromkeys(map(os.fsdecode, sorted(scan.mount_points())))
            """The subfolders that are, or were, other drives."""
            if base and not trust_empty_folders:
                self._keep_images_of_lost_drives(base.document(MOUNTS))
            self.close = spools.pop_all().close

    def __len__(self) -> int:
        return len(self._jobs)

    @property
    def gone(self) -> NDArray[np.bool_]:
        return self.missing & ~self.moved

    def paths(self) -> Iterator[bytes]:
        """Of all the pictures in the folder, and of the uploads."""
        yield from (path for paths, *_ in self._listings for path in paths)
        uploads = (source.path for _, source, _ in self._indexed(self.uploaded))
        yield from (path for path in uploads if path not in self._scan.unreadable)

    def jobs(self) -> Iterator[Job]:
        """The files that are new, or not as they were indexed."""
        return (Job(SourceFile(*source), *rest) for source, *rest in self._jobs)

    def _match_by_path(self, listing: Listing, differing: Spool[tuple[Any, ...]]) -> None:
        paths, sizes, times, sidecars = listing
        states = sizes, times, self.surroundings.hashes(paths, sidecars)
        numbers, same = np.full(len(paths), ABSENT), np.zeros(len(paths), np.bool_)
        if self._base:
            numbers = self._base.numbers(paths)
            same = numbers != ABSENT
            self.missing[numbers[same]] = False
            for name, values in zip(SourceFile._fields[1:], states, strict=True):
                same &= self._base.column(name, numbers) == np.array(values, np.int64)
            self.unchanged[numbers[same]] = True
            indexed = np.flatnonzero(numbers != ABSENT)
            for at in indexed[self.uploaded[numbers[indexed]]].tolist():
                self._scan.unreadable[paths[at]], same[at] = _TAKEN, True
        for at in np.flatnonzero(~same).tolist():
            source = paths[at], *(values[at] for values in states)
            differing.append((source, sidecars.get(paths[at], []), numbers.item(at)))

    def _match_by_content(self, differing: Spool[tuple[Any, ...]]) -> None:
        replaced = np.zeros_like(self.missing)
        for source, _, own in differing:
            if own != ABSENT:
                replaced[own] = self._state(own)[0][:3] != source[:3]
        # A file that another has replaced may have moved too, as when a series is renumbered.
        by_content, sizes = defaultdict[tuple[bytes, bytes], list[int]](list), set()
        for number, indexed, digest in (*self._indexed(replaced), *self._indexed(self.missing)):
            for ending in _endings(indexed.path):
                by_content[digest, ending].append(number)
            sizes.add(indexed.size)
        for source, sidecars, own in differing:
            twin = own
            if own == ABSENT or replaced[own]:
                # Only a file of the right size is read to find out.
                digest = self._hash(source[0]) if source[1] in sizes else b""
                if own == ABSENT or digest != self._state(own)[1]:
                    twin = self._unmoved_among(
                        by_content.get((digest, end), []) for end in _endings(source[0])
                    )
                if twin not in (own, ABSENT):
                    self.moved[twin] = True
            if own not in (twin, ABSENT):
                self.displaced[own] = True
            self._jobs.append((source, sidecars, own, twin))

    def _unmoved_among(self, candidates: Iterable[list[int]]) -> int:
        for numbers in candidates:
            while numbers:
                if not self.moved[number := numbers.pop()]:
                    return number
        return ABSENT

    def _keep_images_of_lost_drives(self, known_mounts: Iterable[str]) -> None:
        lost = {os.fsencode(folder) for folder in known_mounts if folder not in self.mounts}
        suspects, emptied = lost | self._scan.empty_folders, defaultdict(list)
        for number, source, _ in self._indexed(self.gone):
            for folder in suspects.intersection(folders_of(source.path)):
                emptied[folder].append(number)
        for folder, numbers in emptied.items():
            if folder in lost:
                self.mounts[os.fsdecode(folder)] = None
            if folder in lost or len(numbers) > MANY_IMAGES:
                self.missing[numbers] = False
                self._scan.unreadable[folder] = _DROPPED_OUT.format(len(numbers))

    def _indexed(self, chosen: ArrayLike) -> Iterator[tuple[int, SourceFile, bytes]]:
        return ((number, *self._state(number)) for number in np.flatnonzero(chosen).tolist())

    def _state(self, number: int) -> tuple[SourceFile, bytes]:
        assert self._base
        segment, row = self._base.place(number)
        catalog = self._base.catalogs[segment]
        return catalog.source(row), catalog.content_hash(row)

    def _hash(self, path: bytes) -> bytes:
        try:
            with open(os.path.join(self._scan.folder, path), "rb") as file:
                return content_hash(file)
        except OSError:
            return b""  # Extraction meets the same error, and reports it.


def _endings(path: bytes) -> list[bytes]:
    """Longest first, down to none. Of identical files, the one that moved is the one that ends alike."""
    names = path.split(b"/")[-_NAMES_COMPARED:]
    return [b"/".join(names[start:]) for start in range(len(names) + 1)]
