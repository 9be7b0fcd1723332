"""Entries on their way to the database. Adding one never waits for it, and never fails.

While the database is failing, entries wait in memory up to a bound. Past that they are counted and dropped.
"""

import logging
import threading
from collections import deque
from itertools import islice

from sqlalchemy import func, insert, select

from pitviper.gateway.database import schema
from pitviper.gateway.database.connection import Database
from pitviper.gateway.log.entries import Entry, to_row

MAX_WAITING_BYTES = 32 << 20
_BATCH = 500
_ADVISORY_LOCK = int.from_bytes(b"pv log")
_log = logging.getLogger(__name__)


class LogWriter:
    def __init__(self, database: Database, max_waiting_bytes: int = MAX_WAITING_BYTES) -> None:
        self._database, self._room = database, max_waiting_bytes
        self._lock = threading.Lock()
        self._waiting: deque[Entry] = deque()
        self._dropped = 0

    def add(self, entry: Entry) -> None:
        size = entry.size()
        with self._lock:
            if size > self._room:
                self._dropped += 1
            else:
                self._room -= size
                self._waiting.append(entry)

    def flush(self) -> None:
        """For one thread at a time. Whatever it fails to write stays for the next call."""
        for _ in range(0, len(self._waiting), _BATCH):
            with self._lock:
                batch = list(islice(self._waiting, _BATCH))
            rows = [to_row(entry, self._database.secret) for entry in batch]
            with self._database.writing() as connection:
                # So that ids commit in rising order, and no reader that goes on from one misses an entry.
                if connection.dialect.name == "postgresql":
                    connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
                connection.execute(insert(schema.log), rows)
            with self._lock:
                self._room += sum(self._waiting.popleft().size() for _ in batch)
        with self._lock:
            dropped, self._dropped = self._dropped, 0
        if dropped:
            _log.warning("the log lost %d entries, because the database did not keep up", dropped)
