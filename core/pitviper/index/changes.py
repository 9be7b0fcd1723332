"""Compare a folder with its collection. The list of files to read waits on disk, however long it is."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from pitviper.index.catalog import SourceFile
from pitviper.index.scan import Scan
from pitviper.index.snapshot import Place, Snapshot
from pitviper.index.spool import Spool

_BATCH = 1024


class Changes:
    def __init__(self, scan: Scan, base: Snapshot | None, spool: Spool[tuple[bytes, int, int]]) -> None:
        self.unchanged = 0
        self.missing: list[Place] = []
        """Indexed images whose files are gone."""
        self._spool = spool
        seen = [base.deleted(number) for number in range(len(base.catalogs))] if base else []
        sources = iter(scan)
        while batch := list(islice(sources, _BATCH)):
            places = base.locate([source.path for source in batch]) if base else [None] * len(batch)
            for source, place in zip(batch, places, strict=True):
                if place:
                    seen[place.segment][place.row] = True
                if base and place and base.catalogs[place.segment].source(place.row) == source:
                    self.unchanged += 1
                else:
                    spool.append(source[:])
        self.to_read = len(spool)
        if base:
            unseen = (
                Place(number, int(row)) for number, rows in enumerate(seen) for row in np.flatnonzero(~rows)
            )
            self.missing = [place for place in unseen if not scan.could_not_see(base.path(place))]

    def sources(self) -> Iterator[SourceFile]:
        """The files that are new, or whose size or time has changed."""
        return map(SourceFile._make, self._spool)
