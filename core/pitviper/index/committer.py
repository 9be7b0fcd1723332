"""Take images one by one, and commit them as they come.

A commit follows every full segment, and otherwise the clock: soon at first, so that a short run
also leaves something, then seldom enough to cost little.
"""

import logging
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pitviper.index.garbage import collect_garbage
from pitviper.index.interrupts import Interrupts
from pitviper.index.manifest import FeatureSet, Origin
from pitviper.index.merging import merge_segments
from pitviper.index.options import IndexOptions
from pitviper.index.segment import IndexedImage, SegmentBuilder
from pitviper.index.writer import Change, Writer

FIRST_COMMIT_SECONDS = 1.0
LATER_COMMIT_SECONDS = 30.0
_log = logging.getLogger(__name__)


class Committer:
    def __init__(
        self,
        writer: Writer,
        origin: Origin,
        feature_set: FeatureSet,
        options: IndexOptions,
        counts: Counter[str],
    ) -> None:
        """`counts` gains what is committed, by kind of change."""
        self._writer, self._origin, self._feature_set = writer, origin, feature_set
        self._options, self._counts = options, counts
        self._interrupts = Interrupts()
        self._builder: SegmentBuilder | None = None
        self._removed: list[bytes] = []
        self._in_hand: Counter[str] = Counter()
        self._interval, self._due = FIRST_COMMIT_SECONDS, 0.0

    @contextmanager
    def saving_on_interrupt(self) -> Iterator[None]:
        with self._interrupts:
            try:
                yield
            except KeyboardInterrupt:
                if self._builder:
                    _log.warning("saving the %s images in hand", f"{len(self._builder):,}")
                    self._commit({})
                raise
            finally:
                if self._builder is not None:
                    self._builder.close()

    def add(self, image: IndexedImage, kind: str, old_path: bytes | None, *, may_wait: bool) -> None:
        """`may_wait` is for work that is quick to repeat."""
        with self._interrupts.held():
            if self._builder is None:
                self._builder = SegmentBuilder(self._writer.store, self._feature_set)
                self._due = time.monotonic() + self._interval
            self._builder.add(image)
            self._in_hand[kind] += 1
            self._removed += [old_path] if old_path else []
            is_due = not may_wait and time.monotonic() >= self._due
            if not is_due and len(self._builder) < self._options.segment_rows:
                return
            self._commit({})
            self._interval = min(4 * self._interval, LATER_COMMIT_SECONDS)
        store, collection = self._writer.store, self._writer.collection
        merge_segments(store, collection, self._options.segment_rows, more_to_come=True)
        collect_garbage(store, collection, self._options.grace)

    def finish(self, gone: Sequence[bytes], documents: Mapping[str, Mapping[str, Any]]) -> None:
        """Images leave last, so that a run which is cut short has removed nothing."""
        last = self._writer.last
        with self._interrupts.held():
            self._removed += gone
            self._in_hand["removed"] += len(gone)
            if self._builder or (last and (gone or documents or last.origin != self._origin)):
                self._commit(documents)

    def _commit(self, documents: Mapping[str, Mapping[str, Any]]) -> None:
        self._writer.commit(Change(self._builder, self._removed, self._origin, documents=documents))
        if self._builder:
            self._builder.close()
        self._counts += self._in_hand
        self._builder, self._removed, self._in_hand = None, [], Counter()
