"""Keep a JPEG of screen size in the store for each of a folder's pictures, for gateways that cannot read it.

A preview goes by its picture's checksum, so it outlives a move, and a run that is cut short resumes.
"""

from contextlib import closing

import numpy as np

from pitviper.index.catalog import SourceFile
from pitviper.index.manifest import Manifest
from pitviper.index.snapshot import Snapshot
from pitviper.indexing.extraction import ExtractionPool, Task, Unextracted
from pitviper.indexing.scan import Failure
from pitviper.indexing.update import Progress


class Previewer:
    def __init__(self, processes: int) -> None:
        self._processes = processes
        self._done: tuple[Manifest, list[Failure]] | None = None

    def run(self, snapshot: Snapshot, progress: Progress) -> list[Failure]:
        """A watcher's scan that changed nothing lists no previews."""
        if not self._done or self._done[0] != snapshot.manifest:
            self._done = snapshot.manifest, self._update(snapshot, progress)
        return self._done[1]

    def _update(self, snapshot: Snapshot, progress: Progress) -> list[Failure]:
        store, collection, manifest = snapshot.store, snapshot.collection, snapshot.manifest
        held, wanted = store.previews(collection), dict[str, SourceFile]()
        numbers = np.flatnonzero(~snapshot.are_uploads() & manifest.origin.keeps_previews)
        for segment, row in snapshot.live_places(snapshot.in_stored_order(numbers)):
            catalog = snapshot.catalogs[segment]
            wanted[catalog.content_hash(row).hex()] = catalog.source(row)
        store.delete_previews(collection, held - wanted.keys())
        missing, failed = [source for checksum, source in wanted.items() if checksum not in held], []
        tasks = ((source.path, Task(source.path, source.size, is_for_preview=True)) for source in missing)
        with closing(ExtractionPool[bytes](manifest.folder, (), self._processes)) as pool:
            for done, (path, outcome) in enumerate(pool.extract(tasks), 1):
                if isinstance(outcome, Unextracted):
                    failed.append(Failure(path, f"it has no preview: {outcome.reason}"))
                else:
                    store.write_preview(collection, outcome.content_hash.hex(), outcome.thumbnail)
                progress(done, len(missing))
        return failed
