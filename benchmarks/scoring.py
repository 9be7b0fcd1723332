"""Exact scoring of 250,000 distinct images on one core, against SciPy and a compiled postings loop."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from statistics import median

import numpy as np

from benchmarks.figure import Figure
from benchmarks.peers import Peers
from benchmarks.queries import TOP, exact_queries, random_marks
from benchmarks.timing import timed
from benchmarks.workspace import LARGE, Workspace
from pitviper.coordinator.collections.generations import Generation
from pitviper.index.snapshot import Snapshot
from pitviper.proto.hits import TOTAL, decode_hits
from pitviper.proto.v1.worker_pb2 import GroupQuery, ScoreRequest, ScoreResponse
from pitviper.worker.scoring import score

SCOPES = {"four groups": ("blocks", "histogram"), "block groups": ("blocks",)}
QUERIES = 40


def measure(workspace: Workspace) -> Iterator[Figure]:
    folder = workspace.derived(LARGE)
    store = workspace.indexed(folder)
    snapshot = Snapshot(store, folder.name)
    generation = Generation(snapshot)
    peers = Peers(snapshot)
    for scope, kinds in SCOPES.items():
        for examples in (1, 5, 20):
            seconds = defaultdict(list)
            for marks in random_marks(folder, QUERIES + 1, examples):
                groups = [g for g in exact_queries(snapshot, marks) if g.WhichOneof("kind") in kinds]
                request = ScoreRequest(
                    collection=folder.name, groups=groups, units=generation.scope().units, top=TOP
                )
                contenders = {
                    "Pitviper": partial(score, store, request),
                    "SciPy": partial(peers.scipy_product, groups),
                    "postings loop": partial(peers.postings_loop, groups),
                }
                answers = {}
                for name, contender in contenders.items():
                    took, answers[name] = timed(contender)
                    seconds[name].append(took)
                _check_agreement(groups, *answers.values())
            # The first query compiles and maps.
            ns = {name: median(times[1:]) / LARGE * 1e9 for name, times in seconds.items()}
            for peer, target in (("SciPy", 5), ("postings loop", 2.5)):
                detail = f"{ns['Pitviper']:.1f} ns an image against {ns[peer]:.0f}"
                yield Figure(
                    f"{scope}, {examples} examples: times {peer}", ns[peer] / ns["Pitviper"], detail, target
                )


def _check_agreement(groups: list[GroupQuery], ours: ScoreResponse, product: list, loop: list) -> None:
    totals = sum(
        group.multiplier * scores.astype(np.int64) for group, scores in zip(groups, loop, strict=True)
    )
    np.testing.assert_array_equal(decode_hits(ours.hits, len(groups))[:, TOTAL], np.sort(totals)[::-1][:TOP])
    for group, approximate, exact in zip(groups, product, loop, strict=True):
        if group.HasField("blocks"):
            np.testing.assert_allclose(approximate, exact, atol=2**30 * 1e-4)
