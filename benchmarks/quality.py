"""From `pitviper bench`: mAP of each algorithm, of Viper's options, and with words."""

import os
from collections.abc import Iterator
from itertools import pairwise

from benchmarks.bench import SETS, bench, figures, means, served, written
from benchmarks.figure import Figure
from benchmarks.workspace import Workspace, keywords_in, paths_in
from pitviper.gateway.definitions import WEIGHTINGS
from pitviper.gateway.mrml.attributes import weighting_name
from pitviper.index.store import Store
from pitviper.indexing.indexer import index_folder
from pitviper.indexing.options import IndexOptions

# For each algorithm and set, the targets of the first rounds.
TARGETS = {
    "viper": {"corel1k": [0.545], "corel5k": [0.120]},
    "adefault?pv-features=viper,objects": {
        "corel1k": [0.551, 0.782],
        "corel5k": [0.123, 0.229],
        "emoji": [0.045, 0.121],
        "shapes": [0.573, 0.783],
    },
    "objects": {"emoji": [0.14], "shapes": [0.70]},
}
DRAWINGS = ("emoji", "shapes")
GROUPS = ("colour-histogram", "colour-blocks", "texture-histogram", "texture-blocks")
OPTIONS = [
    *(f"cui-weighting-function={weighting_name(weighting)}" for weighting in WEIGHTINGS),
    *(f"pv-features={group}" for group in GROUPS),
    *(f"cui-pr-percentage-of-features={percentage}" for percentage in (70, 50, 10)),
]
# Each query fetches the whole ranking, which is long in corel5k.
OPTIONS_EVERY = SETS | {"corel5k": 50}
WORDS_EVERY = 50


def measure(workspace: Workspace) -> Iterator[Figure]:
    for name in SETS:
        with served(workspace.with_objects(workspace.data / name), name) as server:
            yield from measure_algorithms(server, name)
            yield from measure_options(server, name)
    yield from measure_words(workspace)


def measure_algorithms(server: str, name: str) -> Iterator[Figure]:
    is_drawn = name in DRAWINGS
    algorithms = [*TARGETS, *["objects?pv-descriptors=paper"] * is_drawn]
    systems = bench(server, algorithms, every=SETS[name], rounds=2 if is_drawn else 1)
    for algorithm, system in zip(algorithms, systems, strict=True):
        targets = TARGETS.get(algorithm, {}).get(name, [])
        if algorithm == "objects" and is_drawn:
            targets = [*targets, *(round(before + 0.001, 3) for before, _ in pairwise(means(system)))]
        yield from figures(f"{name}, {algorithm}", system, targets)
        for turn, found in enumerate(system["rounds"] if algorithm == "objects" and is_drawn else ()):
            _, _, first, *later = found["precision_by_recall"]
            detail = "and at 40, 60, 80 and 100%: " + ", ".join(f"{each:.2f}" for each in later[1::2])
            yield Figure(f"{name}, objects: precision at 20% recall, round {turn}", first, detail)


def measure_options(server: str, name: str) -> Iterator[Figure]:
    systems = bench(server, [f"viper?{option}" for option in OPTIONS], every=OPTIONS_EVERY[name], rounds=1)
    for option, system in zip(OPTIONS, systems, strict=True):
        yield from figures(f"{name}, {option.removeprefix('cui-')}", system)


def measure_words(workspace: Workspace) -> Iterator[Figure]:
    """The queries are among the images whose keywords are not indexed, so no example brings its own."""
    folder, keywords, work = workspace.data / "corel5k", keywords_in(workspace.data), workspace.work
    paths = list(map(os.fsdecode, paths_in(folder)))
    half = ((path, keywords.get(path, "")) for path in paths[1::2])
    table = written(work / "half-of-the-keywords.csv", ("path", "keywords"), half)
    store = Store(workspace.store_of(table))
    index_folder(store, folder, IndexOptions(features=("viper", "text"), annotations=table))
    queries = [path for path in paths[::WORDS_EVERY] if keywords.get(path)]
    pairs = ((q, p) for q in queries for p in paths if os.path.dirname(p) == os.path.dirname(q))
    judgments, alone = written(work / "themes.csv", ("query", "image"), pairs), []
    with served(store, folder.name) as server:
        for label, by_example, by_words in (("words", 0, 1), ("example", 1, 0), ("both", 1, 1)):
            rows = ((query, query * by_example, keywords[query] * by_words) for query in queries)
            asked = written(work / "queries.csv", ("query", "example", "text"), rows)
            (system,) = bench(server, ["viper"], judgments=judgments, queries=asked, rounds=1)
            to_beat = [round(max(alone) + 0.001, 3)] if by_example and by_words else []
            yield from figures(f"corel5k, half annotated, {label}", system, to_beat)
            alone.append(means(system)[0])
