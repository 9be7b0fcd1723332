"""The two block groups of a million images, socket to socket, against PISA at its best on the same core."""

import os
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks.figure import Figure
from benchmarks.pisa import ALGORITHMS, ENCODINGS, Pisa, Setting, quantised
from benchmarks.queries import TOP, Asker, exact_queries, image_urls, query_seconds, recall_of
from benchmarks.timing import seconds_of
from benchmarks.workspace import LARGE, Workspace
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from tests.support.processes import Server

SMALL, COPIES = 10_000, 4
RECALL = 0.99
QUERIES, TRIAL_QUERIES, ROUNDS = 40, 3, 4
# A million images take a gigabyte for each encoding, and WAND is slower by orders of magnitude.
# So only the leaders on SMALL images go on.
LEADING_ENCODINGS = "block_simdbp", "block_simple8b", "block_varintgb"
LEADING_ALGORITHMS = "ranked_or_taat", "maxscore", "block_max_maxscore"
LEVELS, KEPT = (31, 63, 127, 255, 1023), (0.9, 0.99)
FIRST = Setting(LEADING_ENCODINGS[0], LEADING_ALGORITHMS[0])


class Contest:
    """The same seeded examples, with Pitviper's own weights, for both engines."""

    def __init__(self, store: Store, folder: Path, encodings: Sequence[str], work: Path) -> None:
        self._root, self._collection, self._database = store.root, folder.name, work / "gateway.sqlite"
        snapshot = Snapshot(store, folder.name)
        self._pisa = Pisa(snapshot, work / "pisa" / store.root.name)
        self._pisa.prepare(encodings)
        self._marks = [[(image, 1)] for image in random.Random(0).sample(image_urls(folder), QUERIES)]
        self._weights = [
            [group for group in exact_queries(snapshot, marks) if group.HasField("blocks")]
            for marks in self._marks
        ]

    def pisa_answers(self, setting: Setting) -> list[set[bytes]]:
        return self._pisa.search(setting, quantised(setting, self._weights), TOP)

    def pisa_seconds(self, setting: Setting, chosen: slice = slice(TRIAL_QUERIES)) -> float:
        """For each query. They go in one call, with their weights ready, and no socket is involved."""
        queries = quantised(setting, self._weights[chosen])
        return seconds_of(partial(self._pisa.search, setting, queries, TOP)) / len(queries)

    def server(self) -> Server:
        return Server(self._root, "--workers", 1, "--database", self._database)

    def our_answers(self, server: Server, *, exact: bool = False) -> list[set[bytes]]:
        asker = self._asker(server, exact=exact)
        return [{path for path, _ in asker.ranking(marks)} for marks in self._marks]

    def our_seconds(self, server: Server, chosen: slice) -> float:
        requests = list(map(self._asker(server).request, self._marks[chosen]))
        return mean(query_seconds(server, request) for request in requests)

    def _asker(self, server: Server, *, exact: bool = False) -> Asker:
        blocks = 'pv-features="colour-blocks,texture-blocks"'
        return Asker(server, self._collection, "viper", exact=exact, attributes=blocks)


def measure(workspace: Workspace, distinct: int = LARGE) -> Iterator[Figure]:
    small, folder = workspace.derived(SMALL), workspace.derived(distinct)
    yield from _all_settings(Contest(workspace.indexed(small), small, ENCODINGS, workspace.work))
    contest = Contest(workspace.indexed(folder), folder, [FIRST.encoding], workspace.work)
    with contest.server() as server:
        exact = contest.our_answers(server, exact=True)
        ours = recall_of(contest.our_answers(server), exact)
    yield Figure(f"{distinct:,} images: Pitviper's recall", ours, at_least=RECALL)
    rough = [FIRST._replace(levels=n) for n in LEVELS] + [FIRST._replace(kept=share) for share in KEPT]
    recalls = {setting: recall_of(contest.pisa_answers(setting), exact) for setting in rough}
    for setting, recall in recalls.items():
        yield Figure(f"{distinct:,} images: PISA's recall", recall, str(setting))
    good = [setting for setting, recall in recalls.items() if recall >= RECALL]
    assert good, "PISA and Pitviper disagree"

    contest = Contest(workspace.repeated(folder, COPIES), folder, LEADING_ENCODINGS, workspace.work)
    with _on_one_core(), contest.server() as server:
        # Neither the encoding nor the algorithm changes an answer.
        best = _fastest(contest, good)
        best = _fastest(contest, [best._replace(encoding=name) for name in LEADING_ENCODINGS])
        best = _fastest(contest, [best._replace(algorithm=name) for name in LEADING_ALGORITHMS])
        contest.our_seconds(server, slice(None))
        # In turns, so that both meet the same noise.
        turns = [slice(turn, None, ROUNDS) for turn in range(ROUNDS)]
        rounds = [(contest.pisa_seconds(best, turn), contest.our_seconds(server, turn)) for turn in turns]
    theirs, ours = (1e3 * mean(seconds) for seconds in zip(*rounds, strict=True))
    detail = f"{ours:.1f} ms against {theirs:.0f} ms with {best}"
    yield Figure(f"{distinct * COPIES:,} images: times PISA", theirs / ours, detail, at_least=2)


def _all_settings(contest: Contest) -> Iterator[Figure]:
    for algorithm in ALGORITHMS:
        # The slow ones are slow by far more than an encoding can make up for.
        tried = ENCODINGS if algorithm in LEADING_ALGORITHMS else [FIRST.encoding]
        times = {encoding: _least_seconds(contest, Setting(encoding, algorithm)) for encoding in tried}
        detail = ", ".join(f"{name} {times[name] * 1e3:.1f}" for name in sorted(times, key=times.get))
        yield Figure(f"{SMALL:,} images: PISA's ms with {algorithm}", 1e3 * min(times.values()), detail)


def _fastest(contest: Contest, settings: Sequence[Setting]) -> Setting:
    return min(settings, key=partial(_least_seconds, contest))


def _least_seconds(contest: Contest, setting: Setting) -> float:
    """The first run reads the lists from the disk."""
    return min(contest.pisa_seconds(setting) for _ in range(2))


@contextmanager
def _on_one_core() -> Iterator[None]:
    """PISA gives a query one thread. The server, its worker and the client inherit this."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
