"""From `pitviper bench`: mAP of the default search with DINOv2, and SigLIP's precision for typed words."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from benchmarks.bench import SETS, bench, figures, served, written
from benchmarks.figure import Figure
from benchmarks.workspace import Workspace, keywords_in

TARGETS = {
    "corel1k": [0.921, 0.984],
    "corel5k": [0.39, 0.54],
    "emoji": [0.431, 0.745],
    "shapes": [0.864, 0.971],
}
KEYWORDS = 50


def measure(workspace: Workspace) -> Iterator[Figure]:
    for name in SETS:
        with served(workspace.learned(workspace.data / name, "dinov2"), name) as server:
            yield from measure_blend(server, name)
    yield measure_captions(workspace)


def measure_blend(server: str, name: str) -> Iterator[Figure]:
    (system,) = bench(server, ["adefault"], every=SETS[name], rounds=1)
    yield from figures(f"{name}, adefault with dinov2", system, TARGETS[name])


def measure_captions(workspace: Workspace) -> Figure:
    """A result is right if it has the keyword. Images have at most five, so right ones are missed."""
    keywords = keywords_in(workspace.data)
    pairs = [(word, path) for path, words in keywords.items() for word in words.split()]
    commonest = dict(Counter(word for word, _ in pairs).most_common(KEYWORDS))
    judgments = written(workspace.work / "keywords.csv", ("query", "image"), pairs)
    rows = ((word, "", word) for word in commonest)
    queries = written(workspace.work / "queries.csv", ("query", "example", "text"), rows)
    with served(workspace.learned(workspace.data / "corel5k", "siglip"), "corel5k") as server:
        (system,) = bench(server, ["adefault"], judgments=judgments, queries=queries, rounds=0, depth=20)
    return Figure(
        f"corel5k, siglip: P@20 of {KEYWORDS} keywords",
        system["rounds"][0]["means"]["precision_at_20"],
        f"{fmean(commonest.values()) / len(keywords):.3f} by chance",
    )
