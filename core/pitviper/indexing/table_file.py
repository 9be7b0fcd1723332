"""The table of `--annotations`, over the runs of one indexer.

Its rows name paths, and pictures move. So it applies to every image once, when it is new or has
changed, and otherwise only to pictures that are new.
"""

import os
from pathlib import Path

from pitviper.annotations.matching import Matches, match_rows
from pitviper.annotations.table import Table, read_table
from pitviper.errors import InvalidRequest
from pitviper.index.snapshot import ABSENT
from pitviper.indexing.changes import Changes


class TableFile:
    def __init__(self, path: Path | None, encoding: str | None) -> None:
        self.path, self._encoding, self.fault = path, encoding, ""
        self._table: Table | None = None
        self._state: tuple[int, int] | None = None
        self._is_applied = False

    def refresh(self) -> None:
        """Once it has been read, a table that breaks stands as it was, and pictures are still indexed."""
        if not self.path:
            return
        try:
            state = (status.st_size, status.st_mtime_ns) if (status := _status(self.path)) else None
            if not state or state != self._state:
                self._table = read_table(self.path, self._encoding)
                self._state, self._is_applied = state, False
            self.fault = ""
        except InvalidRequest as error:
            if not self._table:
                raise
            self.fault = str(error)

    def matches(self, folder: bytes, changes: Changes) -> Matches:
        if not self._table or (self._is_applied and not changes):
            return Matches({}, [])
        matches = match_rows(self._table, folder, changes.paths())
        if not self._is_applied:
            return matches
        new = (job.source.path for job in changes.jobs() if job.own == job.twin == ABSENT)
        return Matches({path: matches.fields[path] for path in new if path in matches.fields}, [])

    def note_applied(self) -> None:
        self._is_applied = True


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None  # Reading it names the cause.
