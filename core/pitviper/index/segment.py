"""Build one immutable segment. Its files are durable, but unseen until a manifest names them."""

import zlib
from array import array
from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from pitviper.index.arrays import Streamed, encode_arrays
from pitviper.index.catalog import CatalogBuilder, Details, SourceFile, signed_hash
from pitviper.index.counts import TermCounts
from pitviper.index.group_file import build_group, count_terms
from pitviper.index.manifest import FeatureSet, Segment
from pitviper.index.medium import Chunks
from pitviper.index.rows import MAX_ROWS
from pitviper.index.spool import Spool
from pitviper.index.store import Store, StoredFile

Write = Callable[[str, Chunks], StoredFile]
"""Stores chunks under a label."""


class IndexedImage(NamedTuple):
    source: SourceFile
    content_hash: bytes
    rows: Mapping[str, bytes]
    thumbnail: bytes
    annotations: bytes = b""
    upload: str = ""
    """The name of its file in the store, unless it is a file of the folder."""

    @property
    def revision(self) -> int:
        """Given the feature versions, the rows and the thumbnail follow from the rest."""
        described = tuple(self.source), self.content_hash, self.annotations, sorted(self.rows)
        return signed_hash(f"{described!r}{self.upload}".encode())


class NewSegment(NamedTuple):
    segment: Segment
    counts: dict[str, TermCounts]


class Written(NamedTuple):
    new: NewSegment
    generation: int
    """The collection's latest, before the first file was written."""


class Addition(Protocol):
    """Images on their way to becoming one segment."""

    feature_set: FeatureSet
    paths: list[bytes]

    def stored(self, write: Write, generation: int, swept: int) -> Written:
        """Written now, when `generation` is the latest, or else earlier, but not before `swept`."""

    def close(self) -> None: ...


class SegmentBuilder:
    """Only the catalog stays in memory. Rows, thumbnails and annotations wait on disk."""

    def __init__(self, store: Store, feature_set: FeatureSet) -> None:
        self.feature_set = feature_set
        self.catalog = CatalogBuilder()
        self.paths = self.catalog.paths
        self._rows = {name: Spool[bytes](store) for name in feature_set.groups}
        self._thumbnails, self._thumbnail_bytes = Spool[bytes](store), 0
        self._annotations, self._annotation_starts = Spool[bytes](store), array("q", [0])

    def __len__(self) -> int:
        return len(self.paths)

    def add(self, image: IndexedImage) -> None:
        for name, group in self.feature_set.groups.items():
            if not group.kind.is_row(image.rows[name]):
                raise ValueError(f"the extractor of {name} gave a row that is not one of {group.kind}")
            self._rows[name].append(image.rows[name])
        (path, *state), jpeg = image.source, image.thumbnail
        details = Details._make((*state, image.revision, self._thumbnail_bytes, len(jpeg), zlib.crc32(jpeg)))
        self.catalog.add(path, image.content_hash, details, image.upload)
        self._thumbnails.append(jpeg)
        self._thumbnail_bytes += len(jpeg)
        self._annotations.append(image.annotations)
        self._annotation_starts.append(self._annotation_starts[-1] + len(image.annotations))

    def write(self, write: Write) -> NewSegment:
        """It can be written again, should its files be deleted before they are committed."""
        if not 0 < len(self) <= MAX_ROWS:
            raise ValueError(f"a segment holds 1 to {MAX_ROWS} images, not {len(self)}")
        files, counts = {}, {}
        for name, group in self.feature_set.groups.items():
            rows = self._rows[name]
            counts[name] = count_terms(group.kind, rows)
            files[name] = write(name, encode_arrays(build_group(group.kind, rows, len(self), counts[name])))
        starts = np.array(self._annotation_starts, np.int64)
        pieces = (np.frombuffer(piece, np.uint8) for piece in self._annotations if piece)
        text = Streamed(np.dtype(np.uint8), (int(starts[-1]),), pieces)
        segment = Segment(
            rows=len(self),
            live=len(self),
            catalog=write("catalog", encode_arrays(self.catalog.arrays())),
            thumbnails=write("thumbnails", self._thumbnails),
            annotations=write("annotations", encode_arrays({"starts": starts, "text": text})),
            groups=files,
        )
        return NewSegment(segment, counts)

    def stored(self, write: Write, generation: int, swept: int) -> Written:
        return Written(self.write(write), generation)

    def close(self) -> None:
        for spool in (*self._rows.values(), self._thumbnails, self._annotations):
            spool.close()
