"""From a scoring request to its best hits. The answer depends on nothing but the request."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.simd import empty_aligned
from pitviper.index.arrays import Arrays
from pitviper.index.rows import MAX_ROWS, padded
from pitviper.index.store import Store
from pitviper.proto.files import stored
from pitviper.proto.hits import FIRST_GROUP, ROW, SEGMENT, Hits
from pitviper.proto.selection import BestHits
from pitviper.proto.v1.worker_pb2 import GroupQuery, ScoreRequest, ScoreResponse, Unit
from pitviper.worker.checks import array_of, require
from pitviper.worker.lengths import LengthNorm
from pitviper.worker.row_kernels import lie_within
from pitviper.worker.scorers import Job, scorer_for

Rows = NDArray[np.uint16]

_NO_CANDIDATES = np.frombuffer(b"", np.uint16)


def score(store: Store, request: ScoreRequest) -> ScoreResponse:
    units = [_OpenUnit(store, request.collection, unit) for unit in request.units]
    scoring = _Scoring(request.groups, max((unit.end for unit in units), default=0))
    if request.columns:
        return ScoreResponse(columns=[column for unit in units for column in scoring.columns(unit)])
    require(request.top, "top is 0")
    best = BestHits.asked_for(request)
    _run(job for unit in units for job in scoring.offering(unit, best))
    hits = best.hits()
    return ScoreResponse(hits=(_rescored(hits, units, request.again) if request.again else hits).tobytes())


class _OpenUnit:
    def __init__(self, store: Store, collection: str, unit: Unit) -> None:
        self._read, self._named = partial(store.read_arrays, collection), unit.groups
        self._opened: dict[str, tuple[Arrays, str]] = {}
        catalog = self._read(stored(unit.catalog))
        require("ids" in catalog, "the catalog is not one")
        self.segment, self.ids = unit.segment, catalog["ids"]
        self.excluded = np.frombuffer(unit.excluded, np.uint8)
        require(len(self.excluded) in (0, (len(self.ids) + 7) // 8), "a mask does not fit its segment")
        self.first, self.end, self.chosen = unit.first_row, unit.end_row, None
        """Which columns of the scores it fills, and the candidates that they stand for, if any."""
        require(self.first <= self.end <= len(self.ids), "a range of rows is outside its segment")
        if unit.HasField("candidates"):
            chosen = array_of(unit.candidates, np.uint16)
            require(len(chosen) <= self.end - self.first, "there are more candidates than rows")
            require(lie_within(chosen, self.first, self.end), "a candidate is outside its range")
            self.first, self.end, self.chosen = 0, len(chosen), chosen

    def has(self, group: str) -> bool:
        return group in self._named

    def file(self, group: str) -> tuple[Arrays, str]:
        """The arrays of the group's file, and its checksum."""
        if group not in self._opened:
            require(self.has(group), "a group has no file")
            file = stored(self._named[group])
            self._opened[group] = self._read(file), file.checksum
        return self._opened[group]


class _Scoring:
    def __init__(self, queries: Sequence[GroupQuery], columns: int) -> None:
        self._scorers = [scorer_for(query) for query in queries]
        self._norms = {
            group: LengthNorm(self._scorers[group], query.length)
            for group, query in enumerate(queries)
            if query.HasField("length")
        }
        self._groups, width = range(len(queries)), padded(columns)
        self.scores = empty_aligned(len(queries) * width).reshape(len(queries), width)

    def offering(self, unit: _OpenUnit, best: BestHits) -> Iterator[Job]:
        yield from self.filling(unit, unit.first, unit.end, unit.chosen)
        chosen = _NO_CANDIDATES if unit.chosen is None else unit.chosen
        yield partial(
            best.offer, self.scores, unit.first, unit.end, chosen, unit.segment, unit.ids, unit.excluded
        )

    def columns(self, unit: _OpenUnit) -> list[bytes]:
        groups = [group for group in self._groups if unit.has(self._scorers[group].name)]
        _run(self.filling(unit, unit.first, unit.end, unit.chosen, groups))
        return [self.scores[group, unit.first : unit.end].tobytes() for group in groups]

    def filling(
        self, unit: _OpenUnit, first: int, end: int, chosen: Rows | None, groups: Sequence[int] | None = None
    ) -> Iterator[Job]:
        """These columns of the scores: with the chosen rows, or else with the rows of the same numbers."""
        for group in self._groups if groups is None else groups:
            scorer, filled = self._scorers[group], self.scores[group, first:end]
            file, checksum = unit.file(scorer.name)
            if chosen is None:
                yield scorer.range_job(file, len(unit.ids), first, end, self.scores[group])
            else:
                yield scorer.rows_job(file, len(unit.ids), chosen, filled)
            if norm := self._norms.get(group):
                start, rows = (first, _NO_CANDIDATES) if chosen is None else (0, chosen)
                yield norm.dividing(file, checksum, start, rows, filled)


def _rescored(hits: Hits, units: Sequence[_OpenUnit], queries: Sequence[GroupQuery]) -> Hits:
    homes = {unit.segment: unit for unit in units}
    require(
        all(len(unit.ids) == len(homes[unit.segment].ids) for unit in units), "two segments have one number"
    )
    order = (hits[:, SEGMENT] * MAX_ROWS + hits[:, ROW]).argsort()
    segments, rows = hits[order, SEGMENT], array_of(hits[order, ROW].astype(np.uint16).tobytes(), np.uint16)
    spans = zip(
        *(segments.searchsorted(list(homes), side).tolist() for side in ("left", "right")), strict=True
    )
    scoring = _Scoring(queries, len(hits))
    jobs = [
        list(scoring.filling(unit, first, end, rows[first:end]))
        for unit, (first, end) in zip(homes.values(), spans, strict=True)
        if first < end
    ]
    # A group at a time, so that its weights stay in the processor's cache.
    _run(job for alike in zip(*jobs, strict=True) for job in alike)
    rescored = np.empty((len(hits), FIRST_GROUP + len(queries)), np.int64)
    rescored[:, :FIRST_GROUP] = hits[:, :FIRST_GROUP]
    rescored[order, FIRST_GROUP:] = scoring.scores[:, : len(hits)].T
    return rescored


def _run(jobs: Iterable[Job]) -> None:
    for job in list(jobs):
        job()
