"""Local copies of the files on S3, in a folder that any number of threads and processes may share.

Each process verifies a copy before its first use, so a crash or a bad disk costs only a download.
The folder is all the state there is: a copy's access time is its last use, and a download is a
locked file of its full size. The limit is passed only while downloads alone exceed it.
"""

import fcntl
import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

import xxhash

from pitviper.errors import StoreError, Unavailable
from pitviper.index.arrays import Arrays
from pitviper.index.folder import Folder
from pitviper.index.mapping import MappedFile, MappedFiles, StoredFile, require_intact

if TYPE_CHECKING:
    from pitviper.index.bucket import Bucket

STALLED_SECONDS = 10.0
_OURS = re.compile(r"[0-9a-f]{20}\.")
_PARTIAL = ".partial"
# One GET takes about as long as this much of a download.
_BYTES_PER_GET = 1 << 20


class Cache:
    def __init__(self, bucket: Bucket, mapped: MappedFiles, folder: Path, limit: int) -> None:
        self._bucket, self._mapped, self._folder, self._limit = bucket, mapped, folder, limit
        self._gets: Counter[str] = Counter()

    def arrays(self, key: str, file: StoredFile) -> Arrays:
        return (self._held(file) or self._fetch(key, file)).arrays

    def path(self, key: str, file: StoredFile) -> str:
        return (self._held(file) or self._fetch(key, file)).path

    def read_range(self, key: str, file: StoredFile, start: int, size: int) -> bytes:
        """Ranges are read on their own until they have cost as much as fetching the file would."""
        if not (copy := self._held(file)):
            self._gets[key] += 1
            if self._gets[key] * _BYTES_PER_GET < file.size or file.size > self._limit:
                return self._bucket.read_range(key, start, size)
            del self._gets[key]
            copy = self._fetch(key, file)
        return copy.content[start : start + size]

    def verify(self, key: str, file: StoredFile) -> None:
        """What is on S3. Whoever checks a file reads it next, so it is kept."""
        if file.size > self._limit or self._held(file):
            for _ in self._download(key, file):
                pass
        else:
            self._fetch(key, file)

    def forget(self, name: str) -> None:
        with suppress(OSError):
            os.unlink(self._path(name))

    def _path(self, name: str) -> str:
        return f"{self._folder}/{name}"

    def _held(self, file: StoredFile) -> MappedFile | None:
        try:
            copy = self._mapped.open(self._path(file.name), file)
        except StoreError:
            return None
        copy.note_use()
        return copy

    def _fetch(self, key: str, file: StoredFile) -> MappedFile:
        if file.size > self._limit:
            raise Unavailable(
                f"{self._bucket.locate(key)} has {file.size:,} bytes, and --cache-size is {self._limit:,}"
            )
        path = self._path(file.name)
        try:
            Folder(self._folder).make(self._folder)
            while True:
                with _claiming(path + _PARTIAL) as partial:
                    if copy := self._held(file):
                        return copy
                    if not partial:
                        # Should S3 be down, all who waited find that out together, not each in turn.
                        self._bucket.size(key)
                        continue
                    partial.truncate(file.size)
                    self._evict()
                    partial.writelines(self._download(key, file))
                    partial.flush()
                    if _is_at(partial, path + _PARTIAL):
                        os.replace(path + _PARTIAL, path)
                        # It is still locked, so nobody evicts it first.
                        return self._mapped.open(path, file)
        except OSError as error:
            raise Unavailable(f"cannot write to the cache in {self._folder}: {error.strerror}") from error

    def _download(self, key: str, file: StoredFile) -> Iterator[bytes]:
        checksum, size = xxhash.xxh3_128(), 0
        for chunk in self._bucket.stream(key):
            checksum.update(chunk)
            size += len(chunk)
            if size <= file.size:
                yield chunk
        require_intact(self._bucket.locate(key), file, size, checksum.hexdigest())

    def _evict(self) -> None:
        copies = []
        for name in filter(_OURS.match, os.listdir(self._folder)):
            with suppress(FileNotFoundError):
                status = os.stat(self._path(name))
                # What a killed process left unfinished goes first.
                copies.append((not name.endswith(_PARTIAL), status.st_atime_ns, status.st_size, name))
        excess = sum(size for *_, size, _ in copies) - self._limit
        for *_, size, name in sorted(copies):
            if excess <= 0:
                break
            with suppress(BlockingIOError):
                with suppress(FileNotFoundError), open(self._path(name), "rb") as copy:
                    fcntl.flock(copy, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    os.unlink(copy.name)
                excess -= size
        self._mapped.release_deleted()


@contextmanager
def _claiming(path: str) -> Iterator[IO[bytes] | None]:
    """The file, locked, or None once another who had it is done. One who has stalled loses it."""
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as partial:
        is_locked = _lock(partial)
        try:
            yield partial if is_locked and _is_at(partial, path) else None
        finally:
            if _is_at(partial, path):
                with suppress(FileNotFoundError):
                    os.unlink(path)


def _lock(partial: IO[bytes]) -> bool:
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(partial, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        if time.time() - os.fstat(partial.fileno()).st_mtime > STALLED_SECONDS:
            return False
        time.sleep(0.005)


def _is_at(file: IO[bytes], path: str) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.stat(path))
    except FileNotFoundError:
        return False
