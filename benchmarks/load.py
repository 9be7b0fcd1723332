"""32 clients on a million images, with one core and with two."""

import asyncio
import os
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.figure import Figure
from benchmarks.queries import Asker, random_marks
from benchmarks.workspace import LARGE, MILLION, Workspace
from tests.support.processes import Server

CLIENTS, QUERIES, ROUNDS = 32, 500, 3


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
                seconds = asyncio.run(crowd(server, map(asker.request, marks)))
                rates[count].append(QUERIES / (time.perf_counter() - started))
            times.append(seconds)
    os.sched_setaffinity(0, cores)
    # The first round maps the files.
    one, two = (np.median(own[1:]) for own in rates.values())
    usual, p99 = np.percentile(times[1:], [50, 99])
    yield Figure("queries a second: 2 cores over 1", two / one, f"{two:.0f} against {one:.0f}", at_least=1.7)
    yield Figure(
        "p99 over the median", p99 / usual, f"{p99 * 1e3:.0f} ms against {usual * 1e3:.0f}", at_most=3
    )


async def crowd(server: Server, requests: Iterator[bytes]) -> list[float]:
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
