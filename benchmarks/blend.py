"""mAP of the default search, without and with DINOv2, and SigLIP's precision for typed words."""

import csv
import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.figure import Figure
from benchmarks.quality import SETS
from benchmarks.trial import Trial, paths_in
from benchmarks.workspace import Workspace
from pitviper.cli.searching import local_service
from pitviper.cores import CORES
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Query
from pitviper.index.store import Store

# For each choice of groups, the targets before and after feedback, in the order of SETS.
TARGETS = {
    "viper,objects": [(0.551, 0.782), (0.123, 0.229), (0.045, 0.121), (0.573, 0.783)],
    "viper,objects,dinov2": [(0.921, 0.984), (0.39, 0.54), (0.431, 0.745), (0.864, 0.971)],
}
KEYWORDS, SHOWN = 50, 20


def measure(workspace: Workspace) -> Iterator[Figure]:
    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        for number, (name, (every, _)) in enumerate(SETS.items()):
            folder = workspace.data / name
            root, queries = workspace.learned(folder, "dinov2").root, paths_in(folder)[::every]
            runs = {groups: pool.submit(mean_of, root, name, queries, groups) for groups in TARGETS}
            for groups, run in runs.items():
                for when, value, target in zip(
                    ("mAP", "after feedback"), run.result(), TARGETS[groups][number], strict=True
                ):
                    yield Figure(f"{name}, {groups}: {when}", round(value, 3), at_least=target)
    yield measure_captions(workspace)


def mean_of(root: Path, name: str, queries: list[bytes], groups: str) -> list[float]:
    trial, options = Trial(Store(root), name), {"algorithm": "adefault", "groups": groups}
    return list(np.mean([trial.two_rounds(query, options) for query in queries], axis=0))


def measure_captions(workspace: Workspace) -> Figure:
    """A result is right if it has the keyword. Images have at most five, so right ones are missed."""
    with (workspace.data / "corel5k-keywords.tsv").open(newline="") as file:
        keywords = {
            os.fsencode(row["path"]): row["keywords"].split() for row in csv.DictReader(file, delimiter="\t")
        }
    service, precisions = local_service(workspace.learned(workspace.data / "corel5k", "siglip")), []
    commonest = Counter(word for words in keywords.values() for word in words).most_common(KEYWORDS)
    for word, _ in commonest:
        results = service.search(Query(["corel5k"], text=word), SearchOptions(top=SHOWN)).results
        precisions.append(sum(word in keywords.get(result.path, ()) for result in results) / SHOWN)
    by_chance = np.mean([count for _, count in commonest]) / len(keywords)
    return Figure(
        f"corel5k, siglip: P@{SHOWN} of {KEYWORDS} keywords",
        np.mean(precisions),
        f"{by_chance:.3f} by chance",
    )
