"""Find a collection's duplicates beside the queries: one job at a time, in a child process of low priority.

A result stands until a picture joins, leaves or changes. Edits and merges do not end it. The same pictures
give the same groups, so the pages of any two gateways fit together.
"""

import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xxhash
from cachetools import LRUCache

from pitviper.documents import DuplicatesState
from pitviper.errors import PitviperError, Unavailable
from pitviper.features.isolation import ChildPool
from pitviper.index.address import StoreAddress
from pitviper.index.manifest import read_manifest
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store

if TYPE_CHECKING:
    from pitviper.duplicates.finder import Copy

_KEPT = 16
_NICENESS = 10
_POLL_SECONDS = 0.1


class Finding(NamedTuple):
    pictures: str
    """A digest of the paths and contents that were compared."""
    images: int
    groups: list[list[Copy]]
    spare_bytes: int


class Standing(NamedTuple):
    state: DuplicatesState
    done: int
    total: int
    """`done` and `total` count thumbnails."""
    finding: Finding | None
    """Until the state is `done`, an earlier one, if any."""


@dataclass
class _Job:
    state: DuplicatesState = "done"
    done: int = 0
    total: int = 0
    finding: Finding | None = None
    fault: PitviperError | None = None


class DuplicateJobs:
    def __init__(self, store: Callable[[], Store]) -> None:
        self._store, self._child = store, ChildPool(1)
        self._jobs = LRUCache[tuple[str, str], _Job](_KEPT)
        # Apart, so that one which the cache drops is not started again while it waits.
        self._unfinished: dict[tuple[str, str], _Job] = {}
        self._digests = LRUCache[tuple[str, float], str](_KEPT)
        self._lock, self._running = threading.Lock(), threading.Lock()
        self._is_closed = False

    def standing(self, collection: str, strictness: str) -> Standing:
        """Starts the job if it is needed. A job that has failed raises its error once."""
        pictures = self._pictures_of(collection)
        with self._lock:
            key = collection, strictness
            job = self._unfinished.get(key) or self._jobs.setdefault(key, _Job())
            if fault := job.fault:
                job.fault = None
                raise fault
            if job.state == "done" and (not job.finding or job.finding.pictures != pictures):
                job.state, job.done, job.total = "waiting", 0, 0
                self._unfinished[key] = job
                work = partial(self._run, job, collection, strictness)
                threading.Thread(target=work, name="duplicates", daemon=True).start()
            return Standing(job.state, job.done, job.total, job.finding)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._child.close()

    def _pictures_of(self, collection: str) -> str:
        manifest = read_manifest(store := self._store(), collection)
        with self._lock:
            known = self._digests.get(key := (collection, manifest.committed_at))
        digest = known or _digest(Snapshot(store, collection, manifest))
        with self._lock:
            self._digests[key] = digest
        return digest

    def _run(self, job: _Job, collection: str, strictness: str) -> None:
        finding = job.finding
        fault: PitviperError | None = Unavailable("the search for duplicates crashed, or ran out of memory")
        try:
            with self._running, suppress(BrokenProcessPool, CancelledError):
                finding, fault = self._follow(job, collection, strictness), None
        except PitviperError as error:
            fault = error
        finally:
            with self._lock:
                job.state, job.finding, job.fault = "done", finding, fault
                self._jobs[collection, strictness] = self._unfinished.pop((collection, strictness))

    def _follow(self, job: _Job, collection: str, strictness: str) -> Finding:
        address, (news, sender) = self._store().address, multiprocessing.Pipe(duplex=False)
        with news, sender:
            with self._lock:
                if self._is_closed:
                    raise Unavailable("the gateway is stopping")
                running = self._child.submit(_find, address, collection, strictness, sender)
            try:
                job.state = "reading"
                while not running.done():
                    if news.poll(_POLL_SECONDS):
                        job.done, job.total = news.recv()
                        job.state = "reading" if job.done < job.total else "comparing"
                return running.result()
            finally:
                # It would keep a large collection's worth of memory.
                with self._lock:
                    self._child.close()


def _find(address: StoreAddress, collection: str, strictness: str, news: Connection) -> Finding:
    # Imported here, so that a gateway's start does not load the kernels.
    from pitviper.duplicates.finder import find_duplicates

    os.nice(_NICENESS)
    snapshot = Snapshot(Store(address), collection)
    groups = find_duplicates(snapshot, strictness, lambda *progress: news.send(progress))
    spare = sum(copy.size for copies in groups for copy in copies[1:])
    return Finding(_digest(snapshot), snapshot.manifest.images, groups, spare)


def _digest(snapshot: Snapshot) -> str:
    rows = [np.empty((0, 3), np.int64)]
    for segment, catalog in enumerate(snapshot.catalogs):
        hashes = catalog.arrays["content_hashes"].view(np.int64)
        rows.append(np.column_stack([catalog.ids, hashes])[~snapshot.deleted(segment)])
    live = np.concatenate(rows)
    return xxhash.xxh3_128_hexdigest(live[live[:, 0].argsort()].tobytes())
