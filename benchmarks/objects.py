"""The CPU that objects add to extraction, and two passes against matching every image, on one core."""

import random
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.bench import SETS
from benchmarks.figure import Figure
from benchmarks.workspace import LARGE, Workspace, paths_in
from pitviper.cli.searching import local_service
from pitviper.features.groups import groups_of
from pitviper.features.picture import decode
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Example, Indexed, Query

TOP = 30
EXTRACTED = 700
# A label, options, chosen objects, whether the best 20 are marked, how many queries, and the target ratio.
CASES = [
    ("objects", {"algorithm": "objects"}, (), False, 100, 10),
    ("objects, 20 marks", {"algorithm": "objects"}, (), True, 30, None),
    ("1 chosen object", {"algorithm": "objects"}, (0,), False, 30, None),
    ("2 chosen objects", {"algorithm": "objects"}, (0, 1), False, 30, None),
    ("the paper's set", {"algorithm": "objects", "descriptors": "paper"}, (), False, 30, None),
    ("adefault", {}, (), False, 30, None),
]


def measure(workspace: Workspace) -> Iterator[Figure]:
    for name in SETS:
        yield extraction(workspace.data / name)
    yield from searches(workspace, workspace.derived(LARGE))


def extraction(folder: Path) -> Figure:
    features, paths, seconds = [groups_of(["viper"]), groups_of(["objects"])], sorted(folder.glob("*/*")), []
    for path in random.Random(0).sample(paths, EXTRACTED):
        with path.open("rb") as file:
            picture = decode(file)
        times = [time.process_time()]
        for groups in features:
            for group in groups:
                group.extract(picture)
            times.append(time.process_time())
        seconds.append(np.diff(times))
    # The first pictures load the kernels.
    viper, objects = np.mean(seconds[100:], axis=0)
    detail = f"{objects * 1e3:.2f} ms against {viper * 1e3:.2f} ms"
    return Figure(f"{folder.name}: extraction, times Viper's groups", objects / viper, detail, at_most=1)


def searches(workspace: Workspace, folder: Path) -> Iterator[Figure]:
    service, paths = local_service(workspace.with_objects(folder)), paths_in(folder)
    for label, stated, objects, is_marked, count, target in CASES:
        options, seconds, recalls = SearchOptions(top=TOP, **stated), [], []
        for path in random.Random(0).sample(paths, len(paths)):
            query = Query([folder.name], [Example(Indexed(folder.name, path))])
            first = service.search(query, options.model_copy(update={"explain": True}))
            if not first.scene or len(first.scene.objects) < len(objects):
                continue
            marked = enumerate(first.results[1:21] if is_marked else ())
            marks = [Example(Indexed(folder.name, result.path), -1 if n % 3 else 1) for n, result in marked]
            query = query._replace(examples=[*query.examples, *marks], objects=objects)
            times = []
            answers = []
            for chosen in options, options.model_copy(update={"exact": True}):
                started = time.perf_counter()
                answers.append({result.path for result in service.search(query, chosen).results})
                times.append(time.perf_counter() - started)
            seconds.append(times)
            recalls.append(len(answers[0] & answers[1]) / TOP)
            if len(recalls) == count:
                break
        quick, exact = np.median(seconds, axis=0)
        detail = f"{quick * 1e3:.1f} ms against {exact * 1e3:.1f} ms"
        yield Figure(f"{folder.name}, {label}: times faster than exact", exact / quick, detail, target)
        yield Figure(f"{folder.name}, {label}: recall", float(np.mean(recalls)), at_least=0.99)
