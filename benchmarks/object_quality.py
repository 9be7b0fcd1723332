"""mAP of `objects` and `viper` over two rounds of feedback, and the precision by recall."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.figure import Figure
from benchmarks.quality import SETS
from benchmarks.trial import Trial, paths_in
from benchmarks.workspace import Workspace
from pitviper.cores import CORES
from pitviper.index.store import Store

ROUNDS = 3
RECALLS = np.array([0.25, 0.5, 0.75, 1])
TARGETS = {"shapes": 0.70, "emoji": 0.14}
VARIANTS = {
    "viper": {},
    "objects": {"algorithm": "objects"},
    "objects, paper": {"algorithm": "objects", "descriptors": "paper"},
}


def measure(workspace: Workspace) -> Iterator[Figure]:
    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        for name, (every, _) in SETS.items():
            folder = workspace.data / name
            run = partial(_means_of, workspace.with_objects(folder).root, name, paths_in(folder)[::every])
            means = dict(zip(VARIANTS, pool.map(run, VARIANTS.values()), strict=True))
            for variant, rounds in means.items():
                for turn, (mean, *precisions) in enumerate(rounds):
                    to_reach = None
                    if variant == "objects" and name in TARGETS:
                        to_reach = round(rounds[turn - 1, 0] + 0.001, 3) if turn else TARGETS[name]
                    detail = ", ".join(f"{p:.2f} at {r:g}" for p, r in zip(precisions, RECALLS, strict=True))
                    yield Figure(f"{name}: mAP, {variant}, round {turn}", mean, detail, to_reach)


def _means_of(
    root: Path, name: str, queries: list[bytes], variant: Mapping[str, object]
) -> NDArray[np.float64]:
    """For each round, the mAP and then the precision at each level of recall."""
    trial = Trial(Store(root), name)
    measured = [
        [
            [precisions.mean(), *precisions[np.ceil(RECALLS * len(precisions)).astype(int) - 1]]
            for precisions in islice(trial.rounds(query, variant), ROUNDS)
        ]
        for query in queries
    ]
    return np.mean(measured, axis=0).round(3)
