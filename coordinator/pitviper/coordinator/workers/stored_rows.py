"""The rows of indexed images: of examples, and of results that are explained."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence

from cachetools import LRUCache

from pitviper.coordinator.workers.dispatch import Task, Work
from pitviper.coordinator.workers.division import Piece
from pitviper.coordinator.workers.fanout import Fanout
from pitviper.index.arrays import Arrays
from pitviper.index.group_file import read_row
from pitviper.index.snapshot import Place, Snapshot
from pitviper.proto.files import wire_file
from pitviper.proto.v1.worker_pb2 import ReadRowsRequest, RowName

Image = tuple[Snapshot, Place]
Rows = dict[str, bytes]
"""By group."""

RowReader = Callable[[Sequence[Image]], list[Rows]]

_KEPT_BYTES = 32 << 20


def read_mapped(images: Sequence[Image]) -> list[Rows]:
    """For a coordinator on the workers' own machine, which has their files in memory already."""
    # Opening a file costs more than reading a row.
    opened = {home: _files_of(*home) for home in {(snapshot, place.segment) for snapshot, place in images}}
    return [
        {name: read_row(file, row) for name, file in opened[snapshot, segment].items()}
        for snapshot, (segment, row) in images
    ]


def _files_of(snapshot: Snapshot, segment: int) -> dict[str, Arrays]:
    files, read = snapshot.manifest.segments[segment].groups, snapshot.store.read_arrays
    return {name: read(snapshot.collection, files[name]) for name in snapshot.manifest.searchable.groups}


class RowsFromWorkers:
    """Elsewhere it would have to fetch every shard. Clients resend their marks, so recent rows are kept."""

    def __init__(self, fanout: Fanout) -> None:
        self._fanout, self._lock = fanout, threading.Lock()
        self._recent: LRUCache[tuple[str, int], bytes] = LRUCache(_KEPT_BYTES, lambda row: len(row) + 200)

    def __call__(self, images: Sequence[Image]) -> list[Rows]:
        found: list[Rows] = [{} for _ in images]
        missing: dict[str, list[tuple[Rows, str, str, RowName]]] = defaultdict(list)
        with self._lock:
            for rows, (snapshot, place) in zip(found, images, strict=True):
                segment = snapshot.manifest.segments[place.segment]
                for name in snapshot.manifest.searchable.groups:
                    if (row := self._recent.get((segment.groups[name].name, place.row))) is not None:
                        rows[name] = row
                        continue
                    wanted = RowName(file=wire_file(segment.groups[name]), row=place.row)
                    shard = self._fanout.cluster.key_of(segment.catalog.name, name)
                    missing[snapshot.collection].append((rows, name, shard, wanted))
        for collection, wants in missing.items():
            self._fetch(collection, wants)
        return found

    def _fetch(self, collection: str, wants: Sequence[tuple[Rows, str, str, RowName]]) -> None:
        def request_for(pieces: Sequence[Piece]) -> ReadRowsRequest:
            return ReadRowsRequest(collection=collection, rows=[wants[piece.part][-1] for piece in pieces])

        tasks = [Task(shard, 0, 1, cost=0, is_divisible=False) for _, _, shard, _ in wants]
        for pieces, reply in self._fanout.run(Work(collection, tasks, "ReadRows", request_for)):
            with self._lock:
                for piece, row in zip(pieces, reply.rows, strict=True):
                    rows, name, _, wanted = wants[piece.part]
                    rows[name] = self._recent[wanted.file.name, wanted.row] = row
