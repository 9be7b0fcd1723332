"""Index on a Ray cluster. The driver decides and commits, and never handles a row or a thumbnail.

Small tasks read the pictures, and leave their features in Ray's object store. One task then gathers
a segment's worth, and writes it to the store. So work spreads finely, and segments are still large.
"""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from pitviper.errors import CommitConflict, Unavailable
from pitviper.index.manifest import FeatureSet
from pitviper.index.segment import NewSegment, Write, Written
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.indexing import ray_tasks
from pitviper.indexing.drafts import Draft
from pitviper.indexing.extraction import Task, Unextracted, in_batches
from pitviper.indexing.interrupts import Interrupts
from pitviper.indexing.ray_session import Session
from pitviper.indexing.ray_tasks import MARKER, Held, Order

_BATCH_FILES, _BATCH_BYTES = 64, 16 << 20
_BATCHES_PER_CORE, _MOST_BATCHES = 4, 2048


class RayCrew:
    """It joins the cluster when there is work, so a rescan that finds nothing new needs no Ray."""

    def __init__(self, address: str, store: Store, collection: str, interrupts: Interrupts) -> None:
        self.store, self.collection = store, collection
        self._address, self._interrupts = address, interrupts

    @cached_property
    def session(self) -> Session:
        if self.store.medium.size(MARKER) is None:
            with suppress(CommitConflict):
                self.store.medium.create(MARKER, [])
        return Session(self._address, self._interrupts)

    def extract[Label](
        self, folder: bytes, feature_set: FeatureSet, tasks: Iterable[tuple[Label, Task]]
    ) -> Generator[tuple[Label, Held | Unextracted]]:
        batches, order = in_batches(tasks, _BATCH_FILES, _BATCH_BYTES), self._order(feature_set)
        running: deque[tuple[list[tuple[Label, Task]], Future[Any], Any]] = deque()
        try:
            while True:
                while (not running or len(running) < self._window()) and (batch := next(batches, None)):
                    summary, features = self.session.submit(
                        ray_tasks.extract, order, folder, [task for _, task in batch], results=2
                    )
                    running.append((batch, summary.future(), features))
                if not running:
                    return
                batch, summary, features = running.popleft()
                node, outcomes = self.session.result(summary)
                for (label, task), outcome in zip(batch, outcomes, strict=True):
                    if isinstance(outcome, Held):
                        outcome = outcome._replace(batch=features)
                    elif not outcome.is_lasting:
                        _blame_node_if_readable(node, os.path.join(folder, task.path), task, outcome.reason)
                    yield label, outcome
        finally:
            # The queued ones first, or they would take the cores that the others give up.
            for *_, features in reversed(running):
                self.session.cancel(features)

    def builder(self, base: Snapshot | None, feature_set: FeatureSet) -> RayBuilder:
        return RayBuilder(self, self._order(feature_set), base)

    def merge(self, base: Snapshot, segments: Sequence[int], most_rows: int) -> RemoteSegment:
        order = self._order(base.manifest.feature_set)
        merged = RemoteSegment(self, order, ray_tasks.merge, base.manifest, segments, most_rows)
        rows = ((s, row) for s in segments for row in np.flatnonzero(~base.deleted(s)).tolist())
        merged.paths = [base.catalogs[segment].path(row) for segment, row in islice(rows, most_rows)]
        return merged

    def close(self) -> None:
        if "session" in vars(self):
            self.session.close()

    def _order(self, feature_set: FeatureSet) -> Order:
        return Order(self.store.address.anchored, self.collection, feature_set, ray_tasks.release())

    def _window(self) -> int:
        return min(_BATCHES_PER_CORE * max(1, self.session.cores), _MOST_BATCHES)


class RemoteSegment:
    """A segment that a task writes, and writes again should it be swept before it is committed."""

    def __init__(self, crew: RayCrew, order: Order, task: Callable[..., Any], *arguments: Any) -> None:
        self.feature_set = order.feature_set
        self.paths: list[bytes] = []
        self._crew, self._task, self._arguments = crew, task, (order, *arguments)
        self._started: tuple[Future[tuple[str, NewSegment]], int] | None = None

    def start(self) -> None:
        generation = self._crew.store.latest_generation(self._crew.collection)
        self._started = self._crew.session.submit(self._task, *self._arguments).future(), generation

    @property
    def is_ready(self) -> bool:
        return bool(self._started and self._started[0].done())

    def stored(self, write: Write, generation: int, swept: int) -> Written:
        store, collection = self._crew.store, self._crew.collection
        if not self._started or self._started[1] < swept:
            self.start()
        assert self._started
        node, new = self._crew.session.result(self._started[0])
        if not store.has(collection, new.segment.catalog):
            if store.latest_generation(collection) != generation:
                raise CommitConflict("another writer may have swept the segment")
            raise Unavailable(f"Ray node {node} writes to another store than {store.address} is here")
        return Written(new, self._started[1])

    def close(self) -> None:
        """Ray frees the features that nothing refers to any more."""


class RayBuilder(RemoteSegment):
    def __init__(self, crew: RayCrew, order: Order, base: Snapshot | None) -> None:
        self._drafts: list[Draft[Held]] = []
        super().__init__(crew, order, ray_tasks.build, base.manifest if base else None, self._drafts)

    def add_draft(self, draft: Draft[Held]) -> None:
        self._drafts.append(draft)
        self.paths.append(draft.source.path)


def _blame_node_if_readable(node: str, path: bytes, task: Task, reason: str) -> None:
    with suppress(OSError), open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size == task.size and file.read(1):
            raise Unavailable(
                f"Ray node {node} cannot read {os.fsdecode(path)} ({reason}), and this machine can: "
                "every node needs the folder at the same path"
            )
