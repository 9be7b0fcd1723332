"""A segment's catalog: which image each row is, and where its thumbnail lies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from pitviper.index.arrays import Arrays


class SourceFile(NamedTuple):
    path: bytes
    """Relative to the collection's folder. It is bytes because a file name need not be UTF-8."""
    size: int
    modified_ns: int


class Entry(NamedTuple):
    source: SourceFile
    content_hash: bytes
    thumbnail_start: int
    thumbnail_size: int
    thumbnail_checksum: int


_DETAILS = {
    "sizes": np.int64,
    "modified_ns": np.int64,
    "thumbnail_starts": np.int64,
    "thumbnail_sizes": np.uint32,
    "thumbnail_checksums": np.uint32,
}


def image_ids(paths: Sequence[bytes]) -> NDArray[np.int64]:
    # Rows differ between layouts and paths do not, so ties break the same way in all of them.
    return np.fromiter(map(xxhash.xxh3_64_intdigest, paths), np.uint64, len(paths)).view(np.int64)


def build_catalog(entries: Sequence[Entry]) -> Arrays:
    sources, hashes, *thumbnails = zip(*entries, strict=True)
    paths, *stats = zip(*sources, strict=True)
    details = zip(_DETAILS.items(), (*stats, *thumbnails), strict=True)
    return {
        "ids": image_ids(paths),
        "path_bytes": np.frombuffer(b"".join(paths), np.uint8),
        "path_starts": np.cumsum([0, *map(len, paths)], dtype=np.int64),
        "content_hashes": np.frombuffer(b"".join(hashes), np.uint8).reshape(len(entries), -1),
        **{name: np.array(column, dtype) for (name, dtype), column in details},
    }


class Catalog:
    def __init__(self, arrays: Arrays) -> None:
        self.ids: NDArray[np.int64] = arrays["ids"]
        self._hashes = arrays["content_hashes"]
        # Memory views give plain Python values several times faster than arrays do.
        self._path_bytes, self._path_starts = arrays["path_bytes"].data, arrays["path_starts"].data
        self._sizes, self._modified, *self._thumbnails = (arrays[name].data for name in _DETAILS)

    def path(self, row: int) -> bytes:
        return self._path_bytes[self._path_starts[row] : self._path_starts[row + 1]].tobytes()

    def source(self, row: int) -> SourceFile:
        return SourceFile(self.path(row), self._sizes[row], self._modified[row])

    def entry(self, row: int) -> Entry:
        return Entry(self.source(row), self._hashes[row].tobytes(), *(part[row] for part in self._thumbnails))
