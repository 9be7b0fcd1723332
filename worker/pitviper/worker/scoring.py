"""From a scoring request to its best hits. The answer depends on nothing but the request."""

import numpy as np

from pitviper.compiled.simd import empty_aligned
from pitviper.index.arrays import Arrays
from pitviper.index.rows import MAX_ROWS, padded
from pitviper.index.store import Store, StoredFile
from pitviper.proto.v1.worker_pb2 import File, ScoreRequest, ScoreResponse, Unit
from pitviper.worker.lengths import LengthNorm
from pitviper.worker.scorers import array_of, require, scorer_for
from pitviper.worker.selection import BestHits

_NO_CANDIDATES = np.frombuffer(b"", np.uint16)


def score(store: Store, request: ScoreRequest) -> ScoreResponse:
    require(request.top, "top is 0")
    search = _Search(store, request)
    for unit in request.units:
        search.add(unit)
    return ScoreResponse(hits=search.best.hits().tobytes())


class _Search:
    def __init__(self, store: Store, request: ScoreRequest) -> None:
        self._store, self._collection = store, request.collection
        self._scorers = [scorer_for(query) for query in request.groups]
        self._norms = {
            group: LengthNorm(self._scorers[group], query.length)
            for group, query in enumerate(request.groups)
            if query.HasField("length")
        }
        ends = [min(MAX_ROWS, unit.end_row) for unit in request.units]
        groups, width = len(self._scorers), padded(max(ends, default=0))
        self._scores = empty_aligned(groups * width).reshape(groups, width)
        after = (request.after.total, request.after.image_id) if request.HasField("after") else None
        self.best = BestHits(
            min(request.top, sum(ends)), [query.multiplier for query in request.groups], after
        )

    def add(self, unit: Unit) -> None:
        catalog = self._open(unit.catalog)
        require("ids" in catalog, "the catalog is not one")
        ids, first, end, files = catalog["ids"], unit.first_row, unit.end_row, unit.groups
        require(first <= end <= len(ids), "a range of rows is outside its segment")
        require(all(scorer.name in files for scorer in self._scorers), "a group has no file")
        excluded = np.frombuffer(unit.excluded, np.uint8)
        require(len(excluded) in (0, (len(ids) + 7) // 8), "a mask does not fit its segment")
        work = [(s, self._open(files[s.name]), self._scores[group]) for group, s in enumerate(self._scorers)]
        chosen = _NO_CANDIDATES
        if unit.HasField("candidates"):
            chosen = array_of(unit.candidates, np.uint16)
            require(len(chosen) <= end - first, "there are more candidates than rows")
            require(((first <= chosen) & (chosen < end)).all(), "a candidate is outside its range")
            for scorer, file, scores in work:
                scorer.score_rows(file, len(ids), chosen, scores)
            first, end = 0, len(chosen)
        else:
            for scorer, file, scores in work:
                scorer.score_range(file, len(ids), first, end, scores)
        for group, norm in self._norms.items():
            scorer, file, scores = work[group]
            rows = chosen if unit.HasField("candidates") else slice(first, end)
            norm.apply(file, files[scorer.name].checksum, rows, scores[first:end])
        self.best.offer(self._scores, first, end, chosen, unit.segment, ids, excluded)

    def _open(self, file: File) -> Arrays:
        return self._store.read_arrays(self._collection, StoredFile(file.name, file.size, file.checksum))
