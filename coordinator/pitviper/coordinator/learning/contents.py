"""Images by their content, which a file keeps when it moves. Half of the hash tells them apart."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from pitviper.index.snapshot import Place, Snapshot

_sorted: WeakKeyDictionary[Snapshot, tuple[NDArray[np.int64], NDArray[np.intp]]] = WeakKeyDictionary()


def content_at(snapshot: Snapshot, place: Place) -> int:
    return int.from_bytes(snapshot.catalogs[place.segment].content_hash(place.row)[:8], "little", signed=True)


def place_of(snapshot: Snapshot, content: int) -> Place | None:
    """Of several copies, the one with the least id, so that the layout does not choose."""
    if snapshot not in _sorted:
        _sorted[snapshot] = _by_content(snapshot)
    contents, numbers = _sorted[snapshot]
    at = int(contents.searchsorted(content))
    return snapshot.place(int(numbers[at])) if at < len(contents) and contents[at] == content else None


def _by_content(snapshot: Snapshot) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    ids, contents = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for segment, catalog in enumerate(snapshot.catalogs):
        is_live = ~snapshot.deleted(segment)
        ids.append(catalog.ids[is_live])
        contents.append(catalog.arrays["content_hashes"].view("<i8")[is_live, 0])
    by_number = np.concatenate(contents)[np.concatenate(ids).argsort()]
    numbers = by_number.argsort(kind="stable")
    return by_number[numbers], numbers
