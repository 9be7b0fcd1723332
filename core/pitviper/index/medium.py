"""What a store needs of the place that holds its files. A key is a path with slashes.

A file appears whole or not at all, and is durable and seen by all once its call has returned.
StoreError is a fault of a file. Unavailable says nothing of any file, nor of whether a write took effect.
"""

from collections.abc import Iterable
from typing import Protocol

Chunks = Iterable[bytes | memoryview]


class Medium(Protocol):
    def locate(self, key: str) -> str:
        """As a user would name it."""

    def folders(self) -> list[str]:
        """Those at the top that can be entered."""

    def names(self, key: str) -> list[str]:
        """Of the files and folders directly in this folder."""

    def times(self, key: str) -> dict[str, float]:
        """When each file in this folder was last written."""

    def size(self, key: str) -> int | None: ...

    def read(self, key: str) -> bytes:
        """Empty if there is no such file."""

    def read_range(self, key: str, start: int, size: int) -> bytes: ...

    def create(self, key: str, chunks: Chunks) -> None:
        """Raises CommitConflict if, and only if, another call took the name."""

    def write(self, key: str, chunks: Chunks) -> None:
        """A file of any size, under a name that nobody else will choose."""

    def replace(self, key: str, content: bytes) -> None:
        """A small file, which need not exist. The last writer wins."""

    def empty(self, key: str) -> None:
        """Drop a file's content, and keep its name taken."""

    def delete(self, key: str) -> None:
        """It need not exist."""
