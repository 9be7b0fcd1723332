"""From a scoring request to its best hits. The answer depends on nothing but the request."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.simd import empty_aligned
from pitviper.index.arrays import Arrays
from pitviper.index.rows import MAX_ROWS, padded
from pitviper.index.store import Store
from pitviper.proto.files import stored
from pitviper.proto.selection import BestHits
from pitviper.proto.v1.worker_pb2 import File, ScoreRequest, ScoreResponse, Unit
from pitviper.worker.lengths import LengthNorm
from pitviper.worker.scorers import array_of, require, scorer_for

_NO_CANDIDATES = np.frombuffer(b"", np.uint16)


def score(store: Store, request: ScoreRequest) -> ScoreResponse:
    scoring = _Scoring(store, request)
    if request.columns:
        return ScoreResponse(columns=[column for unit in request.units for column in scoring.columns(unit)])
    require(request.top, "top is 0")
    best = BestHits.asked_for(request)
    for unit in request.units:
        scoring.offer(unit, best)
    return ScoreResponse(hits=best.hits().tobytes())


class _Scoring:
    def __init__(self, store: Store, request: ScoreRequest) -> None:
        self._store, self._collection = store, request.collection
        self._scorers = [scorer_for(query) for query in request.groups]
        self._norms = {
            group: LengthNorm(self._scorers[group], query.length)
            for group, query in enumerate(request.groups)
            if query.HasField("length")
        }
        groups = len(self._scorers)
        width = padded(min(MAX_ROWS, max((unit.end_row for unit in request.units), default=0)))
        self._scores = empty_aligned(groups * width).reshape(groups, width)

    def offer(self, unit: Unit, best: BestHits) -> None:
        require(all(scorer.name in unit.groups for scorer in self._scorers), "a group has no file")
        ids, excluded = self._ids(unit), np.frombuffer(unit.excluded, np.uint8)
        require(len(excluded) in (0, (len(ids) + 7) // 8), "a mask does not fit its segment")
        first, end, chosen = self._score(unit, len(ids), range(len(self._scorers)))
        best.offer(self._scores, first, end, chosen, unit.segment, ids, excluded)

    def columns(self, unit: Unit) -> list[bytes]:
        groups = [group for group, scorer in enumerate(self._scorers) if scorer.name in unit.groups]
        first, end, _ = self._score(unit, len(self._ids(unit)), groups)
        return [self._scores[group, first:end].tobytes() for group in groups]

    def _score(self, unit: Unit, rows: int, groups: Iterable[int]) -> tuple[int, int, NDArray[np.uint16]]:
        """Returns which columns of the scores it has filled, and the candidates that they stand for."""
        first, end, chosen = unit.first_row, unit.end_row, _NO_CANDIDATES
        require(first <= end <= rows, "a range of rows is outside its segment")
        if is_listed := unit.HasField("candidates"):
            chosen = array_of(unit.candidates, np.uint16)
            require(len(chosen) <= end - first, "there are more candidates than rows")
            require(((first <= chosen) & (chosen < end)).all(), "a candidate is outside its range")
            first, end = 0, len(chosen)
        for group in groups:
            scorer, scores = self._scorers[group], self._scores[group]
            file = self._open(named := unit.groups[scorer.name])
            if is_listed:
                scorer.score_rows(file, rows, chosen, scores)
            else:
                scorer.score_range(file, rows, first, end, scores)
            if norm := self._norms.get(group):
                norm.apply(
                    file, named.checksum, chosen if is_listed else slice(first, end), scores[first:end]
                )
        return first, end, chosen

    def _ids(self, unit: Unit) -> NDArray[np.int64]:
        catalog = self._open(unit.catalog)
        require("ids" in catalog, "the catalog is not one")
        return catalog["ids"]

    def _open(self, file: File) -> Arrays:
        return self._store.read_arrays(self._collection, stored(file))
