"""Compare a folder with its collection. The list of files to read waits on disk, however long it is."""

import marshal
from collections.abc import Iterator
from itertools import islice
from typing import IO

import numpy as np

from pitviper.index.catalog import SourceFile
from pitviper.index.scan import Scan
from pitviper.index.snapshot import Place, Snapshot

_BATCH = 1024


class Changes:
    def __init__(self, scan: Scan, base: Snapshot | None, spool: IO[bytes]) -> None:
        self.unchanged = 0
        self.to_read = 0
        self.missing: list[Place] = []
        """Indexed images whose files are gone."""
        self._spool, self._batches = spool, 0
        seen = [base.deleted(number) for number in range(len(base.catalogs))] if base else []
        sources = iter(scan)
        while batch := list(islice(sources, _BATCH)):
            places = base.locate([source.path for source in batch]) if base else [None] * len(batch)
            differing = []
            for source, place in zip(batch, places, strict=True):
                if place:
                    seen[place.segment][place.row] = True
                if not (base and place and base.catalogs[place.segment].source(place.row) == source):
                    differing.append(tuple(source))
            self.unchanged += len(batch) - len(differing)
            self.to_read += len(differing)
            marshal.dump(differing, spool)
            self._batches += 1
        if base:
            unseen = (
                Place(number, int(row)) for number, rows in enumerate(seen) for row in np.flatnonzero(~rows)
            )
            self.missing = [place for place in unseen if not scan.could_not_see(base.path(place))]

    def sources(self) -> Iterator[SourceFile]:
        """The files that are new, or whose size or time has changed."""
        self._spool.seek(0)
        for _ in range(self._batches):
            yield from map(SourceFile._make, marshal.load(self._spool))
