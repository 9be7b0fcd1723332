"""One logged MRML query in a configured session, connecting included, against a bare gRPC round trip."""

import time
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from benchmarks.echo import bare_round_trip
from benchmarks.figure import Figure
from benchmarks.queries import random_queries
from benchmarks.workspace import LARGE, Workspace
from tests.support.mrml import configure, errors
from tests.support.processes import Server, exchange

ROUNDS = 10


def measure(workspace: Workspace) -> Iterator[Figure]:
    # Examples, results, how many queries, and the target.
    small = [(1, 30, 1500, 5), (5, 30, 300, None), (20, 30, 300, None), (1, 1000, 100, None)]
    large = [(1, 30, 200, None), (5, 30, 100, None), (20, 30, 100, None), (1, 10_000, 20, None)]
    for folder, cases in ((workspace.data / "corel1k", small), (workspace.derived(LARGE), large)):
        with Server(workspace.with_objects(folder).root) as server, bare_round_trip() as bare:
            for algorithm, (examples, top, count, target) in product(("viper", "adefault"), cases):
                session = server.open_session()
                chosen = f'algorithm-id="adefault" collection-id="{folder.name}"'
                assert not errors(server.send(configure(chosen, template=algorithm), session))
                queries = random_queries(folder, count, examples, top, session)
                ours, floor = [], []
                for turn in range(ROUNDS):
                    floor += [_seconds(bare) for _ in range(200)]
                    ours += [_query_seconds(server, query, top) for query in queries[turn::ROUNDS]]
                median, p99, trip = np.median(ours), np.percentile(ours, 99), np.median(floor)
                detail = f"{median * 1e3:.2f} ms (p99 {p99 * 1e3:.2f}) against {trip * 1e3:.2f} ms"
                label = f"{folder.name}, {algorithm}, {examples} examples, top {top}: trips"
                yield Figure(label, median / trip, detail, at_most=target)


def _seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def _query_seconds(server: Server, query: bytes, top: int) -> float:
    started = time.perf_counter()
    reply = exchange(server.mrml_port, query)
    seconds = time.perf_counter() - started
    assert reply.count(b"<query-result-element ") == top, reply[:500]
    return seconds
