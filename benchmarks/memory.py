"""A worker's memory over 100,000 queries from 32 clients, on a million images."""

import asyncio
import random
from collections.abc import Iterator
from itertools import cycle, islice

import psutil

from benchmarks.figure import Figure
from benchmarks.load import crowd
from benchmarks.queries import Asker, feedback_marks, random_marks
from benchmarks.workspace import LARGE, MILLION, Workspace
from tests.support.processes import Server

QUERIES = 100_000


def measure(workspace: Workspace) -> Iterator[Figure]:
    folder, sizes = workspace.derived(LARGE), []
    with Server(workspace.repeated(folder, MILLION // LARGE).root) as server:
        asker, lone = Asker(server, folder.name, "adefault"), random_marks(folder, 9000, 1)
        mixed = [*lone, *feedback_marks(asker, lone[:500], 5), *random_marks(folder, 100, 20)]
        random.Random(0).shuffle(mixed)
        requests = cycle(map(asker.request, mixed))
        for _ in range(10):
            asyncio.run(crowd(server, islice(requests, QUERIES // 10)))
            sizes.append(
                max(_own_megabytes(child) for child in server.children() if "worker" in child.cmdline())
            )
    detail = f"after each tenth of the queries: {', '.join(f'{size:.0f}' for size in sizes)}"
    yield Figure("a worker's MB beyond its shards", max(sizes), detail, at_most=300)
    yield Figure("its growth over the later half", sizes[-1] / sizes[4], at_most=1.02)


def _own_megabytes(process: psutil.Process) -> float:
    """All that is resident but the store's files, so the libraries' code counts."""
    return sum(part.rss for part in process.memory_maps() if "/files/" not in part.path) / 1e6
