"""Merge the segments that a gateway's commits leave, and collect their garbage, as `index` would.

It runs in a child process, so that no query waits for the interpreter's lock. What a crash leaves undone
falls to the next writer.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from concurrent.futures.process import BrokenProcessPool

from pitviper.errors import PitviperError
from pitviper.features.isolation import ChildPool
from pitviper.index import MAX_ROWS
from pitviper.index.address import StoreAddress
from pitviper.index.garbage import collect_garbage
from pitviper.index.manifest import read_manifest
from pitviper.index.merging import merge_segments
from pitviper.index.store import Store

COMMITS_BETWEEN_MERGES = 16
QUIET_SECONDS = 60.0
_POLL_SECONDS = 0.25
_log = logging.getLogger(__name__)


class Tidier:
    def __init__(self, store: Callable[[], Store]) -> None:
        self._store = store
        self._commits: dict[str, int] = {}
        """Since the last merge, for each collection that has not been quiet since its last commit."""
        self._due: dict[str, float] = {}
        self._lock, self._stopping, self._child = threading.Lock(), threading.Event(), ChildPool(1)
        self._thread: threading.Thread | None = None

    def note_commit(self, collection: str) -> None:
        with self._lock:
            self._commits[collection] = self._commits.get(collection, 0) + 1
            self._due[collection] = time.monotonic() + QUIET_SECONDS
            if not self._thread:
                self._thread = threading.Thread(target=self._keep_tidying, name="tidier", daemon=True)
                self._thread.start()

    def close(self) -> None:
        with self._lock:
            self._stopping.set()
            self._child.close()

    def _keep_tidying(self) -> None:
        while not self._stopping.wait(_POLL_SECONDS):
            for collection in list(self._due):
                try:
                    self._tidy_if_due(collection)
                except (PitviperError, OSError, BrokenProcessPool, CancelledError) as error:
                    if not self._stopping.is_set():
                        _log.warning("collection %r cannot be tidied: %s", collection, error)

    def _tidy_if_due(self, collection: str) -> None:
        with self._lock:
            is_quiet, commits = self._due[collection] <= time.monotonic(), self._commits.get(collection)
            if self._stopping.is_set() or not (is_quiet or (commits or 0) >= COMMITS_BETWEEN_MERGES):
                return
            self._commits[collection] = 0
            if is_quiet:
                del self._due[collection], self._commits[collection]
            self._child.replace_if_dead()
            tidying = self._child.submit(_tidy, self._store().address, collection, not is_quiet)
        try:
            grace = tidying.result()
        finally:
            with self._lock:
                if is_quiet:
                    self._child.close()
        if is_quiet and commits is not None:
            with self._lock:
                # Once more, when the files that this has replaced have had their grace.
                self._due.setdefault(collection, time.monotonic() + QUIET_SECONDS + grace)


def _tidy(address: StoreAddress, collection: str, more_to_come: bool) -> float:
    """Returns the collection's grace."""
    store = Store(address)
    merge_segments(store, collection, MAX_ROWS, more_to_come=more_to_come)
    collect_garbage(store, collection)
    return read_manifest(store, collection).origin.grace
