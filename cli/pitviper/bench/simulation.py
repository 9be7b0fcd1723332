"""A simulated person searches: each judge marks what a system shows by their own judgments, and asks again.

A step that fails counts as an empty answer, so no system gains by failing on hard queries.
"""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pitviper.bench.engines import Engine
from pitviper.bench.measures import Measures, measure
from pitviper.bench.topics import Topic
from pitviper.bench.trec import TrecFiles
from pitviper.errors import PitviperError, Unavailable
from pitviper.mrml.client import Mark

MAX_FAILURES_IN_A_ROW = 5


@dataclass(frozen=True)
class Protocol:
    rounds: int
    """Of feedback, after the first answer."""
    marked: int
    depth: int


class _Answer(NamedTuple):
    ranking: list[str]
    shown: list[str]
    """The URLs of the first of them."""


class Simulation:
    def __init__(self, engine: Engine, protocol: Protocol, files: TrecFiles | None) -> None:
        self.engine, self._protocol, self._files = engine, protocol, files
        self.measured: dict[str, dict[str, list[Measures]]] = {}
        """By query, then by judge, for each round."""
        self.seconds: list[list[float]] = [[] for _ in range(protocol.rounds + 1)]
        self.failures: Counter[str] = Counter()
        self.notices: Counter[str] = Counter()
        self.unlisted: str | None = None
        """A result that the random samples never gave, and that no judgment can therefore name."""
        self._failures_in_a_row = 0

    def search(self, topic: Topic, judged: Mapping[str, Mapping[str, int]]) -> None:
        urls = self.engine.listing.urls
        examples = {name: Mark(urls.get(name, name), 1) for name in topic.examples}
        images = len(urls) - sum(name in urls for name in examples)
        first = self._step(topic, examples, 0)
        for judge, grades in judged.items():
            marks, answer = dict(examples), first
            rounds = self.measured.setdefault(topic.id, {})[judge] = []
            for turn in range(self._protocol.rounds + 1):
                if turn:
                    for name, url in zip(answer.ranking, answer.shown, strict=False):
                        marks[name] = Mark(url, 1 if grades.get(name) else -1)
                    answer = self._step(topic, marks, turn)
                rounds.append(measure(answer.ranking, grades, images))
                if self._files:
                    self._files.add_ranking(self.engine.label, judge, turn, topic.id, answer.ranking)

    def _step(self, topic: Topic, marks: Mapping[str, Mark], turn: int) -> _Answer:
        session, listing = self.engine.session, self.engine.listing
        words = {"pv-text": topic.text} if topic.text else {}
        try:
            # People wait for one screen, not for the whole ranking. It goes first, before any cache is warm.
            started = time.perf_counter()
            session.query(marks.values(), self._protocol.marked, words)
            seconds = time.perf_counter() - started
            hits, notices = session.query(marks.values(), min(self._protocol.depth, len(listing.urls)), words)
        except PitviperError as error:
            self._fail(topic, error)
            return _Answer([], [])
        self._failures_in_a_row = 0
        self.seconds[turn].append(seconds)
        self.notices.update(notices)
        urls = {listing.name_of(hit.image): hit.image for hit in hits}
        for example in topic.examples:
            urls.pop(example, None)
        self.unlisted = self.unlisted or min(urls.keys() - listing.urls.keys(), default=None)
        return _Answer(list(urls), list(urls.values())[: self._protocol.marked])

    def _fail(self, topic: Topic, error: PitviperError) -> None:
        self.failures[str(error)] += 1
        self._failures_in_a_row += 1
        if self._failures_in_a_row == MAX_FAILURES_IN_A_ROW or not any(self.seconds):
            raise Unavailable(f"{self.engine.label} failed on the query {topic.id!r}: {error}") from None
