"""From methods, examples and words to what the workers of each collection are to add up.

Each group is a voice, normalised apart, and so are typed words. A method's score is the weighted
mean of the voices that have anything to say, and a query's that of its methods. All the voices of
all methods go into one request, so a meta query is merged exactly.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pitviper.coordinator.examples import Marked
from pitviper.coordinator.pools import PooledGroup
from pitviper.coordinator.schemes import scheme_named
from pitviper.coordinator.weighers.objects import ObjectWeigher, WeighedScene
from pitviper.coordinator.weighers.weighed import Pruning, Weighed
from pitviper.errors import InvalidRequest
from pitviper.features.kinds import Words
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.proto.v1.worker_pb2 import GroupQuery

OBJECTS_WEIGHT = 4.0
"""The objects of a picture count as much as Viper's four groups together."""

_GREATEST_TOTAL = 1 << 61
_LONE = np.ones(1)


class Leaf(NamedTuple):
    method: wire.Method
    groups: Sequence[PooledGroup]


class Plan(NamedTuple):
    queries: dict[str, list[GroupQuery]]
    """By collection."""
    scale: float
    """The total that stands for a score of 1."""
    by_examples: bool
    by_words: bool
    """Whether the examples, and the typed words, have anything to say."""
    estimates: dict[str, dict[int, GroupQuery]]
    """By collection, and by the number of the query that each can stand in for."""
    doubt: float
    """The greatest of the estimates'."""
    scenes: list[WeighedScene | None]
    """One for each method that matches objects, or None if its query is blank."""


class _Voice(NamedTuple):
    group: PooledGroup
    weighed: Weighed
    weight: float
    is_typed: bool


def plan(
    leaves: Sequence[Leaf],
    examples: Sequence[Marked],
    words: Sequence[wire.Words],
    objects: Sequence[int],
    features: int = 0,
) -> Plan:
    """`features` is the most of each block group to evaluate, or 0 for all."""
    speaking, scenes = [], []
    for leaf in leaves:
        voices = list(_voices(leaf, examples, words, features))
        for group, weight, scene in _scenes(leaf, examples, objects):
            scenes.append(scene)
            voices += [_Voice(group, scene.weighed, weight, False)] if scene else []
        if voices:
            speaking.append((leaf.method.weight, voices))
    all_weight = sum(weight for weight, _ in speaking)
    shares = [
        (voice, weight / all_weight * share)
        for weight, voices in speaking
        for voice, share in zip(voices, _shares(voices), strict=True)
    ]
    scale = _GREATEST_TOTAL / max(1.0, sum(share * voice.weighed.reach for voice, share in shares))
    queries: defaultdict[str, list[GroupQuery]] = defaultdict(list)
    estimates: defaultdict[str, dict[int, GroupQuery]] = defaultdict(dict)
    doubt = 0.0
    for (group, (query, norm, _, _, sign, estimate), _, _), share in shares:
        query.name, query.multiplier = group.name, round(sign * scale * share / norm)
        for collection in group.collections:
            if estimate:
                estimate.query.name, estimate.query.multiplier = query.name, query.multiplier
                estimates[collection][len(queries[collection])] = estimate.query
                doubt = max(doubt, estimate.doubt)
            queries[collection].append(query)
    heard = {voice.is_typed for voice, _ in shares}
    return Plan(queries, scale, False in heard, True in heard, estimates, doubt, scenes)


def _scenes(
    leaf: Leaf, examples: Sequence[Marked], chosen: Sequence[int]
) -> Iterator[tuple[PooledGroup, float, WeighedScene | None]]:
    for group in leaf.groups if examples else ():
        if isinstance(group.weigher, ObjectWeigher) and (weight := leaf.method.groups.get(group.name, 1.0)):
            rows, relevances = [_row_of(e, group) for e in examples], [e.relevance for e in examples]
            scene = group.weigher.weigh(rows, relevances, leaf.method.descriptors, chosen)
            yield group, weight * OBJECTS_WEIGHT, scene


def _voices(
    leaf: Leaf, examples: Sequence[Marked], words: Sequence[wire.Words], features: int
) -> Iterator[_Voice]:
    scheme, pruning = scheme_named(leaf.method.weighting), Pruning(leaf.method.percentage, features)
    factors, weights = scheme.factors([example.relevance for example in examples]), dict(leaf.method.groups)
    joint = []
    for group in leaf.groups:
        if isinstance(group.weigher, ObjectWeigher) or not (weight := weights.get(group.name, 1.0)):
            continue
        is_words = isinstance(group.kind, Words)
        if examples:
            weighed = group.weigher.weigh(
                [_row_of(example, group) for example in examples], factors, scheme, pruning
            )
            if weighed and weighed.norm >= 1:
                voice = _Voice(group, weighed, weight, False)
                if scheme.joint and not is_words:
                    joint.append(voice)
                else:
                    yield voice
        for typed in words if is_words else ():
            if (typed.group, typed.version) == (group.name, group.version):
                weighed = group.weigher.weigh([typed.typed], _LONE, scheme, pruning)
                if weighed and weighed.norm >= 1:
                    yield _Voice(group, weighed, weight, True)
    # Together they keep their weight beside the words, and divide it by the size of their sums.
    masses = [voice.weight * voice.weighed.mass for voice in joint]
    for voice, mass in zip(joint, masses, strict=True):
        yield voice._replace(weight=sum(other.weight for other in joint) * (mass / sum(masses)))


def _shares(voices: Sequence[_Voice]) -> list[float]:
    """No image has two versions of a group, so those count once."""
    total = sum({(voice.group.name, voice.is_typed): voice.weight for voice in voices}.values())
    return [voice.weight / total for voice in voices]


def _row_of(example: Marked, group: PooledGroup) -> bytes:
    version, row = example.rows.get(group.name, (None, b""))
    if version != group.version and isinstance(group.kind, Words):
        return b""
    if version != group.version or not group.kind.is_row(row):
        raise InvalidRequest(
            f"collection {group.collections[0]!r} holds {group.name} version {group.version}, "
            "and the example does not"
        )
    return row
