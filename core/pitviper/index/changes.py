"""Compare a folder with its collection. The lists of files wait on disk, however long they are."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np

from pitviper.index.catalog import SourceFile
from pitviper.index.extraction import content_hash
from pitviper.index.scan import Scan
from pitviper.index.snapshot import Place, Snapshot
from pitviper.index.spool import Spool
from pitviper.index.store import Store

_BATCH = 1024


class Changes:
    def __init__(self, store: Store, scan: Scan, base: Snapshot | None) -> None:
        self.unchanged = self.moved = 0
        self.gone: list[bytes] = []
        """Indexed images whose content is no longer anywhere in the folder."""
        self._scan = scan
        self._new, self._known = Spool[tuple[Any, ...]](store), Spool[tuple[Any, ...]](store)
        if base:
            with closing(Spool[tuple[Any, ...]](store)) as differing:
                self._match_by_content(base, differing, self._match_by_path(base, differing))
        else:
            for source in scan:
                self._new.append(tuple(source))

    def __len__(self) -> int:
        return len(self._new) + len(self._known)

    def new(self) -> Iterator[SourceFile]:
        """The files whose features must be extracted."""
        return map(SourceFile._make, self._new)

    def known(self) -> Iterator[tuple[SourceFile, Place]]:
        """The files that were only moved or touched, and where their features are."""
        return ((SourceFile(*source), Place(*place)) for source, place in self._known)

    def close(self) -> None:
        self._new.close()
        self._known.close()

    def _match_by_path(self, base: Snapshot, differing: Spool[tuple[Any, ...]]) -> Iterator[Place]:
        """Lists the files whose size or time is not as indexed. Returns the images that have no file."""
        seen = [base.deleted(segment) for segment in range(len(base.catalogs))]
        sources = iter(self._scan)
        while batch := list(islice(sources, _BATCH)):
            for source, place in zip(batch, base.locate([source.path for source in batch]), strict=True):
                if place:
                    seen[place.segment][place.row] = True
                if place and base.catalogs[place.segment].source(place.row) == source:
                    self.unchanged += 1
                else:
                    differing.append((tuple(source), place and tuple(place)))
        unseen = (
            Place(segment, int(row)) for segment, rows in enumerate(seen) for row in np.flatnonzero(~rows)
        )
        return (place for place in unseen if not self._scan.could_not_see(base.path(place)))

    def _match_by_content(
        self, base: Snapshot, differing: Spool[tuple[Any, ...]], missing: Iterator[Place]
    ) -> None:
        by_content, sizes = defaultdict(list), set()
        for place in missing:
            entry = base.entry(place)
            by_content[entry.content_hash].append(place)
            sizes.add(entry.source.size)
        for source, own_place in differing:
            path, size, _ = source
            own = base.entry(Place(*own_place)) if own_place else None
            # Only a file of the right size is read to find out.
            digest = self._hash(path) if size in sizes or (own and own.source.size == size) else b""
            if own and own.content_hash == digest:
                self.unchanged += 1
                self._known.append((source, own_place))
            elif by_content.get(digest):
                self.moved += 1
                self._known.append((source, tuple(by_content[digest].pop())))
            else:
                self._new.append(source)
        self.gone = [base.path(place) for places in by_content.values() for place in places]

    def _hash(self, path: bytes) -> bytes:
        try:
            with open(os.path.join(self._scan.folder, path), "rb") as file:
                return content_hash(file)
        except OSError:
            return b""  # Extraction meets the same error, and reports it.
