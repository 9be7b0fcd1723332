"""Exact scoring of 250,000 distinct images on one core, against SciPy and a compiled postings loop."""

import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from statistics import median

import numba
import numpy as np
from scipy import sparse

from benchmarks.figure import Figure
from benchmarks.workspace import LARGE, Workspace
from pitviper.coordinator.generations import Generation
from pitviper.coordinator.placement import divide
from pitviper.coordinator.weighting import GradedRows, weigh
from pitviper.features.kinds import Blocks
from pitviper.index.snapshot import Snapshot
from pitviper.proto.hits import FIRST_GROUP, ROW, SEGMENT, decode_hits
from pitviper.proto.v1.worker_pb2 import GroupQuery, ScoreRequest
from pitviper.worker.scoring import score

QUERIES = 20
TOP = 30


def measure(workspace: Workspace) -> Iterator[Figure]:
    folder = workspace.derived(LARGE)
    store = workspace.indexed(folder)
    snapshot = Snapshot(store, folder.name)
    generation = Generation(snapshot, partial(divide, workers=1, rows_worth_a_call=1))
    peers = _Peers(snapshot)
    request = partial(ScoreRequest, collection=folder.name, units=generation.runs[0], top=TOP)
    for examples in (1, 5, 20):
        seconds = defaultdict(list)
        for seed in range(QUERIES + 1):
            groups = weigh(generation.weighers, _random_examples(snapshot, examples, seed))
            blocks = [group for group in groups if group.HasField("blocks")]
            # They take turns, so none finds its lists still in the processor's cache.
            contenders = {
                "blocks": partial(score, store, request(groups=blocks)),
                "SciPy": partial(peers.scipy_product, blocks),
                "all": partial(score, store, request(groups=groups)),
                "postings loop": partial(peers.postings_loop, blocks),
            }
            answers = {}
            for name, contender in contenders.items():
                started = time.perf_counter()
                answers[name] = contender()
                seconds[name].append(time.perf_counter() - started)
            peers.check_agreement(decode_hits(answers["blocks"].hits, len(blocks)), answers)
        # The first query compiles and maps.
        ns = {name: median(times[1:]) / LARGE * 1e9 for name, times in seconds.items()}
        for peer, target in (("SciPy", 5), ("postings loop", 2.5)):
            detail = f"{ns['blocks']:.1f} ns an image against {ns[peer]:.0f}"
            yield Figure(
                f"{examples} examples: times faster than {peer}", ns[peer] / ns["blocks"], detail, target
            )
        ratios = ", ".join(f"{ns[peer] / ns['all']:.1f} times {peer}" for peer in ("SciPy", "postings loop"))
        yield Figure(f"{examples} examples: ns an image, with the histograms too", ns["all"], ratios)


def _random_examples(snapshot: Snapshot, count: int, seed: int) -> list[GradedRows]:
    """Unrelated images share the fewest terms, which makes the longest queries. Every third is negative."""
    places = snapshot.live_places(np.random.default_rng([count, seed]).choice(LARGE, count, replace=False))
    groups = snapshot.manifest.feature_set.groups
    return [
        GradedRows(-1 if number % 3 == 2 else 1, {group: snapshot.row(group, place) for group in groups})
        for number, place in enumerate(places)
    ]


class _Peers:
    """The block groups as one CSC matrix each. They only sum scores: the top is not selected."""

    def __init__(self, snapshot: Snapshot) -> None:
        segments = snapshot.manifest.segments
        self._first_rows = np.cumsum([0, *(segment.rows for segment in segments)])
        self._matrices = {}
        for name, group in snapshot.manifest.feature_set.groups.items():
            if isinstance(group.kind, Blocks):
                files = (snapshot.store.read_arrays(snapshot.collection, s.groups[name]) for s in segments)
                parts = [_sparse_rows(group.kind, file["rows"]) for file in files]
                self._matrices[name] = sparse.vstack(parts, "csr").tocsc()

    def scipy_product(self, queries: list[GroupQuery]) -> list[np.ndarray]:
        return [
            matrix[:, terms] @ weights.astype(np.float32) for matrix, terms, weights in self._parts(queries)
        ]

    def postings_loop(self, queries: list[GroupQuery]) -> list[np.ndarray]:
        return [
            _add_postings(
                matrix.indptr.view(np.uint32), matrix.indices.view(np.uint32), terms, weights, LARGE
            )
            for matrix, terms, weights in self._parts(queries)
        ]

    def check_agreement(self, hits: np.ndarray, answers: dict) -> None:
        rows = self._first_rows[hits[:, SEGMENT]] + hits[:, ROW]
        np.testing.assert_array_equal(hits[:, FIRST_GROUP:].T, np.array(answers["postings loop"])[:, rows])
        np.testing.assert_allclose(answers["SciPy"], answers["postings loop"], atol=2**30 * 1e-4)
        best = np.sort(np.sum(answers["postings loop"], axis=0, dtype=np.int64))[::-1][:TOP]
        np.testing.assert_array_equal(hits[:, FIRST_GROUP:].sum(axis=1), best)

    def _parts(self, queries: list[GroupQuery]) -> Iterator[tuple]:
        for query in queries:
            yield (
                self._matrices[query.name],
                np.frombuffer(query.terms, np.int64),
                np.frombuffer(query.weights, np.int32),
            )


def _sparse_rows(kind: Blocks, rows: np.ndarray) -> sparse.csr_matrix:
    values = rows if kind.values > 16 else np.stack([rows & 15, rows >> 4], axis=2).reshape(len(rows), -1)
    held = values >= kind.first_value
    terms = (values + np.arange(kind.positions, dtype=np.int32) * kind.values)[held]
    starts = np.cumsum([0, *held.sum(axis=1)], dtype=np.int32)
    return sparse.csr_matrix(
        (np.ones(len(terms), np.float32), terms, starts), (len(rows), kind.vocabulary_size)
    )


@numba.njit
def _add_postings(starts, postings, terms, weights, images):
    scores = np.zeros(images, np.int32)
    for index in range(len(terms)):
        weight = weights[index]
        for row in postings[starts[terms[index]] : starts[terms[index] + 1]]:
            scores[row] += weight
    return scores
