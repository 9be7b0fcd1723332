"""The images of one generation that a query may return, as units of work and as a list to draw from."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pitviper.coordinator.collections.filters import Filter
from pitviper.coordinator.costs import candidate_cost, row_cost
from pitviper.index.rows import MAX_ROWS, pack_mask
from pitviper.index.snapshot import Place, Snapshot
from pitviper.proto.files import wire_file
from pitviper.proto.v1.worker_pb2 import GroupQuery, Unit


class Filtered:
    def __init__(self, snapshot: Snapshot, kept: Filter) -> None:
        self.snapshot = snapshot
        self.allowed = [kept.allowed(snapshot, n) for n in range(len(snapshot.manifest.segments))]
        self.count = sum(int(np.count_nonzero(mask)) for mask in self.allowed)
        self._narrowed: dict[float, list[Unit]] = {}

    @cached_property
    def units(self) -> list[Unit]:
        """Whole segments, but for those that the filter empties."""
        return [self._unit(segment) for segment, mask in enumerate(self.allowed) if mask.any()]

    def narrowed(self, queries: Sequence[GroupQuery] | None) -> list[Unit]:
        """The same rows, as cheaply as these queries can score them. With None, all are in ranges."""
        # To a power of two, so that few forms are kept.
        ratio = 2 ** round(math.log2(candidate_cost(queries) / row_cost(queries))) if queries else math.inf
        if ratio not in self._narrowed:
            self._narrowed[ratio] = [self._narrow(unit, ratio) for unit in self.units]
        return self._narrowed[ratio]

    def place(self, number: int) -> Place:
        return Place(*divmod(int(self._places[number]), MAX_ROWS))

    def only(self, places: Iterable[Place]) -> Listed:
        kept = [place for place in set(places) if self.allowed[place.segment][place.row]]
        return Listed(self.snapshot, np.array(kept, np.int64).reshape(-1, 2))

    @cached_property
    def _places(self) -> NDArray[np.int64]:
        return np.concatenate([np.flatnonzero(mask) + n * MAX_ROWS for n, mask in enumerate(self.allowed)])

    def _unit(self, segment: int) -> Unit:
        allowed = self.allowed[segment]
        unit = _unit_of(self.snapshot, segment)
        if not allowed.all():
            unit.excluded = pack_mask(~allowed).tobytes()
        return unit

    def _narrow(self, whole: Unit, rows_per_candidate: float) -> Unit:
        if not whole.excluded:
            return whole
        rows, unit = np.flatnonzero(self.allowed[whole.segment]), Unit()
        unit.CopyFrom(whole)
        # A folder's images were indexed together, and a keyword's lie anywhere.
        unit.first_row, unit.end_row = rows.item(0), rows.item(-1) + 1
        if len(rows) * rows_per_candidate < unit.end_row - unit.first_row:
            unit.candidates, unit.excluded = rows.astype(np.uint16).tobytes(), b""
        return unit


class Listed:
    def __init__(self, snapshot: Snapshot, places: NDArray[np.int64]) -> None:
        """`places` has a line of segment and row for each image, and no line twice."""
        self.snapshot, self._places = snapshot, np.sort(places[:, 0] * MAX_ROWS + places[:, 1])
        self.count = len(self._places)

    @property
    def units(self) -> list[Unit]:
        rows, units = self._places.astype(np.uint16), []
        starts = self._places.searchsorted(np.arange(len(self.snapshot.manifest.segments) + 1) * MAX_ROWS)
        for segment, (start, stop) in enumerate(pairwise(starts.tolist())):
            if start < stop:
                units.append(_unit_of(self.snapshot, segment))
                units[-1].candidates = rows[start:stop].tobytes()
        return units

    def narrowed(self, _queries: Sequence[GroupQuery] | None) -> list[Unit]:
        return self.units

    def place(self, number: int) -> Place:
        return Place(*divmod(int(self._places[number]), MAX_ROWS))


Scope = Filtered | Listed


def _unit_of(snapshot: Snapshot, number: int) -> Unit:
    segment = snapshot.manifest.segments[number]
    return Unit(
        segment=number,
        catalog=wire_file(segment.catalog),
        groups={name: wire_file(file) for name, file in segment.groups.items()},
        end_row=segment.rows,
    )
