"""Commit changes to a collection, as its next manifest.

A change names images by path, never by row, so the loser of a race applies the same change to the
winner's manifest. If the winner changed one of those images, the change is Outdated instead, so no
commit undoes another unseen. A failure at any point leaves the last commit standing.
"""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pitviper.errors import CommitConflict, NotFound, Outdated, StoreError, Unavailable
from pitviper.index.arrays import NewArrays, encode_arrays
from pitviper.index.catalog import image_ids
from pitviper.index.counts import TermCounts, counts_to_arrays
from pitviper.index.group_file import count_terms
from pitviper.index.manifest import FeatureSet, Manifest, Origin, Segment, publish_manifest, read_manifest
from pitviper.index.medium import Chunks
from pitviper.index.rows import pack_mask
from pitviper.index.segment import Addition, NewSegment, Written
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store, StoredFile

_NO_FEATURES = FeatureSet(names=(), groups={})


@dataclass(frozen=True)
class Change:
    added: Addition | None = None
    """An added image replaces the one that has its path."""
    removed: Sequence[bytes] = ()
    origin: Origin | None = None
    """A change that makes a collection needs one."""
    dropped_features: Collection[str] = ()
    documents: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    is_merge: bool = False
    """Whether the added images are all in the collection already, as they are."""

    @property
    def paths(self) -> list[bytes]:
        return [*self.removed, *(self.added.paths if self.added else ())]


class Writer:
    def __init__(self, store: Store, collection: str) -> None:
        self.store, self.collection = store, collection
        self.base = self._open(store.latest_generation(collection))
        """The collection that this writer's changes are worked out from. Each path is changed once."""
        self.last = self.base.manifest if self.base else None
        """The base's manifest, or this writer's latest."""
        self._documents = dict(self.last.documents if self.last else {})

    def commit(self, change: Change) -> Manifest:
        files = _NewFiles(self.store, self.collection)
        try:
            while True:
                generation = self.store.latest_generation(self.collection)
                try:
                    manifest = self._next_manifest(generation, change, files)
                    files.may_be_committed = True
                    publish_manifest(self.store, self.collection, manifest)
                    self.last = manifest
                    self._documents |= {label: manifest.documents[label] for label in change.documents}
                    return manifest
                except CommitConflict:
                    files.may_be_committed = False
                except StoreError:
                    # A writer that stalls can find the files of its generation collected.
                    if files.may_be_committed or self.store.latest_generation(self.collection) == generation:
                        raise
        finally:
            files.delete_unused(self.last)

    @contextmanager
    def reading_base(self) -> Iterator[None]:
        """A file of the base that cannot be read is no fault of the store's once the base has expired."""
        try:
            yield
        except StoreError as error:
            if self.base and not self.store.read_manifest(self.collection, self.base.manifest.generation):
                raise Outdated(f"collection {self.collection!r} has moved on meanwhile") from error
            raise

    def _open(self, generation: int) -> Snapshot | None:
        if not generation or self.store.is_removal(self.collection, generation):
            return None
        return Snapshot(self.store, self.collection, read_manifest(self.store, self.collection))

    def _next_manifest(self, generation: int, change: Change, files: _NewFiles) -> Manifest:
        current = self._open(generation)
        if current and current.manifest.generation != generation:
            raise CommitConflict("another writer has just committed")
        self._check_still_applies(change, current)
        old = current.manifest if current else None
        origin = change.origin or (old and old.origin)
        if not origin:
            raise NotFound(f"unknown collection {self.collection!r}")
        feature_set = old.feature_set.without(change.dropped_features) if old else _NO_FEATURES
        swept = old.swept_generation if old else generation
        added = None
        if change.added:
            feature_set |= change.added.feature_set
            added = files.segment(change.added, generation, swept)
        counts = {name: current.counts(name) if current else TermCounts() for name in feature_set.groups}
        segments = _delete(current, change, counts, files) if current else []
        if added:
            segments.append(added.segment)
            counts |= {name: counts[name] + more for name, more in added.counts.items()}
        documents = {label: files.document(label, content) for label, content in change.documents.items()}
        return Manifest(
            generation=generation + 1,
            first_generation=old.first_generation if old else generation + 1,
            swept_generation=swept,
            committed_at=time.time(),
            origin=origin,
            feature_set=feature_set,
            segments=tuple(segments),
            counts=old.counts
            if old and change.is_merge
            else files.arrays("counts", counts_to_arrays(counts)),
            documents=(old.documents if old else {}) | documents,
        )

    def _check_still_applies(self, change: Change, current: Snapshot | None) -> None:
        last, now = self.last, current and current.manifest
        if last and (not now or now.first_generation != last.first_generation):
            raise Outdated(f"collection {self.collection!r} was removed meanwhile")
        if not current or not now:
            return
        lacking = change.added and now.searchable.groups.keys() - change.added.feature_set.groups.keys()
        base = self.base and self.base.manifest
        if (
            lacking
            or (base and base.feature_set.groups.keys() - now.feature_set.groups.keys())
            or (change.origin and now.origin not in (change.origin, base and base.origin))
            or any(now.documents.get(label) != self._documents.get(label) for label in change.documents)
            or (base != now and _revisions(self.base, change.paths) != _revisions(current, change.paths))
        ):
            raise Outdated(f"another writer changed collection {self.collection!r} meanwhile")


