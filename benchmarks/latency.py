"""One logged MRML query in a configured session, connecting included, against a bare gRPC round trip."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmarks.echo import bare_round_trip
from benchmarks.figure import Figure
from benchmarks.queries import Asker, query_seconds, random_marks
from benchmarks.timing import seconds_of
from benchmarks.workspace import LARGE, Workspace
from tests.support.processes import Server

ROUNDS = 10


def measure(workspace: Workspace) -> Iterator[Figure]:
    # Examples, results, how many queries, and the target.
    small = [(1, 30, 1500, 5), (5, 30, 300, None), (20, 30, 300, None), (1, 1000, 100, None)]
    large = [(1, 30, 200, None), (5, 30, 100, None), (20, 30, 100, None), (1, 10_000, 20, None)]
    for folder, cases in ((workspace.data / "corel1k", small), (workspace.derived(LARGE), large)):
        with Server(workspace.with_objects(folder).root) as server, bare_round_trip() as bare:
            for algorithm, (examples, top, count, target) in product(("viper", "adefault"), cases):
                asker = Asker(server, folder.name, algorithm)
                queries = [asker.request(marks, top) for marks in random_marks(folder, count, examples)]
                ours, floor = [], []
                for turn in range(ROUNDS):
                    floor += [seconds_of(bare) for _ in range(200)]
                    ours += [query_seconds(server, query, top) for query in queries[turn::ROUNDS]]
                median, p99, trip = np.median(ours), np.percentile(ours, 99), np.median(floor)
                detail = f"{median * 1e3:.2f} ms (p99 {p99 * 1e3:.2f}) against {trip * 1e3:.2f} ms"
                label = f"{folder.name}, {algorithm}, {examples} examples, top {top}: trips"
                yield Figure(label, median / trip, detail, at_most=target)
