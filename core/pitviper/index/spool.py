"""A list that waits in a scratch file, so that its length costs no memory."""

import marshal
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from pitviper.index.store import Store

_BATCH = 256

Item = TypeVar("Item")
"""Plain tuples, bytes and numbers."""


class Spool(Generic[Item]):
    """All appending comes first. It can then be read any number of times, one at a time."""

    def __init__(self, store: Store) -> None:
        self._file = store.scratch_file()
        self._written = 0
        self._pending: list[Any] = []

    def __len__(self) -> int:
        return self._written * _BATCH + len(self._pending)

    def append(self, item: Item) -> None:
        if len(self._pending) == _BATCH:
            self._file.write(marshal.dumps(self._pending))
            self._written, self._pending = self._written + 1, []
        self._pending.append(item)

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        for _ in range(self._written):
            yield from marshal.load(self._file)
        yield from self._pending

    def close(self) -> None:
        self._file.close()
