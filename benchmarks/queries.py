"""Seeded MRML queries over a folder's images."""

import random
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial
from pathlib import Path
from statistics import mean
from urllib.parse import unquote_to_bytes

from lxml import etree

from benchmarks.timing import timed
from pitviper.coordinator.collections.generations import Generation
from pitviper.coordinator.examples import Marked
from pitviper.coordinator.plans import plan
from pitviper.coordinator.search import DEFAULT_METHOD
from pitviper.coordinator.voices import Leaf
from pitviper.coordinator.workers.stored_rows import read_mapped
from pitviper.index.snapshot import Snapshot
from pitviper.proto.v1.worker_pb2 import GroupQuery
from tests.support.mrml import configure, errors, results, step, url
from tests.support.processes import Server, exchange

Marks = list[tuple[str, int]]
"""URLs and their relevances."""

TOP = 30


class Asker:
    """One session, with one algorithm."""

    def __init__(
        self, server: Server, collection: str, algorithm: str, *, exact: bool = False, attributes: str = ""
    ) -> None:
        """`attributes` are further ones of the `algorithm` element."""
        self.collection, self._port, self._session = collection, server.mrml_port, server.open_session()
        chosen = f'algorithm-id="adefault" collection-id="{collection}" pv-exact="{"yes" if exact else "no"}"'
        assert not errors(server.send(configure(f"{chosen} {attributes}", template=algorithm), self._session))

    def request(self, marks: Marks, top: int = TOP) -> bytes:
        return f'<mrml session-id="{self._session}">{step(*marks, size=top)}</mrml>'.encode()

    def calls(self, queries: list[Marks]) -> list[Callable[[], bytes]]:
        return [partial(self._answer, self.request(marks)) for marks in queries]

    def ranking(self, marks: Marks, top: int = TOP) -> list[tuple[bytes, float]]:
        return results(etree.fromstring(self._answer(self.request(marks, top))))

    def _answer(self, request: bytes) -> bytes:
        reply = exchange(self._port, request)
        assert b"<query-result-element " in reply, reply[:500]
        return reply


@cache
def image_urls(folder: Path) -> list[str]:
    return [url(str(path.relative_to(folder)), folder.name) for path in sorted(folder.glob("*/*"))]


def random_marks(folder: Path, count: int, examples: int) -> list[Marks]:
    """Unrelated images share the fewest terms, which makes the longest queries."""
    chance = random.Random(examples)
    return [_graded(chance.sample(image_urls(folder), examples)) for _ in range(count)]


def feedback_marks(asker: Asker, firsts: list[Marks], examples: int) -> list[Marks]:
    """Each first example, and others from among its best results."""
    chance, queries = random.Random(examples), []
    for first in firsts:
        found = chance.sample(asker.ranking(first, 10 * examples)[4:], examples - 1)
        queries.append(_graded([first[0][0], *(url(path, asker.collection) for path, _ in found)]))
    return queries


def random_queries(folder: Path, count: int, examples: int, top: int) -> list[bytes]:
    """In no session."""
    marks = random_marks(folder, count, examples)
    return [f"<mrml>{step(*graded, size=top)}</mrml>".encode() for graded in marks]


def query_seconds(server: Server, request: bytes, top: int = TOP) -> float:
    seconds, reply = timed(partial(exchange, server.mrml_port, request))
    assert reply.count(b"<query-result-element ") == top, reply[:500]
    return seconds


def recall_of(answers: Iterable[Collection], truths: Iterable[Collection]) -> float:
    return mean(len({*found} & {*true}) / len(true) for found, true in zip(answers, truths, strict=True))


def exact_queries(snapshot: Snapshot, marks: Marks) -> list[GroupQuery]:
    """The weights that `viper` gives these marks."""
    places = snapshot.locate([unquote_to_bytes(image.split("/", 5)[5]) for image, _ in marks])
    groups = snapshot.manifest.searchable.groups
    examples = [
        Marked(relevance, {name: (groups[name].version, row) for name, row in rows.items()})
        for (_, relevance), rows in zip(marks, read_mapped([(snapshot, p) for p in places]), strict=True)
    ]
    return plan([_leaf_of(snapshot)], examples, [], []).queries[snapshot.collection]


@cache
def _leaf_of(snapshot: Snapshot) -> Leaf:
    return Leaf(DEFAULT_METHOD, Generation(snapshot).pooled_with())


def _graded(urls: list[str]) -> Marks:
    """Every third is negative."""
    return [(image, -1 if number % 3 == 2 else 1) for number, image in enumerate(urls)]
