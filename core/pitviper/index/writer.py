"""Commit changes to a collection, as its next manifest.

A change names images by path, never by row, so the loser of a race applies the same change to
the winner's manifest. A failure at any point leaves the last commit standing.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import quote

from pitviper.errors import CommitConflict, StoreError
from pitviper.index.counts import TermCounts, counts_to_arrays
from pitviper.index.group_file import count_terms
from pitviper.index.manifest import FeatureSet, Manifest, Segment, publish_manifest
from pitviper.index.rows import pack_mask
from pitviper.index.segment import NewSegment
from pitviper.index.snapshot import Place, Snapshot
from pitviper.index.store import Store


class Writer:
    def __init__(self, store: Store, collection: str, folder: bytes, feature_set: FeatureSet) -> None:
        self.store, self.collection, self.folder, self.feature_set = store, collection, folder, feature_set

    def latest(self) -> Snapshot | None:
        """The collection as it stands, which must hold the features that this writer extracts."""
        if not self.store.latest_generation(self.collection):
            return None
        snapshot = Snapshot(self.store, self.collection)
        if snapshot.manifest.feature_set.groups != self.feature_set.groups:
            raise StoreError(
                f"collection {self.collection!r} holds {snapshot.manifest.feature_set}, not "
                f"{self.feature_set}: index under another --name"
            )
        return snapshot

    def commit(self, added: NewSegment | None = None, removed: Sequence[bytes] = ()) -> Manifest:
        """An added image replaces the one that has its path."""
        while True:
            manifest = self._next_manifest(self.latest(), added, removed)
            with suppress(CommitConflict):
                publish_manifest(self.store, self.collection, manifest)
                return manifest

    def _next_manifest(
        self, base: Snapshot | None, added: NewSegment | None, removed: Sequence[bytes]
    ) -> Manifest:
        segments: list[Segment] = []
        counts = {name: base.counts(name) if base else TermCounts() for name in self.feature_set.groups}
        images = 0
        if base:
            doomed = set(filter(None, base.locate([*removed, *(added.paths if added else ())])))
            segments = self._delete(base, doomed, counts)
            images = base.manifest.images - len(doomed)
        if added:
            segments.append(added.segment)
            counts = {name: counts[name] + added.counts[name] for name in counts}
            images += added.segment.rows
        return Manifest(
            generation=base.manifest.generation + 1 if base else 1,
            quoted_folder=quote(self.folder),
            feature_set=self.feature_set,
            segments=tuple(segments),
            images=images,
            counts=self.store.write_arrays(self.collection, "counts", counts_to_arrays(counts)),
        )

    def _delete(self, base: Snapshot, doomed: set[Place], counts: dict[str, TermCounts]) -> list[Segment]:
        """The segments that are left. Takes the deleted images' terms out of `counts`."""
        by_segment = defaultdict(list)
        for place in doomed:
            by_segment[place.segment].append(place)
        segments = dict(enumerate(base.manifest.segments))
        for number, places in by_segment.items():
            for name, group in self.feature_set.groups.items():
                counts[name] -= count_terms(group.kind, [base.row(name, place) for place in places])
            deleted = base.deleted(number)
            deleted[[place.row for place in places]] = True
            if deleted.all():
                del segments[number]
            else:
                mask = self.store.write_arrays(self.collection, "deleted", {"bits": pack_mask(deleted)})
                segments[number] = segments[number].model_copy(update={"deleted": mask})
        return list(segments.values())
