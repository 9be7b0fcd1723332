"""The current generation of each collection, with all that queries derive from its manifest."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property

from pitviper.coordinator.placement import RowRange
from pitviper.coordinator.weighting import Weigher, weigher_for
from pitviper.index.manifest import read_manifest
from pitviper.index.rows import pack_mask
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.proto.v1.worker_pb2 import File, Unit

RECHECK_SECONDS = 1.0

Placement = Callable[[Sequence[int]], list[list[RowRange]]]


class Generation:
    def __init__(self, snapshot: Snapshot, placement: Placement) -> None:
        self.snapshot, self.manifest, self._placement = snapshot, snapshot.manifest, placement

    @cached_property
    def weighers(self) -> dict[str, Weigher]:
        return {
            name: weigher_for(group.kind, self.snapshot.counts(name), self.manifest.images)
            for name, group in self.manifest.searchable.groups.items()
            if group.kind.type != "words"
        }

    @cached_property
    def runs(self) -> list[list[Unit]]:
        runs = self._placement([segment.rows for segment in self.manifest.segments])
        return [[self._unit(rows) for rows in run] for run in runs]

    def _unit(self, rows: RowRange) -> Unit:
        segment = self.manifest.segments[rows.segment]
        return Unit(
            segment=rows.segment,
            catalog=File(**asdict(segment.catalog)),
            groups={name: File(**asdict(file)) for name, file in segment.groups.items()},
            first_row=rows.first,
            end_row=rows.end,
            excluded=pack_mask(self.snapshot.deleted(rows.segment)).tobytes() if segment.deleted else b"",
        )


class Generations:
    def __init__(self, store: Store, placement: Placement) -> None:
        self._store, self._placement = store, placement
        self._known: dict[str, tuple[Generation, float]] = {}

    def current(self, collection: str) -> Generation:
        """At most RECHECK_SECONDS behind the store. Racing threads only repeat each other's work."""
        now = time.monotonic()
        generation, checked = self._known.get(collection, (None, 0.0))
        if generation and now - checked < RECHECK_SECONDS:
            return generation
        manifest = read_manifest(self._store, collection)
        if not generation or generation.manifest != manifest:
            generation = Generation(Snapshot(self._store, collection, manifest), self._placement)
        self._known[collection] = generation, now
        return generation
