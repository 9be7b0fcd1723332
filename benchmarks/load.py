"""32 clients on a million images, with one core and with two, and a worker's memory over many queries."""

import asyncio
import os
import time
from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np
import psutil

from benchmarks.figure import Figure
from benchmarks.queries import Asker, feedback_marks, random_marks
from benchmarks.workspace import LARGE, MILLION, Workspace
from tests.support.processes import Server

CLIENTS, QUERIES, ROUNDS = 32, 500, 3
MANY_QUERIES = 100_000


def measure(workspace: Workspace) -> Iterator[Figure]:
    folder = workspace.derived(LARGE)
    store, marks = workspace.repeated(folder, MILLION // LARGE).root, random_marks(folder, QUERIES, 1)
    cores = sorted(os.sched_getaffinity(0))
    rates, times = {1: [], 2: []}, []
    os.sched_setaffinity(0, cores[:1])
    narrow = Server(store, "--workers", 1)
    os.sched_setaffinity(0, cores[:2])
    with narrow, Server(store, "--workers", 2) as wide:
        for _ in range(ROUNDS + 1):
            for count, server in (1, narrow), (2, wide):
                # The clients have the server's cores, and no others.
                os.sched_setaffinity(0, cores[:count])
                asker, started = Asker(server, folder.name, "adefault"), time.perf_counter()
                seconds = asyncio.run(_crowd(server, map(asker.request, marks)))
                rates[count].append(QUERIES / (time.perf_counter() - started))
            times.append(seconds)
    os.sched_setaffinity(0, cores)
    # The first round maps the files.
    (one, two), (usual, p99) = (
        (np.median(own[1:]) for own in rates.values()),
        np.percentile(times[1:], [50, 99]),
    )
    yield Figure("queries a second: 2 cores over 1", two / one, f"{two:.0f} against {one:.0f}", at_least=1.7)
    yield Figure(
        "p99 over the median", p99 / usual, f"{p99 * 1e3:.0f} ms against {usual * 1e3:.0f}", at_most=3
    )
    with Server(store, "--workers", 2) as server:
        asker = Asker(server, folder.name, "adefault")
        mixed = [
            *random_marks(folder, 9000, 1),
            *feedback_marks(asker, marks, 5),
            *random_marks(folder, 100, 20),
        ]
        requests, sizes = (
            cycle(map(asker.request, np.random.default_rng(0).permutation(np.array(mixed, object)))),
            [],
        )
        for _ in range(10):
            asyncio.run(_crowd(server, islice(requests, MANY_QUERIES // 10)))
            sizes.append(max(map(_own_megabytes, (c for c in server.children() if _is_worker(c)))))
    detail = f"after each tenth of {MANY_QUERIES:,} queries: {', '.join(f'{size:.0f}' for size in sizes)}"
    yield Figure("a worker's MB beyond its shards", max(sizes), detail, at_most=300)
    yield Figure("its growth over the later half", sizes[-1] / sizes[4], at_most=1.02)


def _is_worker(process: psutil.Process) -> bool:
    return any("worker" in part for part in process.cmdline())


def _own_megabytes(process: psutil.Process) -> float:
    """All that is resident but the store's files, so the libraries' code counts."""
    return sum(part.rss for part in process.memory_maps() if "/files/" not in part.path) / 1e6


async def _crowd(server: Server, requests: Iterator[bytes]) -> list[float]:
    seconds = []

    async def client() -> None:
        for request in requests:
            started = time.perf_counter()
            reader, writer = await asyncio.open_connection("127.0.0.1", server.mrml_port)
            writer.write(request)
            reply = await reader.read()
            writer.close()
            assert b"<query-result-element " in reply, reply[:500]
            seconds.append(time.perf_counter() - started)

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return seconds
