"""A gateway's sessions and log, and the one thread that does their writing off the queries' path."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from pitviper.background import in_background
from pitviper.errors import PitviperError
from pitviper.gateway.accounts.guesses import Guesses
from pitviper.gateway.database.connection import Database
from pitviper.gateway.log.entries import Entry
from pitviper.gateway.log.history import cap_log, prune_log
from pitviper.gateway.log.writer import LogWriter
from pitviper.gateway.records.sessions import Sessions

_WRITE_SECONDS = 0.25
_TIDY_SECONDS = 600
_log = logging.getLogger(__name__)


class Records:
    def __init__(self, database: Database, log_days: float) -> None:
        """With `log_days` of 0, nothing is logged, and what is in the log stays."""
        self.sessions = Sessions(database)
        self._database, self._days, self._writer = database, log_days, LogWriter(database)
        self._is_failing = False

    def log(self, entry: Entry) -> None:
        if self._days:
            self._writer.add(entry)

    def kept(self) -> AbstractContextManager[None]:
        """What is still waiting when the block ends is written then."""
        return in_background("records", self._keep)

    def _keep(self, stopping: threading.Event) -> None:
        next_tidy = time.monotonic()
        while not stopping.wait(_WRITE_SECONDS):
            self._attempt(self._write)
            if time.monotonic() >= next_tidy:
                self._attempt(self._tidy)
                next_tidy = time.monotonic() + _TIDY_SECONDS
        self._attempt(self._write)

    def _write(self) -> None:
        self._writer.flush()
        self.sessions.write_uses()
        self._is_failing = False

    def _tidy(self) -> None:
        self.sessions.expire()
        Guesses(self._database).expire()
        if self._days:
            prune_log(self._database, days=self._days)
            cap_log(self._database)

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except PitviperError as error:
            if not self._is_failing:
                _log.warning("%s; searches go on, and the log waits in memory", error)
            self._is_failing = True
