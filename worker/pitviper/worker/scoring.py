"""From a scoring request to its best hits. The answer depends on nothing but the request."""

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.simd import LANES, aligned
from pitviper.index.arrays import Arrays
from pitviper.index.rows import MAX_ROWS, padded, unpack_mask
from pitviper.index.store import Store, StoredFile
from pitviper.proto.hits import FIRST_GROUP, IMAGE_ID, ROW, SEGMENT, TOTAL, Hits, merge
from pitviper.proto.v1.worker_pb2 import File, ScoreRequest, ScoreResponse, Unit
from pitviper.worker.kernels import sum_groups
from pitviper.worker.scorers import array_of, require, scorer_for


def score(store: Store, request: ScoreRequest) -> ScoreResponse:
    require(request.top, "top is 0")
    search = _Search(store, request)
    for unit in request.units:
        search.add(unit)
    return ScoreResponse(hits=search.best.tobytes())


class _Search:
    def __init__(self, store: Store, request: ScoreRequest) -> None:
        self._store, self._request, self._top = store, request, request.top
        self._scorers = [scorer_for(query) for query in request.groups]
        self._multipliers = np.array([query.multiplier for query in request.groups], np.int64)
        width = padded(min(MAX_ROWS, max((unit.end_row for unit in request.units), default=0)))
        groups = len(self._scorers)
        self._scores = aligned(np.empty(groups * width + LANES, np.int32)).reshape(groups, width)
        self.best: Hits = np.empty((0, FIRST_GROUP + groups), np.int64)

    def add(self, unit: Unit) -> None:
        catalog = self._open(unit.catalog)
        require("ids" in catalog, "the catalog is not one")
        ids, first, end = catalog["ids"], unit.first_row, unit.end_row
        require(first <= end <= len(ids), "a range of rows is outside its segment")
        require(all(scorer.name in unit.groups for scorer in self._scorers), "a group has no file")
        work = [(scorer, self._open(unit.groups[scorer.name])) for scorer in self._scorers]
        if unit.HasField("candidates"):
            chosen = array_of(unit.candidates, np.uint16)
            require(len(chosen) <= end - first, "there are more candidates than rows")
            require(((first <= chosen) & (chosen < end)).all(), "a candidate is outside its range")
            for group, (scorer, file) in enumerate(work):
                scorer.score_rows(file, len(ids), chosen, self._scores[group])
            slots, totals = self._contenders(0, len(chosen))
            rows = chosen[slots]
        else:
            for group, (scorer, file) in enumerate(work):
                scorer.score_range(file, len(ids), first, end, self._scores[group])
            slots, totals = self._contenders(first, end)
            rows = slots
        kept = self._eligible(unit, ids, rows, totals)
        if len(kept) > self._top:
            # All that tie with the last place stay, for the merge to order by id.
            kept = kept[totals[kept] >= np.partition(totals[kept], -self._top)[-self._top]]
        if len(kept):
            hits = np.empty((len(kept), self.best.shape[1]), np.int64)
            hits[:, TOTAL], hits[:, SEGMENT], hits[:, ROW] = totals[kept], unit.segment, rows[kept]
            hits[:, IMAGE_ID], hits[:, FIRST_GROUP:] = ids[rows[kept]], self._scores[:, slots[kept]].T
            self.best = merge([self.best, hits], self._top)

    def _contenders(self, first: int, end: int) -> tuple[NDArray[np.integer], NDArray[np.int64]]:
        """The slots of the scores that could enter the best so far, and their totals."""
        totals = sum_groups(self._scores, self._multipliers, first, end)
        if len(self.best) < self._top:
            return np.arange(first, end), totals
        (reaching,) = (totals >= self.best[-1, TOTAL]).nonzero()
        return first + reaching, totals[reaching]

    def _eligible(
        self, unit: Unit, ids: NDArray[np.int64], rows: NDArray[np.integer], totals: NDArray[np.int64]
    ) -> NDArray[np.intp]:
        eligible = np.ones(len(rows), np.bool_)
        if excluded := unit.excluded:
            require(len(excluded) == (len(ids) + 7) // 8, "a mask does not fit its segment")
            eligible &= ~unpack_mask(np.frombuffer(excluded, np.uint8), len(ids))[rows]
        if self._request.HasField("after"):
            after = self._request.after
            eligible &= (totals < after.total) | ((totals == after.total) & (ids[rows] > after.image_id))
        return eligible.nonzero()[0]

    def _open(self, file: File) -> Arrays:
        return self._store.read_arrays(
            self._request.collection, StoredFile(file.name, file.size, file.checksum)
        )
