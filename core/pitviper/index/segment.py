"""Build one immutable segment. Its files are durable, but unseen until a manifest names them."""

import zlib
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from typing import NamedTuple

from pitviper.index.catalog import Entry, SourceFile, build_catalog
from pitviper.index.counts import TermCounts
from pitviper.index.group_file import build_group, count_terms
from pitviper.index.manifest import FeatureSet, Segment
from pitviper.index.rows import MAX_ROWS
from pitviper.index.spool import Spool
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
    """Only the catalog's entries stay in memory. Rows and thumbnails wait on disk."""

    def __init__(self, store: Store, collection: str, feature_set: FeatureSet) -> None:
        self._store, self._collection, self._groups = store, collection, feature_set.groups
        self._entries: list[Entry] = []
        self._rows = {name: Spool[bytes](store) for name in self._groups}
        self._thumbnails, self._thumbnail_bytes = Spool[bytes](store), 0

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, image: IndexedImage) -> None:
        for name, group in self._groups.items():
            if not group.kind.is_row(image.rows[name]):
                raise ValueError(f"the extractor of {name} gave a row that is not one of {group.kind}")
            self._rows[name].append(image.rows[name])
        jpeg = image.thumbnail
        self._thumbnails.append(jpeg)
        self._entries.append(
            Entry(image.source, image.content_hash, self._thumbnail_bytes, len(jpeg), zlib.crc32(jpeg))
        )
        self._thumbnail_bytes += len(jpeg)

    def finish(self) -> NewSegment:
        if not 0 < len(self) <= MAX_ROWS:
            raise ValueError(f"a segment holds 1 to {MAX_ROWS} images, not {len(self)}")
        write_arrays = partial(self._store.write_arrays, self._collection)
        files, counts = {}, {}
        for name, group in self._groups.items():
            with closing(self._rows[name]) as rows:
                counts[name] = count_terms(group.kind, rows)
                files[name] = write_arrays(name, build_group(group.kind, rows, len(self), counts[name]))
        with closing(self._thumbnails):
            thumbnails = self._store.write(self._collection, "thumbnails", self._thumbnails)
        catalog = write_arrays("catalog", build_catalog(self._entries))
        segment = Segment(rows=len(self), catalog=catalog, thumbnails=thumbnails, groups=files)
        return NewSegment(segment, [entry.source.path for entry in self._entries], counts)