def _revisions(snapshot: Snapshot | None, paths: Sequence[bytes]) -> dict[int, int]:
    """Of those that it holds, by their positions."""
    if not snapshot:
        return {}
    revisions = [catalog.arrays["revision"].data for catalog in snapshot.catalogs]
    return {at: revisions[segment][row] for at, (segment, row) in snapshot.by_id.find(image_ids(paths))}


def _delete(
    current: Snapshot, change: Change, counts: dict[str, TermCounts], files: _NewFiles
) -> list[Segment]:
    """The segments that are left. Takes the deleted images' terms out of `counts`."""
    doomed = defaultdict(list)
    for _, place in current.by_id.find(image_ids(change.paths)):
        doomed[place.segment].append(place.row)
    segments = []
    for number, segment in enumerate(current.manifest.segments):
        update: dict[str, Any] = {"groups": {name: f for name, f in segment.groups.items() if name in counts}}
        if number in doomed:
            rows = np.unique(doomed[number])
            for name in () if change.is_merge else update["groups"]:
                kind = current.manifest.feature_set.groups[name].kind
                counts[name] -= count_terms(kind, current.rows(name, number, rows))
            if len(rows) == segment.live:
                continue
            deleted = current.deleted(number)
            deleted[rows] = True
            update["live"] = segment.live - len(rows)
            update["deleted"] = files.arrays("deleted", {"bits": pack_mask(deleted)})
        segments.append(segment.model_copy(update=update))
    return segments


class _NewFiles:
    """The files that one commit writes, over all of its attempts."""

    def __init__(self, store: Store, collection: str) -> None:
        self.may_be_committed = False
        self._store, self._collection = store, collection
        self._written: list[StoredFile] = []
        self._segment: Written | None = None

    def write(self, label: str, chunks: Chunks) -> StoredFile:
        self._written.append(self._store.write(self._collection, label, chunks))
        return self._written[-1]

    def arrays(self, label: str, arrays: NewArrays) -> StoredFile:
        return self.write(label, encode_arrays(arrays))

    def document(self, label: str, content: Mapping[str, Any]) -> StoredFile:
        return self.arrays(label, {"json": np.frombuffer(json.dumps(content).encode(), np.uint8)})

    def segment(self, addition: Addition, generation: int, swept: int) -> NewSegment:
        """Written once, unless a sweep since then may have deleted it."""
        if not self._segment or self._segment.generation < swept:
            self._segment = addition.stored(self.write, generation, swept)
            self._written += self._segment.new.segment.files
        return self._segment.new

    def delete_unused(self, last: Manifest | None) -> None:
        """A full disk gets its room back at once. Whatever stays is collected later."""
        used = set(last.files if last else ())
        if self.may_be_committed and used.isdisjoint(self._written):
            return
        with suppress(StoreError, Unavailable):
            for file in set(self._written) - used:
                self._store.delete(self._collection, file.name)
