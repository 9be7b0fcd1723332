"""A segment's catalog: which image each row is, and where its thumbnail lies."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from pitviper.index.arrays import Arrays
from pitviper.index.mapping import StoredFile

HASH_BYTES = 16
UPLOAD = "upload"
"""The label of an uploaded picture's own file. A catalog names it, where a manifest names all others."""
_TOKEN_BYTES = 10


class SourceFile(NamedTuple):
    path: bytes
    """Relative to the collection's folder. It is bytes because a file name need not be UTF-8."""
    size: int
    modified_ns: int
    surroundings: int = 0
    """A hash of the state of its sidecars, and of what web pages say of it."""


class Details(NamedTuple):
    """A row's numbers, each 64 bits."""

    size: int
    modified_ns: int
    surroundings: int
    revision: int
    """A hash of all that is stored of the image. It stays the same when segments merge."""
    thumbnail_start: int
    thumbnail_size: int
    thumbnail_checksum: int


def signed_hash(content: bytes) -> int:
    return xxhash.xxh3_64_intdigest(content) - 2**63


def image_ids(paths: Sequence[bytes]) -> NDArray[np.int64]:
    # Rows differ between layouts and paths do not, so ties break the same way in all of them.
    return np.fromiter(map(xxhash.xxh3_64_intdigest, paths), np.uint64, len(paths)).view(np.int64)


class CatalogBuilder:
    def __init__(self) -> None:
        self.paths: list[bytes] = []
        self._hashes, self._details = bytearray(), array("q")
        self._uploads = bytearray()

    def add(self, path: bytes, content_hash: bytes, details: Details, upload: str) -> None:
        self._uploads += bytes.fromhex(upload.removesuffix(f".{UPLOAD}")) or bytes(_TOKEN_BYTES)
        self.paths.append(path)
        self._hashes += content_hash
        self._details.extend(details)

    def arrays(self) -> Arrays:
        columns = np.array(self._details, np.int64).reshape(len(self.paths), -1).T
        uploads = np.array(self._uploads, np.uint8).reshape(-1, _TOKEN_BYTES)
        return {
            "ids": image_ids(self.paths),
            "path_bytes": np.frombuffer(b"".join(self.paths), np.uint8),
            "path_starts": np.cumsum([0, *map(len, self.paths)], dtype=np.int64),
            "content_hashes": np.array(self._hashes, np.uint8).reshape(-1, HASH_BYTES),
            **dict(zip(Details._fields, columns, strict=True)),
            **({"uploads": uploads} if uploads.any() else {}),
        }


class Catalog:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.ids: NDArray[np.int64] = arrays["ids"]
        self.path_bytes: NDArray[np.uint8] = arrays["path_bytes"]
        self.path_starts: NDArray[np.int64] = arrays["path_starts"]
        # Memory views give plain Python values several times faster than arrays do.
        self._path_bytes, self._path_starts = self.path_bytes.data, self.path_starts.data
        self._details = [arrays[name].data for name in Details._fields]

    def path(self, row: int) -> bytes:
        return self._path_bytes[self._path_starts[row] : self._path_starts[row + 1]].tobytes()

    def content_hash(self, row: int) -> bytes:
        return bytes(self.arrays["content_hashes"][row])

    def details(self, row: int) -> Details:
        return Details._make([column[row] for column in self._details])

    def source(self, row: int) -> SourceFile:
        sizes, times, surroundings, *_ = self._details
        return SourceFile(self.path(row), sizes[row], times[row], surroundings[row])

    def upload(self, row: int) -> StoredFile | None:
        """The picture's file, if that lies in the store and not in the folder."""
        if "uploads" not in self.arrays or not any(token := self.arrays["uploads"][row].tobytes()):
            return None
        return StoredFile(f"{token.hex()}.{UPLOAD}", self.details(row).size, self.content_hash(row).hex())

    def are_uploads(self) -> NDArray[np.bool_]:
        tokens = self.arrays.get("uploads")
        return np.zeros(len(self.ids), np.bool_) if tokens is None else np.asarray(tokens.any(axis=1))
