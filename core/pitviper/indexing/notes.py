"""An indexer's note in the store: how far it is, and which files failed. Any machine can read it there.

A note is only news. One that cannot be written costs the run nothing, and a damaged one counts as none.
"""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from pydantic import BaseModel, ValidationError

from pitviper.errors import PitviperError
from pitviper.index.store import Store
from pitviper.indexing.scan import Failure
from pitviper.printable import printable

MOST_FAILURES = 1000
BEAT_SECONDS = 2.0
SILENT_SECONDS = 60
"""Far more than a beat, because two machines' clocks differ."""

State = Literal["scanning", "indexing", "finished", "failed", "interrupted"]


class FailedFile(BaseModel):
    path: str
    reason: str


class Note(BaseModel):
    """The latest run of `pitviper index`, or of a watcher, on one collection."""

    collection: str
    state: State
    machine: str
    started: float
    updated: float
    done: int
    total: int
    """Of the files that are new or changed."""
    error: str
    """Why the whole run failed."""
    failures: int
    failed: list[FailedFile]
    """The first 1,000."""
    skipped: dict[str, int]
    """How many files of each kind are not pictures."""


def read_note(store: Store, collection: str) -> Note | None:
    try:
        note = Note.model_validate_json(store.read_note(collection))
    except ValidationError:
        return None
    if note.state in ("scanning", "indexing") and time.time() - note.updated > SILENT_SECONDS:
        note.state = "interrupted"
    return note


class Notary:
    """The indexer sets its attributes as it goes. Failures stand from one run until the next has its own."""

    def __init__(self, store: Store, collection: str) -> None:
        self._store, self._collection = store, collection
        self.progress: tuple[int, int] | None = None
        self.failed: list[Failure] = []
        self.skipped: dict[str, int] = {}
        self._started, self._is_noted = 0.0, False

    @contextmanager
    def running(self) -> Iterator[None]:
        self.progress, self._started, stopping = None, time.time(), threading.Event()
        beating = threading.Thread(target=self._beat, args=(stopping,), name="notary", daemon=True)
        beating.start()
        state: State = "interrupted"
        error = ""
        try:
            yield
            state = "finished"
        except PitviperError as failure:
            state, error = "failed", str(failure)
            raise
        finally:
            stopping.set()
            beating.join()
            self._write(state, error)

    def _beat(self, stopping: threading.Event) -> None:
        while not stopping.wait(BEAT_SECONDS):
            self._write("indexing" if self.progress else "scanning")

    def _write(self, state: State, error: str = "") -> None:
        (done, total), failed = self.progress or (0, 0), self.failed[:MOST_FAILURES]
        note = Note(
            collection=printable(self._collection),
            state=state,
            machine=printable(socket.gethostname()),
            started=self._started,
            updated=time.time(),
            done=done,
            total=total,
            error=printable(error),
            failures=len(self.failed),
            failed=[FailedFile(path=printable(path), reason=printable(reason)) for path, reason in failed],
            skipped={printable(kind): count for kind, count in self.skipped.items()},
        )
        with suppress(PitviperError):
            # A mistyped folder leaves no trace.
            if self._is_noted or total or self._store.holds(self._collection):
                self._store.write_note(self._collection, note.model_dump_json().encode())
                self._is_noted = True
