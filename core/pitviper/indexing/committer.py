"""Take images one by one, and commit them as they come.

A commit follows every full segment, and otherwise the clock: soon at first, so that a short run
also leaves something, then seldom enough to cost little. Commits keep their order, although a
crew may be writing several segments at once.
"""

import logging
import time
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pitviper.index.garbage import collect_garbage
from pitviper.index.manifest import FeatureSet, Origin
from pitviper.index.merging import merge_segments
from pitviper.index.writer import Change, Writer
from pitviper.indexing.crew import Builder, Crew
from pitviper.indexing.drafts import Draft
from pitviper.indexing.interrupts import Interrupts
from pitviper.indexing.options import IndexOptions

FIRST_COMMIT_SECONDS = 1.0
LATER_COMMIT_SECONDS = 30.0
_MOST_BEING_WRITTEN = 4
_log = logging.getLogger(__name__)


@dataclass
class _Work:
    """For one commit."""

    builder: Builder[Any] | None = None
    removed: list[bytes] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


class Committer:
    def __init__(
        self,
        writer: Writer,
        origin: Origin,
        feature_set: FeatureSet,
        options: IndexOptions,
        counts: Counter[str],
        crew: Crew[Any],
        interrupts: Interrupts,
    ) -> None:
        """`counts` gains what is committed, by kind of change."""
        self._writer, self._origin, self._feature_set = writer, origin, feature_set
        self._options, self._counts, self._crew, self._interrupts = options, counts, crew, interrupts
        self._open, self._started = _Work(), deque[_Work]()
        self._interval, self._due = FIRST_COMMIT_SECONDS, 0.0

    @contextmanager
    def saving_on_interrupt(self) -> Iterator[None]:
        with self._interrupts:
            try:
                yield
            except KeyboardInterrupt:
                if in_hand := sum(len(builder.paths) for builder in self._builders()):
                    _log.warning("saving the %s images in hand", f"{in_hand:,}")
                    if self._open.builder:
                        self._start()
                    self._commit_all({})
                raise
            finally:
                for builder in self._builders():
                    builder.close()

    def keep(self, documents: Mapping[str, Mapping[str, Any]]) -> None:
        """Before any image."""
        with self._interrupts.held():
            self._writer.commit(Change(documents=documents))

    def add(self, draft: Draft[Any], kind: str, old_path: bytes | None) -> None:
        with self._interrupts.held():
            work = self._open
            if work.builder is None:
                work.builder = self._crew.builder(self._writer.base, self._feature_set)
                self._due = time.monotonic() + self._interval
            work.builder.add_draft(draft)
            work.counts[kind] += 1
            work.removed += [old_path] if old_path else []
            # Work that needed no extraction is quick to repeat, so the clock does not hurry it.
            is_due = draft.found and time.monotonic() >= self._due
            if is_due or len(work.builder.paths) >= self._options.segment_rows:
                self._start()
                self._interval = min(4 * self._interval, LATER_COMMIT_SECONDS)
            if not self._started:
                return
            while len(self._started) > _MOST_BEING_WRITTEN or self._is_next_ready():
                self._commit_next({})
        # A segment that is being written would be taken for a stray.
        if not self._started:
            store, collection, rows = self._writer.store, self._writer.collection, self._options.segment_rows
            merge_segments(store, collection, rows, more_to_come=True, merge=self._crew.merge)
            collect_garbage(store, collection, self._options.grace)

    def finish(self, gone: Sequence[bytes], documents: Mapping[str, Mapping[str, Any]]) -> None:
        """Images leave last, so that a run which is cut short has removed nothing."""
        last, work = self._writer.last, self._open
        with self._interrupts.held():
            work.removed += gone
            work.counts["removed"] += len(gone)
            is_other_origin = last and last.origin != self._origin
            if work.builder or is_other_origin or ((last or self._started) and (gone or documents)):
                self._start()
            self._commit_all(documents)

    def _builders(self) -> list[Builder[Any]]:
        return [work.builder for work in (*self._started, self._open) if work.builder is not None]

    def _start(self) -> None:
        if self._open.builder:
            self._open.builder.start()
        self._started.append(self._open)
        self._open = _Work()

    def _is_next_ready(self) -> bool:
        return bool(self._started and (builder := self._started[0].builder) and builder.is_ready)

    def _commit_all(self, documents: Mapping[str, Mapping[str, Any]]) -> None:
        while self._started:
            self._commit_next(documents if len(self._started) == 1 else {})

    def _commit_next(self, documents: Mapping[str, Mapping[str, Any]]) -> None:
        work = self._started[0]
        self._writer.commit(Change(work.builder, work.removed, self._origin, documents=documents))
        self._counts += self._started.popleft().counts
        if work.builder:
            work.builder.close()
