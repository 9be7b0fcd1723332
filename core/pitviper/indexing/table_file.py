"""The table of `--annotations`, over the runs of one indexer.

Its rows name paths, and pictures move. So it applies to every image once, when it is new or has
changed, and otherwise only to pictures that are new. Its rows are not read while a receipt shows that
they would change nothing.
"""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from pitviper.annotations.fields import Fields, updated
from pitviper.annotations.matching import Unmatched, match_rows
from pitviper.annotations.table import Table, table_in, text_of
from pitviper.errors import InvalidRequest, PitviperError
from pitviper.index.catalog import signed_hash
from pitviper.index.snapshot import ABSENT, Snapshot
from pitviper.index.store import Store
from pitviper.indexing.changes import Changes
from pitviper.indexing.receipts import Receipt


class Application(NamedTuple):
    """Of the table, in one run."""

    fields_of: Callable[[bytes], Fields]
    """By path. A field with no values is to be cleared."""
    outdated: list[int]
    """The indexed images whose fields it changes."""
    unmatched: list[Unmatched]
    note_done: Callable[[], None] = lambda: None


class _Read(NamedTuple):
    table: Callable[[], Table]
    receipt: Receipt


class TableFile:
    def __init__(self, store: Store, collection: str, path: Path | None, encoding: str | None) -> None:
        self.path, self._encoding, self.fault = path, encoding, ""
        self._store, self._collection = store, collection
        self._read: _Read | None = None
        self._state: tuple[int, int] | None = None
        self._is_applied = False

    def refresh(self) -> None:
        """Once it has been read, a table that breaks stands as it was, and pictures are still indexed."""
        if not self.path:
            return
        try:
            state = (status.st_size, status.st_mtime_ns) if (status := _status(self.path)) else None
            if not state or state != self._state:
                self._read, self._state, self._is_applied = self._read_from(self.path), state, False
            self.fault = ""
        except InvalidRequest as error:
            if not self._read:
                raise
            self.fault = str(error)

    def application(self, folder: bytes, changes: Changes, base: Snapshot | None) -> Application:
        if not self._read:
            return Application(lambda _: {}, [], [])
        table, receipt = self._read
        # Only when it is needed: the files that differ may all be ones that fail in every run.
        matches = cache(lambda: match_rows(table(), folder, changes.paths()))

        def fields_of(path: bytes) -> Fields:
            return matches().fields.get(path, {})

        if self._is_applied:
            new = {job.source.path for job in changes.jobs() if job.own == job.twin == ABSENT}
            return Application(lambda path: fields_of(path) if path in new else {}, [], [])
        paths = f"{folder!r} {sum(map(signed_hash, changes.paths()))}"

        def note_done() -> None:
            self._is_applied = True
            # It is checked afresh, because a file may have failed, or another writer come between.
            with suppress(PitviperError):
                now = Snapshot(self._store, self._collection)
                if receipt.unmatched(paths, now) is None and not _outdated(now, matches().fields):
                    receipt.write(paths, now, matches().unmatched)

        if base and (unmatched := receipt.unmatched(paths, base)) is not None:
            return Application(fields_of, [], unmatched, note_done)
        outdated = _outdated(base, matches().fields) if base else []
        return Application(fields_of, outdated, matches().unmatched, note_done)

    def _read_from(self, path: Path) -> _Read:
        with text_of(path, self._encoding) as text:
            read = _Read(
                cache(partial(table_in, path, text)), Receipt(self._store, self._collection, path, text)
            )
            if not read.receipt.is_of_this_table():
                read.table()
        return read


def _outdated(snapshot: Snapshot, table: Mapping[bytes, Fields]) -> list[int]:
    outdated = []
    for fields, number in zip(table.values(), snapshot.numbers(list(table)).tolist(), strict=True):
        if number != ABSENT:
            stored = snapshot.annotations(snapshot.place(number)).get("table", {})
            if updated(stored, fields) != stored:
                outdated.append(number)
    return outdated


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None  # Reading it names the cause.
