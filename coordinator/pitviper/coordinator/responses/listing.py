"""What a response says of its images: their paths, and their annotations.

A page may have thousands, so this works on columns, and makes no object for each.
"""

import re
import threading
from collections.abc import Sequence

from cachetools import LRUCache, cached

from pitviper.annotations.fields import THUMBNAIL_LOCATION, decode_annotations, merged
from pitviper.index.snapshot import Place, Snapshot
from pitviper.index.store import StoredFile
from pitviper.proto.v1 import coordinator_pb2 as wire

_LOCATION = re.compile(re.escape(THUMBNAIL_LOCATION.encode()))
_KNOWN_FILES = 8192


def list_images(
    response: wire.SearchResponse,
    snapshots: Sequence[Snapshot],
    columns: Sequence[Sequence[int]],
    *,
    with_annotations: bool,
) -> None:
    """The columns are each image's segment, its row, and the number of its snapshot."""
    segments, rows, homes = columns
    response.collections.extend([snapshot.collection for snapshot in snapshots])
    if len(snapshots) > 1:
        response.homes.extend(homes)
    catalogs = [snapshot.catalogs for snapshot in snapshots]
    response.paths.extend([catalogs[h][s].path(row) for h, s, row in zip(homes, segments, rows, strict=True)])
    may_have_locations = any(
        _has_locations(snapshot, segment.annotations)
        for snapshot in snapshots
        for segment in snapshot.manifest.segments
    )
    if not (with_annotations or may_have_locations):
        return
    for number, (home, place) in enumerate(zip(homes, map(Place, segments, rows, strict=True), strict=True)):
        encoded = snapshots[home].encoded_annotations(place)
        if with_annotations:
            response.annotations.append(encoded)
        if _LOCATION.search(encoded) and (
            found := merged(decode_annotations(encoded)).get(THUMBNAIL_LOCATION)
        ):
            response.thumbnail_locations[number] = found[0]


@cached(LRUCache(_KNOWN_FILES), key=lambda _, file: file.checksum, lock=threading.Lock())
def _has_locations(snapshot: Snapshot, file: StoredFile) -> bool:
    return bool(_LOCATION.search(snapshot.store.read_arrays(snapshot.collection, file)["text"].data))
