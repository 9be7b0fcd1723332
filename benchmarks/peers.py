"""The usual ways to score an inverted file, on the same features."""

from itertools import product

import numba
import numpy as np
from scipy import sparse

from pitviper.features.kinds import Blocks, Kind
from pitviper.index.arrays import Arrays
from pitviper.index.snapshot import Snapshot
from pitviper.proto.v1.worker_pb2 import GroupQuery


class Peers:
    def __init__(self, snapshot: Snapshot) -> None:
        self._matrices, self._shares = {}, {}
        for name, group in snapshot.manifest.feature_set.groups.items():
            parts = [
                _sparse_rows(
                    group.kind, snapshot.store.read_arrays(snapshot.collection, s.groups[name]), s.rows
                )
                for s in snapshot.manifest.segments
            ]
            self._matrices[name] = sparse.vstack(parts, "csr").tocsc()
            if not isinstance(group.kind, Blocks):
                self._shares[name] = self._matrices[name].data.astype(np.uint8)

    def scipy_product(self, queries: list[GroupQuery]) -> list[np.ndarray]:
        """A product cannot intersect histograms, so for those it does less work than it should."""
        return [
            self._matrices[query.name][:, np.frombuffer(query.terms, np.int64)]
            @ np.frombuffer(query.weights, np.int32).astype(np.float32)
            for query in queries
        ]

    def scipy_top(self, queries: list[GroupQuery], top: int) -> np.ndarray:
        parts = zip(queries, self.scipy_product(queries), strict=True)
        return np.argpartition(sum(np.float32(query.multiplier) * part for query, part in parts), -top)[-top:]

    def postings_loop(self, queries: list[GroupQuery]) -> list[np.ndarray]:
        return list(map(self._loop_over, queries))

    def _loop_over(self, query: GroupQuery) -> np.ndarray:
        matrix = self._matrices[query.name]
        scores = np.zeros(matrix.shape[0], np.int32)
        # Unsigned, which spares Numba a test for negative indices at each posting.
        lists = matrix.indptr.view(np.uint32), matrix.indices.view(np.uint32)
        terms = np.frombuffer(query.terms, np.int64), np.frombuffer(query.weights, np.int32)
        if query.HasField("blocks"):
            _add_weights(*lists, *terms, scores)
        else:
            caps = np.frombuffer(query.histogram.caps, np.int32)
            _add_intersections(*lists, self._shares[query.name], *terms, caps, query.histogram.shift, scores)
        return scores


def bytes_read(snapshot: Snapshot, queries: list[GroupQuery]) -> int:
    """Of the bitmaps, postings and columns that an exact search adds up."""
    size = 0
    for query, segment in product(queries, snapshot.manifest.segments):
        file = snapshot.store.read_arrays(snapshot.collection, segment.groups[query.name])
        terms = np.frombuffer(query.terms, np.int64)
        if query.HasField("blocks"):
            (bitmaps, starts), ends = file["directory"][terms].T, file["directory"][terms + 1, 1]
            size += (bitmaps >= 0).sum() * file["bitmaps"].shape[1] * 4 + 2 * (ends - starts).sum()
        else:
            size += len(terms) * segment.rows
    return int(size)


def _sparse_rows(kind: Kind, file: Arrays, count: int) -> sparse.csr_matrix:
    if not isinstance(kind, Blocks):
        return sparse.csr_matrix(file["rows"], dtype=np.float32)
    rows = file["rows"]
    values = rows if kind.values > 16 else np.stack([rows & 15, rows >> 4], axis=2).reshape(count, -1)
    held = values >= kind.first_value
    terms = (values + np.arange(kind.positions, dtype=np.int32) * kind.values)[held]
    starts = np.cumsum([0, *held.sum(axis=1)], dtype=np.int32)
    return sparse.csr_matrix((np.ones(len(terms), np.float32), terms, starts), (count, kind.vocabulary_size))


@numba.njit
def _add_weights(starts, postings, terms, weights, scores):
    for index in range(len(terms)):
        weight = weights[index]
        for row in postings[starts[terms[index]] : starts[terms[index] + 1]]:
            scores[row] += weight


@numba.njit
def _add_intersections(starts, postings, shares, terms, weights, caps, shift, scores):
    for index in range(len(terms)):
        weight, cap = weights[index], caps[index]
        for at in range(np.uint64(starts[terms[index]]), np.uint64(starts[terms[index] + 1])):
            scores[postings[at]] += weight * min(cap, np.int64(shares[at]) << shift)
