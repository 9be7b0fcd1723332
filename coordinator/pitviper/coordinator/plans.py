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
from pitviper.coordinator.weighers.weighed import Pruning, Weighed
from pitviper.errors import InvalidRequest
from pitviper.features.kinds import Words
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.proto.v1.worker_pb2 import GroupQuery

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


class _Voice(NamedTuple):
    group: PooledGroup
    weighed: Weighed
    weight: float
    is_typed: bool


def plan(
    leaves: Sequence[Leaf], examples: Sequence[Marked], words: Sequence[wire.Words], features: int = 0
) -> Plan:
    """`features` is the most of each block group to evaluate, or 0 for all."""
    speaking = [
        (leaf.method.weight, voices)
        for leaf in leaves
        if (voices := list(_voices(leaf, examples, words, features)))
    ]
    all_weight = sum(weight for weight, _ in speaking)
    shares = [
        (voice, weight / all_weight * share)
        for weight, voices in speaking
        for voice, share in zip(voices, _shares(voices), strict=True)
    ]
    scale = _GREATEST_TOTAL / max(1.0, sum(share * voice.weighed.reach for voice, share in shares))
    queries = defaultdict(list)
    for (group, (query, norm, _, _), _, _), share in shares:
        query.name, query.multiplier = group.name, round(scale * share / norm)
        for collection in group.collections:
            queries[collection].append(query)
    heard = {voice.is_typed for voice, _ in shares}
    return Plan(queries, scale, False in heard, True in heard)


def _voices(
    leaf: Leaf, examples: Sequence[Marked], words: Sequence[wire.Words], features: int
) -> Iterator[_Voice]:
    scheme, pruning = scheme_named(leaf.method.weighting), Pruning(leaf.method.percentage, features)
    factors, weights = scheme.factors([example.relevance for example in examples]), dict(leaf.method.groups)
    joint = []
    for group in leaf.groups:
        if not (weight := weights.get(group.name, 1.0)):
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
