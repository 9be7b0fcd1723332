"""A folder of collections, each a folder of files that are written once and never changed.

A file gets its name only when it is whole and durable, and only if no file has that name. A failed
write leaves at most a hidden temporary file, which nothing reads.
"""

import mmap
import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO

import xxhash

from pitviper.errors import CommitConflict, InvalidRequest, StoreError
from pitviper.index.arrays import Arrays, NewArrays, decode_arrays, encode_arrays
from pitviper.printable import printable

MAX_NAME_BYTES = 200
_MANIFESTS, _FILES = "manifests", "files"
_OPEN_FILES = 8192
_HUGE_PAGE = 2 << 20


@dataclass(frozen=True, slots=True)
class StoredFile:
    name: str
    size: int
    checksum: str


def is_valid_name(name: str) -> bool:
    """Whether it can name a collection or a file without leading out of the store."""
    is_one_part = not name.startswith(".") and "/" not in name and "\\" not in name
    return is_one_part and printable(name) == name and 0 < len(name.encode()) <= MAX_NAME_BYTES


def _check_name(name: str) -> str:
    if not is_valid_name(name):
        raise InvalidRequest(
            f"{name!r} is not a valid name: --name takes up to {MAX_NAME_BYTES} bytes of printable text, "
            "with no slash and no leading dot"
        )
    return name


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.read_arrays = lru_cache(_OPEN_FILES)(self._read_arrays)

    def collections(self) -> list[str]:
        names = filter(is_valid_name, self._list(self.root))
        return sorted(
            name for name in names if os.access(self.root / name, os.X_OK) and self.latest_generation(name)
        )

    def check_room_for(self, collection: str) -> None:
        """A collection's folder is deleted to drop it, so it must never be a folder of the user's own."""
        folder = self.root / _check_name(collection)
        if not self.latest_generation(collection) and set(self._list(folder)) - {_MANIFESTS, _FILES}:
            raise StoreError(f"{folder} holds other files: choose another --store or --name")

    def latest_generation(self, collection: str) -> int:
        """The highest manifest number, or 0 if there is no such collection."""
        stems = (name.removesuffix(".json") for name in self._list(self._folder(collection, _MANIFESTS)))
        return max((int(stem) for stem in stems if stem.isdecimal()), default=0)

    def manifest_path(self, collection: str, generation: int) -> Path:
        return self._folder(collection, _MANIFESTS) / f"{generation:012d}.json"

    def read_manifest(self, collection: str, generation: int) -> bytes:
        path = self.manifest_path(collection, generation)
        with _failing_to("read", path):
            return path.read_bytes()

    def create_manifest(self, collection: str, generation: int, content: bytes) -> None:
        """Raises CommitConflict if that number is taken."""
        self.create(self.manifest_path(collection, generation), [content])

    def write(self, collection: str, label: str, chunks: Iterable[bytes | memoryview]) -> StoredFile:
        """Store the chunks under a new name that ends in the label."""
        return self.create(self._file(collection, f"{secrets.token_hex(10)}.{label}"), chunks)

    def write_arrays(self, collection: str, label: str, arrays: NewArrays) -> StoredFile:
        return self.write(collection, label, encode_arrays(arrays))

    def scratch_file(self) -> IO[bytes]:
        """A nameless file that vanishes when closed. The system's own temporary folder may be memory."""
        with _failing_to("write", self.root):
            self._make_folder(self.root)
            return tempfile.TemporaryFile(dir=self.root, prefix=".")

    def read_range(self, collection: str, file: StoredFile, start: int, size: int) -> bytes:
        """Part of a file, unverified."""
        path = self._file(collection, file.name)
        with _failing_to("read", path), path.open("rb") as opened:
            return os.pread(opened.fileno(), size, start)

    def _read_arrays(self, collection: str, file: StoredFile) -> Arrays:
        """Map a file, having verified all of it: kernels trust what they are given."""
        path = self._file(collection, file.name)
        with _failing_to("read", path), path.open("rb") as opened:
            size = os.fstat(opened.fileno()).st_size
            if size != file.size:
                raise StoreError(f"{path} is damaged: it has {size} bytes instead of {file.size}")
            mapped = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
        with suppress(AttributeError, OSError):  # Only some Linux kernels have them for files.
            mapped.madvise(mmap.MADV_HUGEPAGE)
        content = memoryview(mapped)
        if xxhash.xxh3_128_hexdigest(content) != file.checksum:
            raise StoreError(f"{path} is damaged: its checksum does not match the manifest")
        return decode_arrays(content)

    def create(self, path: Path, chunks: Iterable[bytes | memoryview]) -> StoredFile:
        """Any file under the root, whole or not at all. Raises CommitConflict if it exists."""
        temporary = path.with_name(f".{secrets.token_hex(10)}.partial")
        checksum = xxhash.xxh3_128()
        with _failing_to("write", path):
            self._make_folder(path.parent)
            try:
                with temporary.open("xb") as file:
                    for chunk in _in_huge_pages(chunks):
                        checksum.update(chunk)
                        file.write(chunk)
                    file.flush()
                    os.fsync(file.fileno())
                    size = file.tell()
                _link(temporary, path)
            finally:
                temporary.unlink(missing_ok=True)
            _sync_folder(path.parent)
        return StoredFile(path.name, size, checksum.hexdigest())

    def _make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make_folder(folder.parent)
            # The store holds thumbnails of pictures that other users of the machine may not see.
            folder.mkdir(0o700 if folder == self.root else 0o777, exist_ok=True)
            _sync_folder(folder.parent)

    def _folder(self, collection: str, part: str) -> Path:
        return self.root / _check_name(collection) / part

    def _file(self, collection: str, name: str) -> Path:
        return self._folder(collection, _FILES) / _check_name(name)

    @staticmethod
    def _list(folder: Path) -> list[str]:
        with _failing_to("read", folder):
            try:
                return os.listdir(folder)
            except (FileNotFoundError, NotADirectoryError):
                return []


def _in_huge_pages(chunks: Iterable[bytes | memoryview]) -> Iterator[memoryview]:
    """Linux caches a file in pages as large as the writes, and huge ones make scoring faster."""
    page, used = memoryview(bytearray(_HUGE_PAGE)), 0
    for chunk in chunks:
        rest = memoryview(chunk)
        while rest:
            taken = min(len(rest), _HUGE_PAGE - used)
            page[used : used + taken] = rest[:taken]
            rest, used = rest[taken:], (used + taken) % _HUGE_PAGE
            if not used:
                yield page
    yield page[:used]


def _link(temporary: Path, path: Path) -> None:
    try:
        os.link(temporary, path)
    except FileExistsError:
        raise CommitConflict(f"another writer created {path} first") from None
    except OSError as error:
        raise StoreError(
            f"cannot create {path} as a hard link, which a store needs: {error.strerror}"
        ) from error


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _failing_to(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"cannot {verb} {path}: {error.strerror}") from error
