"""A list that waits in a scratch file, so that its length costs no memory."""

import marshal
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pitviper.index.store import Store


class Spool[Item]:
    """Of plain tuples, bytes and numbers.

    All appending comes first. It can then be read any number of times, one at a time.
    """

    def __init__(self, store: Store, batch: int = 256) -> None:
        """It holds `batch` items in memory at a time."""
        self._batch = batch
        self._file = store.scratch_file()
        self._written = 0
        self._pending: list[Any] = []

    def __len__(self) -> int:
        return self._written * self._batch + len(self._pending)

    def append(self, item: Item) -> None:
        if len(self._pending) == self._batch:
            content = marshal.dumps(self._pending)
            self._file.writelines([len(content).to_bytes(8), content])
            self._written, self._pending = self._written + 1, []
        self._pending.append(item)

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        for _ in range(self._written):
            # Marshal reads a file in tiny pieces, and bytes much faster.
            size = int.from_bytes(self._file.read(8))
            yield from marshal.loads(self._file.read(size))
        yield from self._pending

    def close(self) -> None:
        # What a full disk did not take is of no more use.
        with suppress(OSError):
            self._file.close()
