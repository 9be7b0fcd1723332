"""The displays of 9 that simulated people need to find a picture in corel5k, and the cost of a step."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from statistics import mean, median, stdev

import numpy as np

from benchmarks.figure import Figure
from benchmarks.people import Engine, Judge, by_distance, by_keywords, by_tiny_pictures, displays_needed
from benchmarks.pichunter import PicHunter
from benchmarks.workspace import LARGE, Workspace, keywords_in
from pitviper.cli.searching import local_service
from pitviper.coordinator.browsing.model import Model
from pitviper.coordinator.workers.stored_rows import read_mapped
from pitviper.features.portraits import LAYOUT, SUBJECT, split_portraits, squared_distances
from pitviper.gateway.browsing import USUAL_DISPLAY, Browse, Step
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Example, Indexed, Query
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store

NAME, IMAGES = "corel5k", 4999
TRIALS, ERRORS = 200, 0.2
# Chosen from 0.025, 0.05, 0.1 and 0.2 on the targets for tuning. Usual images are 1 apart.
SPREAD_OF_ALL, SPREAD_OF_LAYOUT = 0.05, 0.1


class Catalogue:
    """A collection's images by their numbers, which are the same in any store."""

    def __init__(self, store: Store) -> None:
        self.service, snapshot = local_service(store), Snapshot(store, NAME)
        places = snapshot.live_places(np.arange(snapshot.manifest.images))
        self.paths = [snapshot.path(place) for place in places]
        self.numbers = {path: number for number, path in enumerate(self.paths)}
        model = Model(snapshot, read_mapped)
        portraits = model.portraits([(snapshot, place) for place in places])
        names, _, sizes = zip(*model.aspects, strict=True)
        self.aspects = dict(zip(names, split_portraits(portraits, sizes), strict=True))

    def distances(self, *names: str) -> np.ndarray:
        """Between all images, with these aspects counting alike."""
        squares = (squared_distances(n, self.aspects[n], self.aspects[n]).astype(np.float32) for n in names)
        return np.sqrt(sum(own / own.mean() for own in squares) / len(names))


class Pitviper:
    def __init__(self, catalogue: Catalogue, seed: int) -> None:
        self._catalogue, self._seed, self._steps = catalogue, seed, []

    def display(self) -> list[int]:
        display = self._catalogue.service.browse(Browse(NAME, self._steps, seed=self._seed))
        return [self._catalogue.numbers[result.path] for result in display.results]

    def hear(self, shown: list[int], picked: list[int]) -> None:
        self._steps.append(Step(*([self._catalogue.paths[n] for n in side] for side in (shown, picked))))


def measure(workspace: Workspace) -> Iterator[Figure]:
    folder, large = workspace.data / NAME, workspace.derived(LARGE)
    plain, learned = Catalogue(workspace.with_objects(folder)), Catalogue(workspace.learned(folder, "dinov2"))
    tiny = by_tiny_pictures([folder / os.fsdecode(path) for path in plain.paths])
    yield from searches(plain, learned, tiny, by_keywords(keywords_in(workspace.data), plain.paths))
    yield from changes_of_mind(plain, tiny)
    for label, store, name in (
        ("5,000, default features", workspace.with_objects(folder), NAME),
        ("5,000, viper alone", workspace.indexed(folder), NAME),
        ("5,000, with dinov2", workspace.learned(folder, "dinov2"), NAME),
        ("250,000, default features", workspace.with_objects(large), large.name),
        ("250,000, viper alone", workspace.indexed(large), large.name),
    ):
        yield cost(label, store, name)


def needed(
    label: str,
    engine: Callable[[int], Engine],
    judge: Judge,
    errors: float,
    change: int = 0,
    trials: int = TRIALS,
) -> Figure:
    counts = [displays_needed(engine(n), judge, IMAGES, n, errors, change) for n in range(trials)]
    detail = f"± {stdev(counts) / trials**0.5:.1f}, median {median(counts):g}"
    return Figure(f"{label}, {errors:.0%} errors", mean(counts), detail)


def searches(plain: Catalogue, learned: Catalogue, tiny: Judge, keywords: Judge) -> Iterator[Figure]:
    yield Figure("chance", by_chance := mean(rank // USUAL_DISPLAY + 1 for rank in range(IMAGES)))
    for errors in (ERRORS, 0):
        for label, catalogue in (("", plain), (", dinov2 indexed", learned)):
            figure = needed(f"by tiny pictures{label}", partial(Pitviper, catalogue), tiny, errors)
            yield replace(figure, at_most=round(by_chance / 10, 1))
        yield needed("by keywords, dinov2 indexed", partial(Pitviper, learned), keywords, errors, trials=100)
    vectors = learned.aspects[SUBJECT].view(np.int8).astype(np.float64)
    meaning = by_distance(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    for label, judge in (("keywords", keywords), ("dinov2, not indexed", meaning)):
        yield needed(f"by {label}", partial(Pitviper, plain), judge, ERRORS, trials=50)


def changes_of_mind(plain: Catalogue, tiny: Judge) -> Iterator[Figure]:
    usual = partial(PicHunter, plain.distances(*plain.aspects), SPREAD_OF_ALL, USUAL_DISPLAY)
    # It is told what this person judges by, which is more than a real one could know.
    told = partial(PicHunter, plain.distances(LAYOUT), SPREAD_OF_LAYOUT, USUAL_DISPLAY)
    for change, errors in ((5, ERRORS), (10, ERRORS), (5, 0), (0, ERRORS)):
        when = f"a change after {change}" if change else "no change"
        yield (ours := needed(f"Pitviper, {when}", partial(Pitviper, plain), tiny, errors, change))
        yield (theirs := needed(f"PicHunter, {when}", usual, tiny, errors, change))
        yield Figure(
            "  the first over the second", ours.value / theirs.value, at_most=0.5 if change else None
        )
        yield needed(f"PicHunter on layout, {when}", told, tiny, errors, change)


def cost(label: str, store: Store, name: str) -> Figure:
    """In one process, in turns with exact default searches by one example. Each step is new to the caches."""
    service, exact, steps_took, searches_took = local_service(store), SearchOptions(exact=True), [], []
    for seed in range(3):
        steps: list[Step] = []
        for _ in range(20):
            started = time.process_time()
            shown = [result.path for result in service.browse(Browse(name, steps, seed=seed)).results]
            between = time.process_time()
            service.search(Query([name], [Example(Indexed(name, shown[-1]))]), exact)
            searches_took.append(time.process_time() - between)
            if steps:
                steps_took.append(between - started)
            steps.append(Step(shown, shown[-1:]))
    step, search = median(steps_took), median(searches_took)
    detail = f"{step * 1e3:.1f} ms and {search * 1e3:.1f} ms"
    return Figure(f"a step over an exact search: {label}", step / search, detail, at_most=3)
