"""Real pictures, served by other numbers of gRPC workers, sharded either way."""

from collections.abc import Iterator
from itertools import product

from benchmarks.figure import Figure
from benchmarks.queries import random_queries
from benchmarks.workspace import LARGE, Workspace
from tests.support.mrml import results
from tests.support.processes import Server

WORKERS = (1, 3, 7)


def measure(workspace: Workspace) -> Iterator[Figure]:
    folder = workspace.derived(LARGE)
    store = workspace.with_objects(folder).root
    queries = [
        query.decode() for examples in (1, 5, 20) for query in random_queries(folder, 10, examples, 300)
    ]
    answers = []
    for workers, shard_by in product(WORKERS, ("images", "features")):
        with Server(store, "--workers", workers, "--replicas", 2, "--shard-by", shard_by) as server:
            answers.append([tuple(results(server.ask(query))) for query in queries])
    differing = sum(len(set(each)) > 1 for each in zip(*answers, strict=True))
    detail = f"of {len(queries)}, in {len(answers)} layouts of {LARGE:,} images"
    yield Figure("queries whose top 300 differ", differing, detail, at_most=0)
