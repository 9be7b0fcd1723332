"""From methods, examples and words to what the workers of each collection are to add up.

Each group is a voice, normalised apart, and so are typed words. A method's score is the weighted
mean of the voices that have anything to say, and a query's that of its methods. All the voices of
all methods go into one request, so a meta query is merged exactly.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pitviper.coordinator.examples import Marked
from pitviper.coordinator.voices import Chorus, Leaf, Voice
from pitviper.coordinator.weighers.objects import WeighedScene
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.proto.v1.worker_pb2 import GroupQuery

_GREATEST_TOTAL = 1 << 61


class Plan(NamedTuple):
    queries: dict[str, list[GroupQuery]]
    """By collection."""
    scale: float
    """The total that stands for a score of 1."""
    by_examples: bool
    by_words: bool
    """Whether the examples, and the typed words, have anything to say."""
    shares: list[tuple[Voice, float]]
    """Each voice, with its share of all the weight."""
    examples: Sequence[Marked]
    scenes: list[WeighedScene | None]
    """One for each method that matches objects, or None if its query is blank."""
    weights: dict[str, float]
    """Each group's share of all the weight."""


def plan(
    leaves: Sequence[Leaf],
    examples: Sequence[Marked],
    words: Sequence[wire.Words],
    objects: Sequence[int],
    features: int = 0,
) -> Plan:
    """`features` is the most of each block group to evaluate, or 0 for all."""
    choruses = [Chorus(leaf, examples, words, objects, features) for leaf in leaves]
    speaking = [(leaf.method.weight, c.voices) for leaf, c in zip(leaves, choruses, strict=True) if c.voices]
    all_weight = sum(weight for weight, _ in speaking)
    shares = [
        (voice, weight / all_weight * share)
        for weight, voices in speaking
        for voice, share in zip(voices, _shares(voices), strict=True)
    ]
    scale = _GREATEST_TOTAL / max(1.0, sum(share * voice.weighed.reach for voice, share in shares))
    queries: defaultdict[str, list[GroupQuery]] = defaultdict(list)
    weights: defaultdict[str, float] = defaultdict(float)
    for (group, weighed, _, _), share in shares:
        query = weighed.query
        query.name, query.multiplier = group.name, round(weighed.sign * scale * share / weighed.norm)
        weights[group.name] += share
        for collection in group.collections:
            queries[collection].append(query)
    heard = {voice.is_typed for voice, _ in shares}
    scenes = [scene for chorus in choruses for scene in chorus.scenes]
    return Plan(queries, scale, False in heard, True in heard, shares, examples, scenes, weights)


def _shares(voices: Sequence[Voice]) -> list[float]:
    """No image has two versions of a group, so those count once."""
    total = sum({(voice.group.name, voice.is_typed): voice.weight for voice in voices}.values())
    return [voice.weight / total for voice in voices]
