"""Merge small segments, and rewrite those with many deleted rows. No merge changes an answer."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from itertools import accumulate, chain, islice
from typing import NamedTuple

import numpy as np

from pitviper.errors import Outdated
from pitviper.index.segment import Addition, SegmentBuilder
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.index.writer import Change, Writer

_FULL_ENOUGH = 0.875
_MOST_DELETED = 0.2
# A segment is left alone once it has this many times the rows of all smaller ones together.
_STEP = 4
# Rewriting this few rows costs about as much as a commit does anyway.
_CHEAP_ROWS = 2048
_MOST_SMALL_SEGMENTS = 16


class Size(NamedTuple):
    rows: int
    live: int


def choose_merge(sizes: Sequence[Size], most_rows: int, *, more_to_come: bool) -> list[int]:
    """The segments to take images from, in that order, until a new one is full. Empty if all is well."""
    small = [n for n, size in enumerate(sizes) if size.live < _FULL_ENOUGH * most_rows]
    small.sort(key=lambda number: sizes[number].live)
    totals = list(accumulate((sizes[number].live for number in small), initial=0))
    if totals[-1] >= most_rows:
        return small
    if more_to_come and len(small) <= _MOST_SMALL_SEGMENTS:
        return []
    # With a commit for each upload, even cheap rewrites would fill the disk within the grace period.
    cheap = 0 if more_to_come else _CHEAP_ROWS
    for rank in reversed(range(len(small))):
        rows, live = sizes[small[rank]]
        if live < (1 - _MOST_DELETED) * rows or (rank and live <= max(cheap, _STEP * totals[rank])):
            return small[: rank + 1]
    return []


def merge_here(base: Snapshot, segments: Sequence[int], most_rows: int) -> SegmentBuilder:
    images = (base.images(segment, np.flatnonzero(~base.deleted(segment))) for segment in segments)
    with ExitStack() as on_failure:
        builder = on_failure.enter_context(closing(SegmentBuilder(base.store, base.manifest.feature_set)))
        for image in islice(chain.from_iterable(images), most_rows):
            builder.add(image)
        on_failure.pop_all()
    return builder


def merge_segments(
    store: Store,
    collection: str,
    most_rows: int,
    *,
    more_to_come: bool = False,
    merge: Callable[[Snapshot, Sequence[int], int], Addition] = merge_here,
) -> None:
    """Until all is well. It gives way to any other writer that changes the same images."""
    while (writer := Writer(store, collection)).base:
        manifest = writer.base.manifest
        # Segments that still lack a group are about to be rewritten anyway.
        whole = [
            n for n, s in enumerate(manifest.segments) if len(s.groups) == len(manifest.feature_set.groups)
        ]
        sizes = [Size(manifest.segments[n].rows, manifest.segments[n].live) for n in whole]
        if not (chosen := choose_merge(sizes, most_rows, more_to_come=more_to_come)):
            return
        segments = [whole[number] for number in chosen]
        try:
            with writer.reading_base(), closing(merge(writer.base, segments, most_rows)) as merged:
                writer.commit(Change(added=merged, is_merge=True))
        except Outdated:
            return
