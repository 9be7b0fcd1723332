"""A folder as a medium for a store: files that appear whole, and only if their name is free.

A failed write leaves at most a hidden temporary file, which nothing reads.
"""

import mmap
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pitviper.errors import CommitConflict, StoreError
from pitviper.index.medium import Chunks

_HUGE_PAGE = 2 << 20


class Folder:
    """A key is a path under the root. Every failure is a StoreError that names the file."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def locate(self, key: str) -> str:
        return f"{self.root}/{key}"

    def folders(self) -> list[str]:
        return [name for name in self.names("") if os.access(f"{self.locate(name)}/", os.X_OK)]

    def names(self, key: str) -> list[str]:
        with failing_to("read", self.locate(key)):
            try:
                return os.listdir(self.locate(key))
            except FileNotFoundError, NotADirectoryError:
                return []

    def times(self, key: str) -> dict[str, float]:
        return {name: status.st_mtime for name in self.names(key) if (status := self._stat(f"{key}/{name}"))}

    def size(self, key: str) -> int | None:
        status = self._stat(key)
        return status.st_size if status else None

    def read(self, key: str) -> bytes:
        with failing_to("read", self.locate(key)):
            return Path(self.locate(key)).read_bytes() if self.size(key) else b""

    def read_range(self, key: str, start: int, size: int) -> bytes:
        # In one read. A buffered file makes two, and the system then reads far ahead of them.
        with failing_to("read", self.locate(key)), open(self.locate(key), "rb", buffering=0) as file:
            return os.pread(file.fileno(), size, start)

    def create(self, key: str, chunks: Chunks) -> None:
        with self._written_beside(key, chunks) as temporary:
            try:
                os.link(temporary, self.locate(key))
            except FileExistsError, FileNotFoundError:
                # The temporary file is gone if this writer stalled, and was taken for dead.
                raise CommitConflict(f"another writer came before {self.locate(key)}") from None
            except OSError as error:
                raise StoreError(
                    f"cannot create {self.locate(key)} as a hard link, which a store needs: {error.strerror}"
                ) from error

    def write(self, key: str, chunks: Chunks) -> None:
        self.create(key, chunks)

    def replace(self, key: str, content: bytes) -> None:
        with self._written_beside(key, [content]) as temporary:
            os.replace(temporary, self.locate(key))

    def empty(self, key: str) -> None:
        self.replace(key, b"")

    def delete(self, key: str) -> None:
        with failing_to("delete", self.locate(key)), suppress(FileNotFoundError):
            os.unlink(self.locate(key))

    def make(self, folder: Path) -> None:
        if not folder.is_dir():
            self.make(folder.parent)
            # The store holds thumbnails of pictures that other users of the machine may not see.
            folder.mkdir(0o700 if folder == self.root else 0o777, exist_ok=True)
            _sync_folder(folder.parent)

    def _stat(self, key: str) -> os.stat_result | None:
        with failing_to("read", self.locate(key)), suppress(FileNotFoundError, NotADirectoryError):
            return os.stat(self.locate(key))
        return None

    @contextmanager
    def _written_beside(self, key: str, chunks: Chunks) -> Iterator[Path]:
        path = self.root / key
        temporary = path.with_name(f".{secrets.token_hex(10)}.partial")
        with failing_to("write", path):
            self.make(path.parent)
            try:
                with temporary.open("xb") as file:
                    file.writelines(_in_huge_pages(chunks))
                    file.flush()
                    os.fsync(file.fileno())
                yield temporary
            finally:
                temporary.unlink(missing_ok=True)
            _sync_folder(path.parent)


def _in_huge_pages(chunks: Chunks) -> Iterator[memoryview]:
    """Linux caches a file in pages as large as the writes, and huge ones make scoring faster."""
    # Unlike a bytearray, a mapping costs a small file only the pages that it fills.
    page, used = memoryview(mmap.mmap(-1, _HUGE_PAGE, mmap.MAP_PRIVATE)), 0
    for chunk in chunks:
        rest = memoryview(chunk)
        while rest:
            taken = min(len(rest), _HUGE_PAGE - used)
            page[used : used + taken] = rest[:taken]
            rest, used = rest[taken:], (used + taken) % _HUGE_PAGE
            if not used:
                yield page
    yield page[:used]


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def failing_to(verb: str, path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"cannot {verb} {path}: {error.strerror}") from error
