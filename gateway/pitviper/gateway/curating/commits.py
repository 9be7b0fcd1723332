"""Commit the amendments of many requests together.

Whoever finds a collection's writer free commits all that are waiting, and those that come meanwhile make
the next commit. So the commits follow the speed of the store, however many requests there are.
"""

import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from pitviper.errors import PitviperError
from pitviper.index.store import Store
from pitviper.indexing.amendments import Amended, Amendment, amend


class Committed(NamedTuple):
    is_change: bool
    is_searchable: bool
    """It is durable either way."""


class _Line:
    def __init__(self) -> None:
        self.writing = threading.Lock()
        self.waiting: list[tuple[Amendment, Future[Committed]]] = []


class Commits:
    def __init__(self, store: Callable[[], Store], announce: Callable[[str, int], bool]) -> None:
        """`announce` takes a collection and its new generation, and says whether searches see that."""
        self._store, self._announce = store, announce
        self._lines, self._lock = defaultdict[str, _Line](_Line), threading.Lock()

    def commit(self, collection: str, amendment: Amendment) -> Committed:
        outcome = Future[Committed]()
        with self._lock:
            line = self._lines[collection]
            line.waiting.append((amendment, outcome))
        with line.writing:
            if not outcome.done():
                with self._lock:
                    batch, line.waiting = line.waiting, []
                self._commit(collection, batch)
        return outcome.result()

    def _commit(self, collection: str, batch: list[tuple[Amendment, Future[Committed]]]) -> None:
        durable: list[tuple[Future[Committed], Amended]] = []
        fault: Exception | None = None
        try:
            for position, result in amend(self._store(), collection, [amendment for amendment, _ in batch]):
                if isinstance(result, PitviperError):
                    batch[position][1].set_exception(result)
                else:
                    durable.append((batch[position][1], result))
        except Exception as error:  # Each of the waiting requests must hear of it.
            fault = error
        latest, is_searchable = max((amended.generation for _, amended in durable), default=0), False
        try:
            is_searchable = bool(latest) and self._announce(collection, latest)
        finally:
            for outcome, amended in durable:
                outcome.set_result(Committed(amended.is_change, is_searchable))
            for _, outcome in batch:
                if not outcome.done():
                    outcome.set_exception(fault)
