"""The generations of each collection that queries read, with all that they derive from a manifest."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from cachetools import LRUCache, TTLCache

from pitviper.coordinator.filters import Filter
from pitviper.coordinator.pools import PooledGroup, pool
from pitviper.coordinator.scopes import Filtered, Placement
from pitviper.errors import Expired, NotFound, StoreError
from pitviper.index.history import History
from pitviper.index.manifest import read_manifest
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store

RECHECK_SECONDS = 1.0

_KEPT_FILTERS = 16
_KEPT_POOLS = 4
_KEPT_FOR_CURSORS, _CURSOR_SECONDS = 8, 60
_SWEEP_SECONDS = 30
_NO_FILTER = Filter()

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Generation:
    """Racing threads only repeat each other's work."""

    def __init__(self, snapshot: Snapshot, placement: Placement) -> None:
        self.snapshot, self.manifest, self._placement = snapshot, snapshot.manifest, placement
        self._scopes: LRUCache[Filter, Filtered] = LRUCache(_KEPT_FILTERS)
        self._pools: LRUCache[tuple[str, ...], list[PooledGroup]] = LRUCache(_KEPT_POOLS)
        self._lock = threading.Lock()

    @cached_property
    def history(self) -> History:
        return History(self.snapshot)

    def scope(self, kept: Filter = _NO_FILTER) -> Filtered:
        if kept == _NO_FILTER:
            return self._whole
        return self._cached(self._scopes, kept, lambda: Filtered(self.snapshot, self._placement, kept))

    def pooled_with(self, others: Sequence["Generation"] = ()) -> list[PooledGroup]:
        if not others:
            return self._alone
        snapshots = [self.snapshot, *(other.snapshot for other in others)]
        key = tuple(f"{s.collection}/{s.manifest.generation}/{s.manifest.counts.name}" for s in snapshots)
        return self._cached(self._pools, key, lambda: pool(snapshots))

    @cached_property
    def _whole(self) -> Filtered:
        return Filtered(self.snapshot, self._placement, _NO_FILTER)

    @cached_property
    def _alone(self) -> list[PooledGroup]:
        return pool([self.snapshot])

    def _cached(self, cache: LRUCache[_Key, _Value], key: _Key, make: Callable[[], _Value]) -> _Value:
        with self._lock:
            value = cache.get(key)
        if value is None:
            value = make()
            with self._lock:
                cache[key] = value
        return value


class Generations:
    def __init__(self, store: Store, placement: Placement) -> None:
        self._store, self._placement = store, placement
        self._current: dict[str, tuple[Generation, float]] = {}
        self._older: TTLCache[tuple[str, int], Generation] = TTLCache(_KEPT_FOR_CURSORS, _CURSOR_SECONDS)
        self._swept, self._lock = time.monotonic(), threading.Lock()

    def current(self, collection: str) -> Generation:
        """At most RECHECK_SECONDS behind the store."""
        now = time.monotonic()
        generation, checked = self._current.get(collection, (None, 0.0))
        if generation and now - checked < RECHECK_SECONDS:
            return generation
        if now - self._swept > _SWEEP_SECONDS:
            self.names()
        try:
            manifest = read_manifest(self._store, collection)
        except NotFound:
            self._forget([collection])
            raise
        if not generation or generation.manifest != manifest:
            generation = Generation(Snapshot(self._store, collection, manifest), self._placement)
        self._current[collection] = generation, now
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
            older = Generation(Snapshot(self._store, collection, manifest), self._placement)
            with self._lock:
                self._older[collection, number] = older
        return older

    def names(self) -> list[str]:
        """The store's collections. Those that have been removed are let go."""
        names, self._swept = self._store.collections(), time.monotonic()
        self._forget(self._current.keys() - names)
        return names

    def read(self, work: Callable[["Pins"], _Value], numbers: Mapping[str, int]) -> _Value:
        """A generation's files may be collected while it is read. Then the work starts again, once."""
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
            self._forget(stale)
        return work(Pins(self, numbers))

    def _forget(self, collections: Iterable[str]) -> None:
        with self._lock:
            self._older.expire()
            for collection in collections:
                self._current.pop(collection, None)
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
