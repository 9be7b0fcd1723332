"""An indexer's note in the store: how far it is, and which files failed. Any machine can read it there.

A note is only news. One that cannot be written costs the run nothing, and a damaged one counts as none.
"""

import json
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import TypeAdapter, ValidationError

from pitviper.background import in_background
from pitviper.documents import Run, RunState
from pitviper.errors import PitviperError
from pitviper.index.store import Store
from pitviper.indexing.scan import Failure
from pitviper.printable import printable

MOST_FAILURES = 1000
BEAT_SECONDS = 2.0
SILENT_SECONDS = 60
"""Far more than a beat, because two machines' clocks differ."""


def read_note(store: Store, collection: str) -> Run | None:
    try:
        run = TypeAdapter(Run).validate_json(store.read_note(collection))
    except ValidationError:
        return None
    if run["state"] in ("scanning", "indexing") and time.time() - run["updated"] > SILENT_SECONDS:
        run["state"] = "interrupted"
    return run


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
        self.progress, self._started = None, time.time()
        state: RunState = "interrupted"
        error = ""
        try:
            with in_background("notary", self._beat):
                yield
            state = "finished"
        except PitviperError as failure:
            state, error = "failed", str(failure)
            raise
        finally:
            self._write(state, error)

    def _beat(self, stopping: threading.Event) -> None:
        while not stopping.wait(BEAT_SECONDS):
            self._write("indexing" if self.progress else "scanning")

    def _write(self, state: RunState, error: str = "") -> None:
        (done, total), failed = self.progress or (0, 0), self.failed[:MOST_FAILURES]
        run = Run(
            collection=printable(self._collection),
            state=state,
            machine=printable(socket.gethostname()),
            started=self._started,
            updated=time.time(),
            done=done,
            total=total,
            error=printable(error),
            failures=len(self.failed),
            failed=[{"path": printable(path), "reason": printable(reason)} for path, reason in failed],
            skipped={printable(kind): count for kind, count in self.skipped.items()},
        )
        with suppress(PitviperError):
            # A mistyped folder leaves no trace.
            if self._is_noted or total or self._store.holds(self._collection):
                self._store.write_note(self._collection, json.dumps(run).encode())
                self._is_noted = True
