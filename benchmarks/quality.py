"""mAP of `viper` through MRML, before and after one round of feedback."""

from collections.abc import Iterator
from urllib.parse import quote

import numpy as np

from benchmarks.figure import Figure
from benchmarks.workspace import Workspace
from tests.support.mrml import results, step
from tests.support.processes import Server

# Every how many images is a query, and the target.
SETS = {"corel1k": (10, 0.545), "corel5k": (10, 0.120), "emoji": (7, None), "shapes": (7, None)}
MARKED = 20


def measure(workspace: Workspace) -> Iterator[Figure]:
    for name, (every, target) in SETS.items():
        folder = workspace.data / name
        paths = sorted(bytes(path.relative_to(folder)) for path in folder.glob("*/*"))
        with Server(workspace.indexed(folder).root) as server:
            first, second = np.mean([_two_rounds(server, name, query) for query in paths[::every]], axis=0)
        yield Figure(f"{name}: mAP", round(first, 3), at_least=target)
        yield Figure(f"{name}: mAP after feedback", round(second, 3))


def _two_rounds(server: Server, collection: str, query: bytes) -> list[float]:
    marks, average_precisions = {query: 1}, []
    for _ in range(2):
        graded = [(f"{server.origin}/images/{collection}/{quote(path)}", r) for path, r in marks.items()]
        request = step(*graded, size=10_000, attributes='algorithm-id="viper"')
        ranking = [path for path, _ in results(server.ask(f"<mrml>{request}</mrml>")) if path != query]
        relevant = [path.split(b"/")[0] == query.split(b"/")[0] for path in ranking]
        ranks = np.flatnonzero(relevant) + 1
        average_precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
        marks |= {path: 1 if good else -1 for path, good in zip(ranking[:MARKED], relevant, strict=False)}
    return average_precisions
