"""Build one immutable segment. Its files are durable, but unseen until a manifest names them."""

import zlib
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from pitviper.index.catalog import Entry, SourceFile, build_catalog
from pitviper.index.counts import TermCounts
from pitviper.index.group_file import build_group, count_terms
from pitviper.index.manifest import FeatureSet, Segment
from pitviper.index.rows import MAX_ROWS
from pitviper.index.store import Store


class IndexedImage(NamedTuple):
    source: SourceFile
    content_hash: bytes
    rows: Mapping[str, bytes]
    thumbnail: bytes


class NewSegment(NamedTuple):
    segment: Segment
    paths: list[bytes]
    counts: dict[str, TermCounts]


class SegmentBuilder:
    def __init__(self, store: Store, collection: str, feature_set: FeatureSet) -> None:
        self._store, self._collection, self._groups = store, collection, feature_set.groups
        self._images: list[tuple[Entry, Mapping[str, bytes]]] = []
        # Thumbnails are several times the size of everything else, so they wait on disk.
        self._thumbnails = store.scratch_file()

    def __len__(self) -> int:
        return len(self._images)

    def add(self, image: IndexedImage) -> None:
        """An interrupt leaves the image either added or not, so the segment can still be finished."""
        start = self._thumbnails.tell()
        self._thumbnails.write(image.thumbnail)
        entry = Entry(
            image.source, image.content_hash, start, len(image.thumbnail), zlib.crc32(image.thumbnail)
        )
        self._images.append((entry, image.rows))

    def finish(self) -> NewSegment:
        if not 0 < len(self) <= MAX_ROWS:
            raise ValueError(f"a segment holds 1 to {MAX_ROWS} images, not {len(self)}")
        write_arrays = partial(self._store.write_arrays, self._collection)
        files, counts = {}, {}
        for name, group in self._groups.items():
            rows = [rows[name] for _, rows in self._images]
            files[name] = write_arrays(name, build_group(group.kind, rows))
            counts[name] = count_terms(group.kind, rows)
        with self._thumbnails as spool:
            spool.seek(0)
            thumbnails = self._store.write(
                self._collection, "thumbnails", iter(lambda: spool.read(1 << 20), b"")
            )
        entries = [entry for entry, _ in self._images]
        catalog = write_arrays("catalog", build_catalog(entries))
        segment = Segment(rows=len(self), catalog=catalog, thumbnails=thumbnails, groups=files)
        return NewSegment(segment, [entry.source.path for entry in entries], counts)
