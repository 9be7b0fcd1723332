"""Seconds from typing a command to its answer, start-up included."""

import time
from collections.abc import Iterator
from statistics import median

from benchmarks.figure import Figure
from benchmarks.workspace import LARGE, Workspace
from tests.support.processes import run

ROUNDS = 5


def measure(workspace: Workspace) -> Iterator[Figure]:
    yield Figure("--help", _median_seconds("--help"))
    for folder in (workspace.data / "corel1k", workspace.derived(LARGE)):
        root, picture = workspace.indexed(folder).root, next(folder.glob("*/*"))
        for label, arguments in {
            "collections": ["collections"],
            "index, with nothing new": ["index", folder],
            "search by an indexed image": ["search", folder.name, "--like", picture.relative_to(folder)],
            "search by a file": ["search", folder.name, "--like", picture],
        }.items():
            yield Figure(f"{folder.name}: {label}", _median_seconds(*arguments, "--store", root))


def _median_seconds(*arguments: object) -> float:
    seconds = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        run(*arguments, check=True)
        seconds.append(time.perf_counter() - started)
    return round(median(seconds), 2)
