"""The lessons that gateways have sent, and what they make of a search.

A lesson never changes, so its id stands for it, and any that has been let go can be sent again. A request
lists them from the widest scope to the narrowest. Each takes the one before as its starting belief.
"""

import threading
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from cachetools import LRUCache

from pitviper.coordinator.collections.generations import Pins
from pitviper.coordinator.collections.pools import PooledGroup, Weigher
from pitviper.coordinator.learning.contents import content_at, place_of
from pitviper.coordinator.weighers.blocks import BlockWeigher
from pitviper.coordinator.weighers.words import WordWeigher
from pitviper.proto.factors import feature_factors, group_factor
from pitviper.proto.tallies import (
    AGAINST,
    COMPANIONS,
    FEATURES,
    FIRST,
    FOR,
    GROUP,
    SECOND,
    UNIT,
    Table,
    Tally,
    unpack,
)
from pitviper.proto.v1 import coordinator_pb2 as wire

MOST_COMPANIONS = 8
FEW_EXAMPLES = 4
"""With more positive examples than this, a query says enough for itself."""

_KEPT_BYTES, _KEPT_GROUPS = 256 << 20, 256
# Many companions together weigh this many examples, and two that were marked once weigh half of that.
_COMPANY, _FEW_COMPANIONS = 2.0, 2
# Below the example's own, because objects take the example of the highest grade as the query.
_MOST_PER_COMPANION = 0.5


class Lesson:
    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.size = 1000 + 2 * sum(table.nbytes for table in tally.values())

    def companions_of(self, content: int) -> Table:
        """Strongest first."""
        pairs = self._pairs
        return pairs[pairs[:, FIRST].searchsorted(content) : pairs[:, FIRST].searchsorted(content, "right")]

    @cached_property
    def _pairs(self) -> Table:
        """In both directions, with FOR less AGAINST as the one count."""
        table = self.tally.get(COMPANIONS, np.empty((0, 4), np.int64))
        table = table[table[:, FOR] > table[:, AGAINST]]
        pairs = np.concatenate([table, table[:, [SECOND, FIRST, FOR, AGAINST]]])
        pairs[:, FOR] -= pairs[:, AGAINST]
        return np.asfortranarray(
            pairs[np.lexsort((pairs[:, SECOND], -pairs[:, FOR], pairs[:, FIRST])), :AGAINST]
        )


class Lessons:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._known: LRUCache[int, Lesson] = LRUCache(
            _KEPT_BYTES, lambda lesson: min(lesson.size, _KEPT_BYTES)
        )
        self._groups: LRUCache[tuple[Weigher, tuple[int, ...]], PooledGroup] = LRUCache(_KEPT_GROUPS)

    def named_in(self, request: wire.SearchRequest) -> Taught:
        sent = {number: Lesson(unpack(content)) for number, content in request.lesson_contents.items()}
        with self._lock:
            found = {number: sent.get(number) or self._known.get(number) for number in request.lessons}
            self._known.update(sent)
        return Taught(self, found)

    def applied_to(self, group: PooledGroup, lessons: dict[int, Lesson]) -> PooledGroup:
        key = group.weigher, tuple(lessons)
        with self._lock:
            taught = self._groups.get(key)
        if not taught:
            taught = _taught(group, [lesson.tally for lesson in lessons.values()])
            with self._lock:
                self._groups[key] = taught
        return taught


class Taught:
    """One request's lessons."""

    def __init__(self, source: Lessons, found: dict[int, Lesson | None]) -> None:
        self._source, self._lessons = source, {n: lesson for n, lesson in found.items() if lesson}
        self.lacking = [number for number in found if number not in self._lessons]

    def groups(self, groups: Sequence[PooledGroup]) -> list[PooledGroup]:
        return [self._source.applied_to(group, self._lessons) for group in groups]

    def companions(self, request: wire.SearchRequest, pins: Pins) -> list[wire.Example]:
        """Further examples: the images that earlier searches marked as positive together with these."""
        liked = [example.relevance for example in request.examples if example.relevance > 0]
        if not liked or len(liked) > FEW_EXAMPLES or request.objects:
            return []
        marked = list(_indexed(request.examples, pins))
        taken, companions = {content for *_, content in marked}, []
        for collection, relevance, content in (mark for mark in marked if mark[1] > 0):
            snapshot, strengths = pins[collection].snapshot, dict[bytes, float]()
            for other, strength in self._companions_of(content):
                if len(strengths) == MOST_COMPANIONS // len(liked):
                    break
                if other not in taken and (place := place_of(snapshot, other)):
                    taken.add(other)
                    strengths[snapshot.path(place)] = strength / UNIT
            for path, marks in strengths.items():
                share = min(
                    _COMPANY * marks / (sum(strengths.values()) + _FEW_COMPANIONS), _MOST_PER_COMPANION
                )
                name = wire.ImageName(collection=collection, path=path)
                companions.append(wire.Example(relevance=relevance * share, indexed=name))
        return companions

    def _companions_of(self, content: int) -> list[list[int]]:
        """From the narrowest scope that has any."""
        lines = (lesson.companions_of(content) for lesson in reversed(self._lessons.values()))
        return next((table[:, SECOND:].tolist() for table in lines if len(table)), [])


def _indexed(examples: Sequence[wire.Example], pins: Pins) -> Iterator[tuple[str, float, int]]:
    """The collection, relevance and content of each that is an indexed image, or its original."""
    for example in examples:
        name = example.indexed if example.HasField("indexed") else example.extracted.words_of
        if name.collection and (place := pins[name.collection].snapshot.locate([name.path])[0]):
            yield name.collection, example.relevance, content_at(pins[name.collection].snapshot, place)


def _taught(group: PooledGroup, tallies: Sequence[Tally]) -> PooledGroup:
    def tables(name: str) -> list[Table]:
        return [tally[name] for tally in tallies if name in tally]

    features, weigher = tables(f"{FEATURES}{group.name}/{group.version}"), group.weigher
    if features and isinstance(weigher, BlockWeigher | WordWeigher):
        weigher = weigher.favouring(feature_factors(features))
    return group._replace(weigher=weigher, favour=group_factor(tables(GROUP + group.name)))
