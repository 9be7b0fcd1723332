"""Images by their content, which a file keeps when it moves. Half of the hash tells them apart."""

import numpy as np

from pitviper.index.snapshot import Place, Snapshot


def content_at(snapshot: Snapshot, place: Place) -> int:
    return int.from_bytes(snapshot.catalogs[place.segment].content_hash(place.row)[:8], "little", signed=True)


def place_of(snapshot: Snapshot, content: int) -> Place | None:
    """Of several copies, the one with the least id, so that the layout does not choose."""
    copies = (place for _, place in snapshot.by_content.find(np.array([content], np.int64)))
    return min(copies, key=lambda place: snapshot.catalogs[place.segment].ids[place.row], default=None)
