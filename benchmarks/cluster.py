"""More workers: the time of one query, and what each costs the coordinator."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median

import psutil

from benchmarks.figure import Figure
from benchmarks.queries import query_seconds, random_queries
from benchmarks.workspace import LARGE, MILLION, Workspace
from tests.support.processes import Server, wait_for
from tests.support.roles import Roles, start_all, status_at

QUERIES = 60
WORKERS = (1, 2, 4, 8, 16)


def measure(workspace: Workspace) -> Iterator[Figure]:
    folder = workspace.derived(LARGE)
    stores = {
        LARGE: workspace.indexed(folder).root,
        MILLION: workspace.repeated(folder, MILLION // LARGE).root,
    }
    queries = {examples: random_queries(folder, QUERIES, examples, 30) for examples in (1, 5, 20)}
    for images, store in stores.items():
        with ExitStack() as stack:
            layouts = (["--workers", 1], ["--workers", 2], ["--workers", 2, "--shard-by", "features"])
            servers = [stack.enter_context(Server(store, *layout)) for layout in layouts]
            for examples, asked in queries.items():
                # In turns, so that all meet the same noise.
                rounds = [[query_seconds(server, query) for server in servers] for query in asked]
                one, two, by_features = (1e3 * median(seconds) for seconds in zip(*rounds, strict=True))
                detail = f"{one:.1f} ms against {two:.1f} ms; sharded by features {by_features:.1f} ms"
                label = f"{images:,} images, {examples} examples: 1 worker over 2"
                yield Figure(label, one / two, detail, at_least=1.7 if images == MILLION else None)
    yield from _coordinator_cpu(stores[MILLION], queries[1])


def _coordinator_cpu(store: os.PathLike[str], queries: list[bytes]) -> Iterator[Figure]:
    costs = {}
    with Roles(store, "--log-level", "warning") as roles:
        workers = roles.workers(max(WORKERS))
        start_all(*workers)
        for count in WORKERS:
            coordinator = roles.coordinator(workers[:count], "--replicas", 1)
            gateway = roles.gateway([coordinator])
            start_all(coordinator, gateway)
            wait_for(
                lambda c=coordinator: all(
                    s.placed and s.placed[0] in s.warm for s in status_at(c).collections[0].shards
                )
            )
            # The first round reads the examples' rows.
            for _ in range(2):
                before = sum(psutil.Process(coordinator.process.pid).cpu_times()[:2])
                for query in queries * 2:
                    query_seconds(gateway, query)
                costs[count] = (sum(psutil.Process(coordinator.process.pid).cpu_times()[:2]) - before) / (
                    2 * len(queries)
                )
            gateway.stop()
            coordinator.stop()
            detail = f"{costs[count] * 1e3:.1f} ms a query, heartbeats included"
            yield Figure(
                f"{count} workers: coordinator's CPU over that with 1",
                costs[count] / costs[1],
                detail,
                at_most=count,
            )
