"""Files of arrays, mapped into memory. All of a file is verified first: kernels trust what they are given."""

import mmap
import os
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from weakref import WeakSet

import xxhash

from pitviper.errors import StoreError
from pitviper.index.arrays import Arrays, decode_arrays
from pitviper.index.folder import failing_to

_VERIFIED_AT_ONCE = 8 << 20
_RELEASE_SECONDS = 5
_NOTE_NANOSECONDS = 10**9


@dataclass(frozen=True, slots=True)
class StoredFile:
    name: str
    size: int
    checksum: str


class MappedFile:
    def __init__(self, path: str, file: StoredFile) -> None:
        self.path, self.file, self.written_ns = path, file, _written_ns(path) or 0
        self.content = map_verified(path, file)
        self._noted_ns = 0

    @cached_property
    def arrays(self) -> Arrays:
        return decode_arrays(memoryview(self.content), self.path)

    def note_use(self) -> None:
        """In the file's access time, which reading a mapping does not move."""
        if (now := time.time_ns()) - self._noted_ns > _NOTE_NANOSECONDS:
            self._noted_ns = now
            with suppress(OSError):
                os.utime(self.path, ns=(now, self.written_ns))


class MappedFiles:
    def __init__(self) -> None:
        self._mappings: dict[str, MappedFile] = {}
        self._verifying: dict[str, threading.Lock] = {}
        _watched().add(self)

    def open(self, path: str, file: StoredFile) -> MappedFile:
        if mapping := self._unchanged(path, file):
            return mapping
        # A worker's loader and its first query want the same files at the same time.
        with self._verifying.setdefault(path, threading.Lock()):
            try:
                mapping = self._mappings[path] = self._unchanged(path, file) or MappedFile(path, file)
                return mapping
            finally:
                self._verifying.pop(path, None)

    def _unchanged(self, path: str, file: StoredFile) -> MappedFile | None:
        mapping = self._mappings.get(path)
        # A write to the file shows through its mapping. Deleting it does not.
        is_unchanged = mapping and mapping.file == file and _written_ns(path) in (mapping.written_ns, None)
        return mapping if is_unchanged else None

    def shed_pages(self) -> None:
        """For those who read each page once, and should not be seen to hold them all."""
        for mapping in self._mappings.copy().values():
            mapping.content.madvise(mmap.MADV_DONTNEED)

    def release(self, files: Collection[StoredFile]) -> None:
        for path, mapping in self._mappings.copy().items():
            if mapping.file in files:
                self._mappings.pop(path, None)

    def release_deleted(self) -> None:
        """A deleted file keeps its room on the disk for as long as it is mapped."""
        for path, mapping in self._mappings.copy().items():
            if _written_ns(path) != mapping.written_ns:
                self._mappings.pop(path, None)


def map_verified(path: str, file: StoredFile) -> mmap.mmap:
    with failing_to("read", path), open(path, "rb") as opened:
        size = os.fstat(opened.fileno()).st_size
        require_intact(path, file, size, file.checksum)
        content = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
    with suppress(AttributeError, OSError):  # Only some Linux kernels have them for files.
        content.madvise(mmap.MADV_HUGEPAGE)
    checksum = xxhash.xxh3_128()
    for start in range(0, size, _VERIFIED_AT_ONCE):
        checksum.update(memoryview(content)[start : start + _VERIFIED_AT_ONCE])
        content.madvise(mmap.MADV_DONTNEED, start, _VERIFIED_AT_ONCE)
    require_intact(path, file, size, checksum.hexdigest())
    return content


def require_intact(location: str, file: StoredFile, size: int, checksum: str) -> None:
    if size != file.size:
        raise StoreError(f"{location} is damaged: it has {size} bytes instead of {file.size}")
    if checksum != file.checksum:
        raise StoreError(f"{location} is damaged: its checksum does not match the manifest")


def _written_ns(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


@cache
def _watched() -> WeakSet[MappedFiles]:
    """One thread serves them all. It needs no query to wake it, so an idle server lets go too."""
    everyone: WeakSet[MappedFiles] = WeakSet()

    def keep_releasing() -> None:
        while True:
            time.sleep(_RELEASE_SECONDS)
            with suppress(RuntimeError):  # Another thread has just added to the set.
                for files in everyone:
                    files.release_deleted()

    threading.Thread(target=keep_releasing, name="release", daemon=True).start()
    return everyone
