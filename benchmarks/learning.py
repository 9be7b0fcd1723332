"""First-round P@20 on half of the query images, after simulated searches for the other half."""

import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.figure import Figure
from benchmarks.workspace import Workspace, paths_in
from pitviper.bench.measures import measure as measures_of
from pitviper.cli.searching import local_coordinator
from pitviper.gateway.accounts.viewer import LOCAL, OPERATOR, Person
from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.engines import database_url
from pitviper.gateway.learning.learner import Learner
from pitviper.gateway.learning.shelf import Shelf
from pitviper.gateway.log.entries import Entry, Mark
from pitviper.gateway.log.writer import LogWriter
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Example, Indexed, Query
from pitviper.gateway.service import SearchService
from pitviper.index.address import StoreAddress
from pitviper.index.store import Store

Taste = Callable[[bytes], bytes]
"""An image's class, in someone's eyes."""

# Every how many images is a query, and the target.
SETS = {"corel1k": (10, None), "corel5k": (10, 1.15), "emoji": (7, None)}
SHOWN, ROUNDS, PEOPLE = 20, 3, 5


class Simulation:
    def __init__(self, store: Store, folder: Path, database: Database, algorithm: str) -> None:
        coordinator = local_coordinator(store)
        self._name, self._options = folder.name, SearchOptions(algorithm=algorithm, top=SHOWN + 1)
        self._shelf, self._log = Shelf(database), LogWriter(database)
        self._service = SearchService(coordinator, learning=self._shelf)
        self._learner = Learner(database, coordinator.study)
        self.paths = paths_in(folder)
        self.liked: set[bytes] = set()
        self.seconds: defaultdict[str, list[float]] = defaultdict(list)
        """Of each query with one example, by scope."""

    def search(self, person: str, query: bytes, taste: Taste, *, lies: bool = False) -> None:
        """With learning off. Each round marks all that it shows, and the next step resends all marks."""
        marks = {query: 1.0}
        for _ in range(ROUNDS):
            shown = self._shown(person, "off", marks)
            marks |= {path: 1.0 if (taste(path) == taste(query)) != lies else -1.0 for path in shown}
            logged = [Mark(self._name, path, relevance) for path, relevance in marks.items()]
            self._log.add(Entry(time.time(), "query-step", person, query.hex(), "", {}, logged, LOCAL))
        self._log.flush()
        self.liked.update(path for path, relevance in marks.items() if relevance > 0)

    def learn(self) -> None:
        while self._learner.step():
            pass
        self._shelf.refresh()

    def precisions(self, person: str, scope: str, queries: Sequence[bytes], taste: Taste) -> np.ndarray:
        classes: defaultdict[bytes, dict[bytes, int]] = defaultdict(dict)
        for path in self.paths:
            classes[taste(path)][path] = 1
        rankings = ((self._shown(person, scope, {query: 1}), classes[taste(query)]) for query in queries)
        return np.array([measures_of(*ranked, len(self.paths)).precision_at_20 for ranked in rankings])

    def _shown(self, person: str, scope: str, marks: Mapping[bytes, float]) -> list[bytes]:
        """Without the query, which is the first mark."""
        examples = [Example(Indexed(self._name, path), relevance) for path, relevance in marks.items()]
        service = self._service.seen_by(OPERATOR._replace(claim=Person(person)))
        options, started = self._options.changed({"learning": scope}, {}), time.perf_counter()
        answer = service.search(Query([self._name], examples), options)
        if len(marks) == 1:
            self.seconds[scope].append(time.perf_counter() - started)
        return [result.path for result in answer.results if result.path != next(iter(marks))][:SHOWN]


@contextmanager
def simulation(store: Store, folder: Path, algorithm: str) -> Iterator[Simulation]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Database(database_url(StoreAddress(scratch), None))) as database,
    ):
        yield Simulation(store, folder, database, algorithm)


def measure(workspace: Workspace) -> Iterator[Figure]:
    for name, (every, target) in SETS.items():
        folder = workspace.data / name
        store = workspace.indexed(folder)
        for algorithm in ("viper", "adefault"):
            for scope in ("user", "all"):
                with simulation(store, folder, algorithm) as simulated:
                    label, queries = f"{name}, {algorithm}, {scope}", simulated.paths[::every]
                    yield from gains(simulated, label, scope, queries, target)
            if name == "emoji":
                with simulation(store, folder, algorithm) as simulated:
                    yield from opposed(simulated, f"{name}, {algorithm}", simulated.paths[::every])


def gains(
    simulated: Simulation, label: str, scope: str, queries: Sequence[bytes], target: float | None
) -> Iterator[Figure]:
    """One person makes all the searches for the scope `user`. For `all`, several share them."""
    taught, tested = queries[::2], queries[1::2]
    for query, number in zip(taught, cycle(range(PEOPLE if scope == "all" else 1))):
        simulated.search(f"person {number}", query, os.path.dirname)
    started = time.perf_counter()
    simulated.learn()
    learning = (time.perf_counter() - started) / len(taught)
    before, after = (simulated.precisions("person 0", s, tested, os.path.dirname) for s in ("off", scope))
    yield _gain(label, before, after, target)
    is_new = np.array([query not in simulated.liked for query in tested])
    yield _gain(f"  the {is_new.sum()} of {len(tested)} never marked positive", before[is_new], after[is_new])
    off, on = (1000 * float(np.median(simulated.seconds[each])) for each in ("off", scope))
    yield Figure(
        "  median query, ms", on, f"{off:.2f} when off; {1000 * learning:.1f} to learn from a search"
    )
    if scope == "all":
        for query in queries:
            simulated.search("spoiler", query, os.path.dirname, lies=True)
        simulated.learn()
        spoilt = simulated.precisions("person 0", scope, tested, os.path.dirname)
        yield _gain("  after a spoiler's false marks for every query", before, spoilt, 1 if target else None)


def opposed(simulated: Simulation, label: str, queries: Sequence[bytes]) -> Iterator[Figure]:
    """For the same examples, one wants the symbol by other vendors, and one the vendor's other symbols."""
    tastes = {"symbol": os.path.dirname, "vendor": os.path.basename}
    for person, taste in tastes.items():
        for query in queries[::2]:
            simulated.search(person, query, taste)
    simulated.learn()
    for person, taste in tastes.items():
        before, after = (simulated.precisions(person, s, queries[1::2], taste) for s in ("off", "user"))
        yield _gain(f"{label}, opposed tastes: {person}", before, after, 1.001)


def _gain(label: str, before: np.ndarray, after: np.ndarray, target: float | None = None) -> Figure:
    detail = f"times: from {before.mean():.3f} to {after.mean():.3f}"
    return Figure(label, round(after.mean() / before.mean(), 3), detail, target)
