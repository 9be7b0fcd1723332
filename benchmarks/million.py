"""The default search of a million images over MRML, beside SciPy and Faiss. It needs 12 GB of memory."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import faiss
import numba
import numpy as np

from benchmarks.figure import Figure
from benchmarks.peers import Peers, bytes_read
from benchmarks.queries import TOP, Asker, exact_queries, feedback_marks, random_marks
from benchmarks.timing import seconds_of
from benchmarks.workspace import LARGE, MILLION, Workspace
from pitviper.index.snapshot import Snapshot
from tests.support.processes import Server

QUERIES, PEER_QUERIES, DIMENSIONS = 100, 30, 384
ALGORITHMS = "adefault", "viper"


def measure(workspace: Workspace) -> Iterator[Figure]:
    folder = workspace.derived(LARGE)
    snapshot = Snapshot(workspace.repeated(folder, MILLION // LARGE), folder.name)
    with Server(snapshot.store.root) as server:
        askers = {algorithm: Asker(server, folder.name, algorithm) for algorithm in ALGORITHMS}
        one = random_marks(folder, QUERIES, 1)
        yield from _beside_peers(snapshot, askers, one)
        many = {
            "20 marks from the results": feedback_marks(askers["adefault"], one, 20),
            "20 unrelated examples": random_marks(folder, QUERIES, 20),
        }
        for algorithm, asker in askers.items():
            for label, marks in many.items():
                ms = _in_turns({"one": asker.calls(one), "many": asker.calls(marks)})
                detail = f"{ms['many']:.1f} ms against {ms['one']:.1f}"
                yield Figure(f"{algorithm}, {label}: times 1", ms["many"] / ms["one"], detail, at_most=2)
        yield from _exact(snapshot, Asker(server, folder.name, "viper", exact=True), folder)


def _beside_peers(snapshot: Snapshot, askers: dict[str, Asker], marks: list) -> Iterator[Figure]:
    peers, chance = Peers(snapshot), np.random.default_rng(0)
    flat = faiss.IndexFlatIP(DIMENSIONS)
    for _ in range(4):
        flat.add(chance.random((MILLION // 4, DIMENSIONS), np.float32))
    vectors = chance.random((PEER_QUERIES, 1, DIMENSIONS), np.float32)
    ms = _in_turns(
        {name: asker.calls(marks) for name, asker in askers.items()}
        | {"SciPy": [partial(peers.scipy_top, exact_queries(snapshot, m), TOP) for m in marks]}
        | {"Faiss": [partial(flat.search, vector, TOP) for vector in vectors]}
    )
    for algorithm in askers:
        for peer, target in ("SciPy", 15), ("Faiss", 4):
            detail = f"{ms[algorithm]:.1f} ms against {ms[peer]:.0f}"
            yield Figure(f"{algorithm}, 1 example: times {peer}", ms[peer] / ms[algorithm], detail, target)


def _exact(snapshot: Snapshot, asker: Asker, folder: Path) -> Iterator[Figure]:
    memory = np.ones(1 << 27, np.int64)
    for examples in 1, 5, 20:
        marks = random_marks(folder, PEER_QUERIES, examples)
        sizes = [bytes_read(snapshot, exact_queries(snapshot, own)) for own in marks]
        # From the end and the start in turn, so that nothing is still in a cache.
        parts = [memory[: size // 8] if n % 2 else memory[-(size // 8) :] for n, size in enumerate(sizes)]
        ms = _in_turns({"exact": asker.calls(marks), "read": [partial(_read, part) for part in parts]})
        detail = (
            f"{ms['exact']:.1f} ms against {ms['read']:.1f} for {median(sizes) / 1e6:.0f} MB on all cores"
        )
        yield Figure(
            f"exact, {examples} examples: times reading", ms["exact"] / ms["read"], detail, at_most=2
        )


@numba.njit(parallel=True)
def _read(words):
    total = 0
    for at in numba.prange(len(words)):
        total += words[at]
    return total


def _in_turns(contenders: dict[str, list[Callable[[], object]]], rounds: int = 5) -> dict[str, float]:
    """Median milliseconds. Each has a run of calls in every round, so that all meet the same noise."""
    seconds = defaultdict(list)
    for turn in range(rounds):
        for name, calls in contenders.items():
            calls[-1]()
            seconds[name] += map(seconds_of, calls[turn::rounds])
            # Thread pools spin for a while after their work.
            time.sleep(0.25)
    return {name: 1e3 * median(times) for name, times in seconds.items()}
