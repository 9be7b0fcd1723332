"""The generations of each collection that queries read, with all that they derive from a manifest."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from cachetools import LRUCache, TTLCache

from pitviper.coordinator.collections.filters import Filter
from pitviper.coordinator.collections.pools import PooledGroup, pool
from pitviper.coordinator.collections.scopes import Filtered
from pitviper.coordinator.workers.cluster import Cluster
from pitviper.errors import Expired, NotFound, StoreError
from pitviper.features.kinds import Words
from pitviper.index.history import History
from pitviper.index.manifest import Manifest, read_manifest
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store

RECHECK_SECONDS = 1.0

_MOST_RESTARTS = 3
_KEPT_FILTERS = 16
_KEPT_POOLS = 4
_KEPT_FOR_CURSORS, _CURSOR_SECONDS = 8, 60
_NO_FILTER = Filter()


class Generation:
    """Racing threads only repeat each other's work."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.manifest = snapshot, snapshot.manifest
        self._scopes: LRUCache[Filter, Filtered] = LRUCache(_KEPT_FILTERS)
        self._pools: LRUCache[tuple[str, ...], list[PooledGroup]] = LRUCache(_KEPT_POOLS)
        self._lock = threading.Lock()

    @cached_property
    def history(self) -> History:
        return History(self.snapshot)

    def prepare(self) -> None:
        """Reads all that a query would read from the store. Repeating it finds a file damaged since."""
        self.scope()
        self.pooled_with()
        self.snapshot.open()
        for name, group in self.manifest.searchable.groups.items():
            # Filters by keyword read these here.
            for segment in self.manifest.segments if isinstance(group.kind, Words) else ():
                self.snapshot.store.read_arrays(self.snapshot.collection, segment.groups[name])

    def scope(self, kept: Filter = _NO_FILTER) -> Filtered:
        if kept == _NO_FILTER:
            return self._whole
        return self._cached(self._scopes, kept, lambda: Filtered(self.snapshot, kept))

    def pooled_with(self, others: Sequence[Generation] = ()) -> list[PooledGroup]:
        if not others:
            return self._alone
        snapshots = [self.snapshot, *(other.snapshot for other in others)]
        key = tuple(f"{s.collection}/{s.manifest.generation}/{s.manifest.counts.name}" for s in snapshots)
        return self._cached(self._pools, key, lambda: pool(snapshots))

    @cached_property
    def _whole(self) -> Filtered:
        return Filtered(self.snapshot, _NO_FILTER)

    @cached_property
    def _alone(self) -> list[PooledGroup]:
        return pool([self.snapshot])

    def _cached[Key, Value](self, cache: LRUCache[Key, Value], key: Key, make: Callable[[], Value]) -> Value:
        with self._lock:
            value = cache.get(key)
        if value is None:
            value = make()
            with self._lock:
                cache[key] = value
        return value


class Generations:
    def __init__(self, store: Store, cluster: Cluster) -> None:
        self._store, self._cluster = store, cluster
        self.is_followed = False
        """Whether another thread looks for commits. Otherwise queries do, at most every RECHECK_SECONDS."""
        self._names: list[str] | None = None
        self._current: dict[str, tuple[Generation, float]] = {}
        self._older: TTLCache[tuple[str, int], Generation] = TTLCache(_KEPT_FOR_CURSORS, _CURSOR_SECONDS)
        self._lock = threading.Lock()

    def current(self, collection: str) -> Generation:
        generation, checked = self._current.get(collection, (None, 0.0))
        if generation and (self.is_followed or time.monotonic() - checked < RECHECK_SECONDS):
            return generation
        return self.adopt(self.load(collection, generation), generation)

    def in_hand(self, collection: str) -> Generation | None:
        return self._current.get(collection, (None,))[0]

    def manifests(self) -> dict[str, Manifest]:
        return {name: generation.manifest for name, (generation, _) in self._current.copy().items()}

    def load(self, collection: str, known: Generation | None) -> Generation:
        """The store's latest, which may be the known one."""
        try:
            manifest = read_manifest(self._store, collection)
        except NotFound:
            self.forget([collection])
            raise
        return (
            known
            if known and known.manifest == manifest
            else Generation(Snapshot(self._store, collection, manifest))
        )

    def is_on_record(self, generation: Generation) -> bool:
        return bool(self._store.read_manifest(generation.snapshot.collection, generation.manifest.generation))

    def adopt(self, generation: Generation, known: Generation | None) -> Generation:
        """In place of the known one, unless another thread has replaced that meanwhile."""
        collection = generation.snapshot.collection
        with self._lock:
            if self.in_hand(collection) in (known, None):
                self._cluster.want(collection, [generation.manifest])
                self._current[collection] = generation, time.monotonic()
        return generation

    def numbered(self, collection: str, number: int) -> Generation:
        """Raises Expired once that generation has been collected."""
        if (current := self.current(collection)).manifest.generation == number:
            return current
        with self._lock:
            older = self._older.get((collection, number))
        if not older:
            try:
                manifest = read_manifest(self._store, collection, number)
            except Expired as error:
                raise Expired(
                    f"the cursor has expired, as collection {collection!r} has changed: search again"
                ) from error
            older = Generation(Snapshot(self._store, collection, manifest))
            with self._lock:
                self._older[collection, number] = older
        return older

    def names(self) -> list[str]:
        return self._names if self.is_followed and self._names is not None else self.list_store()

    def list_store(self) -> list[str]:
        """The store's collections. Those that have been removed are let go."""
        if not self._store.address.is_remote and not self._store.root.is_dir() and self.is_followed:
            raise StoreError(f"the store {self._store.root} does not exist")
        known = set(self._current)
        self._names = self._store.collections()
        self.forget(known.difference(self._names))
        return self._names

    def read[Value](self, work: Callable[[Pins], Value], numbers: Mapping[str, int]) -> Value:
        """A generation's files may be collected while it is read. The work then starts again."""
        for _ in range(_MOST_RESTARTS):
            pins = Pins(self, numbers)
            try:
                return work(pins)
            except StoreError:
                stale = [
                    n
                    for n, pinned in pins.items()
                    if self._store.latest_generation(n) != pinned.manifest.generation
                ]
                if not stale:
                    raise
                self.forget(stale)
        return work(Pins(self, numbers))

    def forget(self, collections: Iterable[str]) -> None:
        with self._lock:
            self._older.expire()
            for collection in collections:
                self._current.pop(collection, None)
                self._cluster.want(collection, [])
                for key in [key for key in self._older if key[0] == collection]:
                    self._older.pop(key, None)


class Pins(dict[str, Generation]):
    """The one generation of each collection that a call reads: the numbered one, or else the current."""

    def __init__(self, generations: Generations, numbers: Mapping[str, int]) -> None:
        self._generations, self._numbers = generations, numbers

    def __missing__(self, collection: str) -> Generation:
        if collection in self._numbers:
            self[collection] = self._generations.numbered(collection, self._numbers[collection])
        else:
            self[collection] = self._generations.current(collection)
        return self[collection]
