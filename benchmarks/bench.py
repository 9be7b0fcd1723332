"""The test sets, and `pitviper bench` run on them as a user would run it."""

import csv
import json
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.figure import Figure
from pitviper.index.store import Store
from tests.support.processes import COMMAND, Server

SETS = {"corel1k": 10, "corel5k": 10, "emoji": 7, "shapes": 7}
"""Every how many images is a query."""


def written(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


@contextmanager
def served(store: Store, collection: str) -> Iterator[str]:
    with Server(store.root, "--workers", 1, "--log-days", 0) as server:
        yield f"127.0.0.1:{server.mrml_port}/{collection}"


def bench(server: str, algorithms: Iterable[str], **options: object) -> list[dict]:
    """Each system's results."""
    stated = [*(f"--algorithm={each}" for each in algorithms), *(f"--{n}={v}" for n, v in options.items())]
    printed = subprocess.check_output([*COMMAND, "bench", server, "--json", *stated])
    return json.loads(printed)["systems"]


def means(system: dict) -> list[float]:
    return [round(each["means"]["average_precision"], 3) for each in system["rounds"]]


def figures(label: str, system: dict, targets: Sequence[float] = ()) -> Iterator[Figure]:
    """The mAP of each round. The first rounds have the targets."""
    for turn, (mean, found) in enumerate(zip(means(system), system["rounds"], strict=True)):
        gain = found["against_first"].get("average_precision")
        detail = f"{gain['mean']:+.3f} ± {gain['margin']:.3f} against the first" if gain else ""
        yield Figure(
            f"{label}: mAP, round {turn}", mean, detail, targets[turn] if turn < len(targets) else None
        )
