"""Find the live images of one generation by a 64-bit key, such as their id.

The keys of large segments are sorted apart from those of small ones, deleted rows included. So a
commit of a few images, which changes no large catalog, leaves the large order for the next generation.
"""

import heapq
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from cachetools import TTLCache
from numpy.typing import NDArray

from pitviper.index.catalog import Catalog
from pitviper.index.manifest import Segment
from pitviper.index.rows import MAX_ROWS

Keys = NDArray[np.int64]

LARGE_ROWS = 4096
_KEPT_ORDERS, _KEPT_SECONDS = 256, 3600


class Place(NamedTuple):
    segment: int
    row: int


class _Order(NamedTuple):
    catalogs: list[str]
    """Their checksums."""
    keys: Keys
    places: NDArray[np.uint32]
    """As `catalog * MAX_ROWS + row`, where catalogs count within this order."""


_latest: TTLCache[object, _Order] = TTLCache(_KEPT_ORDERS, _KEPT_SECONDS)
_lock = threading.Lock()


class Finder:
    def __init__(
        self,
        collection: str,
        segments: Sequence[Segment],
        catalogs: Sequence[Catalog],
        deleted: Sequence[bytes],
        keys_of: Callable[[Catalog], Keys],
    ) -> None:
        """`deleted` has each segment's bits, or none. `keys_of` must be the same function each time."""
        self._deleted, self._orders = deleted, list[tuple[list[int], _Order]]()
        for is_large in {segment.rows >= LARGE_ROWS for segment in segments}:
            numbers = [n for n, segment in enumerate(segments) if (segment.rows >= LARGE_ROWS) == is_large]
            name, checksums = (collection, keys_of, is_large), [segments[n].catalog.checksum for n in numbers]
            with _lock:
                order = _latest.get(name)
            if not order or order.catalogs != checksums:
                order = _Order(checksums, *_sorted([keys_of(catalogs[number]) for number in numbers]))
            with _lock:
                _latest[name] = order
            self._orders.append((numbers, order))

    def find(self, wanted: Keys) -> Iterator[tuple[int, Place]]:
        """Each image that has one of these keys, after that key's position."""
        for numbers, order in self._orders:
            firsts, ends = (order.keys.searchsorted(wanted, side).tolist() for side in ("left", "right"))
            for position, (first, end) in enumerate(zip(firsts, ends, strict=True)):
                for at in range(first, end):
                    if place := self._live(numbers, order, at):
                        yield position, place

    def in_order(self) -> Iterator[Place]:
        """By rising key."""

        def keyed(numbers: list[int], order: _Order) -> Iterator[tuple[int, Place]]:
            for at, key in enumerate(order.keys):
                if place := self._live(numbers, order, at):
                    yield key, place

        return (place for _, place in heapq.merge(*(keyed(*each) for each in self._orders)))

    def _live(self, numbers: list[int], order: _Order, at: int) -> Place | None:
        catalog, row = divmod(order.places.item(at), MAX_ROWS)
        deleted = self._deleted[numbers[catalog]]
        return None if deleted and deleted[row >> 3] >> (row & 7) & 1 else Place(numbers[catalog], row)


def _sorted(columns: Sequence[Keys]) -> tuple[Keys, NDArray[np.uint32]]:
    keys = np.concatenate(columns)
    places = [np.arange(len(column), dtype=np.uint32) + n * MAX_ROWS for n, column in enumerate(columns)]
    order = keys.argsort()
    return keys[order], np.concatenate(places)[order]
