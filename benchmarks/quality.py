"""mAP before and after one round of feedback: for each weighting, group and pruning level, and with words."""

import csv
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.figure import Figure
from benchmarks.trial import Trial, paths_in
from benchmarks.workspace import Workspace
from pitviper.cores import CORES
from pitviper.gateway.definitions import WEIGHTINGS
from pitviper.index.store import Store
from pitviper.indexing.indexer import index_folder
from pitviper.indexing.options import IndexOptions

# Every how many images is a query, and the target.
SETS = {"corel1k": (10, 0.545), "corel5k": (10, 0.120), "emoji": (7, None), "shapes": (7, None)}
GROUPS = ("colour-histogram", "colour-blocks", "texture-histogram", "texture-blocks")
VARIANTS: list[dict[str, object]] = [
    *({"weighting": weighting} for weighting in WEIGHTINGS),
    *({"groups": group} for group in GROUPS),
    *({"percentage": percentage} for percentage in (70, 50, 20, 10)),
]


def measure(workspace: Workspace) -> Iterator[Figure]:
    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        for name, (every, target) in SETS.items():
            folder = workspace.data / name
            run = partial(_mean_of, workspace.indexed(folder).root, name, paths_in(folder)[::every])
            for variant, (first, second) in zip(VARIANTS, pool.map(run, VARIANTS), strict=True):
                label = f"{name}: mAP, " + " ".join(f"{option} {value}" for option, value in variant.items())
                at_least = target if variant is VARIANTS[0] else None
                yield Figure(label, round(first, 3), f"{second:.3f} after feedback", at_least)
    yield from _measure_words(workspace)


def _mean_of(root: Path, name: str, queries: list[bytes], variant: Mapping[str, object]) -> list[float]:
    trial = Trial(Store(root), name)
    return list(np.mean([trial.two_rounds(query, variant) for query in queries], axis=0))


def _measure_words(workspace: Workspace) -> Iterator[Figure]:
    """The queries are among the images whose keywords are not indexed, so no example brings its own."""
    folder = workspace.data / "corel5k"
    with (workspace.data / "corel5k-keywords.tsv").open(newline="") as file:
        keywords = {os.fsencode(row["path"]): row["keywords"] for row in csv.DictReader(file, delimiter="\t")}
    paths, table = paths_in(folder), workspace.work / "half-of-the-keywords.csv"
    with table.open("w", newline="") as file:
        rows = ((os.fsdecode(path), keywords.get(path, "")) for path in paths[1::2])
        csv.writer(file).writerows([("path", "keywords"), *rows])
    store = Store(workspace.store_of(table))
    index_folder(store, folder, IndexOptions(features=("viper", "text"), annotations=table))
    trial, queries = (
        Trial(store, folder.name),
        [path for path in paths[:: SETS[folder.name][0]] if keywords.get(path)],
    )
    best_alone = 0.0
    for label, by_example, by_words in (
        ("words", False, True),
        ("example", True, False),
        ("both", True, True),
    ):
        rounds = [
            trial.two_rounds(q, {}, keywords[q] if by_words else "", by_example=by_example) for q in queries
        ]
        first, second = np.mean(rounds, axis=0)
        to_beat = round(best_alone + 0.001, 3) if by_example and by_words else None
        yield Figure(
            f"corel5k, half annotated: mAP, {label}", round(first, 3), f"{second:.3f} after feedback", to_beat
        )
        best_alone = max(best_alone, first)
