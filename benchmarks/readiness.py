"""Seconds from starting `serve` on a warm store until it is ready, against importing its libraries."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.figure import Figure
from benchmarks.queries import random_queries
from benchmarks.workspace import LARGE, Workspace
from tests.support.processes import Server, exchange, is_gone, wait_for

SMALL, COPIES = 10_000, 4
ROUNDS = 5
LIBRARIES = (
    "click, fastapi, google.protobuf.message, grpc, lxml.etree, numba, numpy, prometheus_client, pydantic, "
    "sqlalchemy, uvicorn, xxhash"
)


class Start(NamedTuple):
    ready: float
    answered: float
    """From the start too, for a query that is sent the moment that the server says it is ready."""
    later_query: float


def measure(workspace: Workspace) -> Iterator[Figure]:
    small, large = workspace.derived(SMALL), workspace.derived(LARGE)
    stores = {
        SMALL: (workspace.indexed(small).root, random_queries(small, 20, 1, 30)),
        LARGE * COPIES: (workspace.repeated(large, COPIES).root, random_queries(large, 20, 1, 30)),
    }
    database = workspace.work / "gateway.sqlite"
    # In turns, so that all meet the same noise. The first round fills the caches.
    _, *rounds = [
        (_import_seconds(), *(_start(root, database, queries) for root, queries in stores.values()))
        for _ in range(1 + ROUNDS)
    ]
    imports, *starts = zip(*rounds, strict=True)
    floor, medians = median(imports), [Start(*map(median, zip(*each, strict=True))) for each in starts]
    for images, (ready, answered, later) in zip(stores, medians, strict=True):
        detail = f"{ready:.2f} s against {floor:.2f} s"
        yield Figure(f"{images:,} images: ready, over the imports", ready / floor, detail, at_most=3)
        detail = f"{answered:.2f} s; it took {(answered - ready) * 1e3:.0f} ms, later ones {later * 1e3:.0f}"
        yield Figure(
            f"{images:,} images: first answer, over the imports", answered / floor, detail, at_most=3
        )
    label = f"first answer at {LARGE * COPIES:,} over that at {SMALL:,}"
    yield Figure(label, medians[1].answered / medians[0].answered, at_most=1.25)


def _import_seconds() -> float:
    """In one process, with BLAS as `pitviper` sets it, and without the time that Python takes to end."""
    script, variables = f"import os, {LIBRARIES}; os._exit(0)", os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], env=variables, check=True)
    return time.perf_counter() - started


def _start(store: Path, database: Path, queries: list[bytes]) -> Start:
    started = time.perf_counter()
    with Server(store, "--database", database) as server:
        moments = [time.perf_counter() - started]
        for query in queries:
            assert b"<query-result-element " in exchange(server.mrml_port, query)
            moments.append(time.perf_counter() - started)
        children = server.children()
    wait_for(lambda: all(map(is_gone, children)))
    return Start(moments[0], moments[1], (moments[-1] - moments[-11]) / 10)
