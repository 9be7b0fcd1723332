"""The images of one generation that a query may return, as units of work and as a list to draw from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pitviper.coordinator.filters import Filter
from pitviper.coordinator.placement import RowRange
from pitviper.index.rows import MAX_ROWS, pack_mask
from pitviper.index.snapshot import Place, Snapshot
from pitviper.proto.v1.worker_pb2 import File, Unit

Placement = Callable[[Sequence[int]], list[list[RowRange]]]


class Filtered:
    def __init__(self, snapshot: Snapshot, placement: Placement, kept: Filter) -> None:
        self.snapshot, self._placement = snapshot, placement
        self.allowed = [kept.allowed(snapshot, n) for n in range(len(snapshot.manifest.segments))]
        self.count = sum(int(np.count_nonzero(mask)) for mask in self.allowed)

    @cached_property
    def runs(self) -> list[list[Unit]]:
        """A segment that the filter empties takes no part."""
        runs = self._placement([len(mask) if mask.any() else 0 for mask in self.allowed])
        return [[self._unit(rows) for rows in run] for run in runs if run]

    def place(self, number: int) -> Place:
        return Place(*divmod(int(self._places[number]), MAX_ROWS))

    @cached_property
    def _places(self) -> NDArray[np.int64]:
        return np.concatenate([np.flatnonzero(mask) + n * MAX_ROWS for n, mask in enumerate(self.allowed)])

    def _unit(self, rows: RowRange) -> Unit:
        unit, allowed = _unit_of(self.snapshot, rows), self.allowed[rows.segment]
        if not allowed.all():
            unit.excluded = pack_mask(~allowed).tobytes()
        return unit


class Listed:
    def __init__(self, within: Filtered, places: Iterable[Place]) -> None:
        self.snapshot = within.snapshot
        self._places = sorted({place for place in places if within.allowed[place.segment][place.row]})
        self.count = len(self._places)

    @property
    def runs(self) -> list[list[Unit]]:
        rows, units = defaultdict(list), []
        for place in self._places:
            rows[place.segment].append(place.row)
        for segment, chosen in rows.items():
            units.append(_unit_of(self.snapshot, RowRange(segment, chosen[0], chosen[-1] + 1)))
            units[-1].candidates = np.array(chosen, np.uint16).tobytes()
        return [units] if units else []

    def place(self, number: int) -> Place:
        return self._places[number]


Scope = Filtered | Listed


def _unit_of(snapshot: Snapshot, rows: RowRange) -> Unit:
    segment = snapshot.manifest.segments[rows.segment]
    return Unit(
        segment=rows.segment,
        catalog=File(**asdict(segment.catalog)),
        groups={name: File(**asdict(file)) for name, file in segment.groups.items()},
        first_row=rows.first,
        end_row=rows.end,
    )
