"""The counts of the collections that are searched together, as if they were one collection."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

from pitviper.coordinator.weighers.blocks import BlockWeigher
from pitviper.coordinator.weighers.centred import VectorWeigher
from pitviper.coordinator.weighers.damped import DampedWeigher
from pitviper.coordinator.weighers.histograms import HistogramWeigher
from pitviper.coordinator.weighers.objects import ObjectWeigher
from pitviper.coordinator.weighers.words import WordWeigher
from pitviper.features.kinds import Blocks, Kind, Objects, Vectors, Words
from pitviper.index.counts import TermCounts
from pitviper.index.snapshot import Snapshot

TermWeigher = BlockWeigher | HistogramWeigher | DampedWeigher | WordWeigher | VectorWeigher
Weigher = TermWeigher | ObjectWeigher


class PooledGroup(NamedTuple):
    """One version of a feature group."""

    name: str
    version: str
    kind: Kind
    weigher: Weigher
    collections: list[str]
    """Those that have it."""
    favour: float = 1.0
    """The factor of its weight that long-term learning gives."""


def pool(snapshots: Sequence[Snapshot]) -> list[PooledGroup]:
    holders = defaultdict(list)
    for snapshot in snapshots:
        for name, group in snapshot.manifest.searchable.groups.items():
            holders[name, group.version, group.kind].append(snapshot)
    images = sum(snapshot.manifest.images for snapshot in snapshots)
    return [
        PooledGroup(
            name,
            version,
            kind,
            _weigher_for(kind, reduce(add, (snapshot.counts(name) for snapshot in holding)), images),
            [snapshot.collection for snapshot in holding],
        )
        for (name, version, kind), holding in holders.items()
    ]


def _weigher_for(kind: Kind, counts: TermCounts, images: int) -> Weigher:
    if isinstance(kind, Objects):
        return ObjectWeigher()
    if isinstance(kind, Vectors):
        return VectorWeigher(kind, counts, images)
    if isinstance(kind, Words):
        return WordWeigher(counts, images)
    return (
        BlockWeigher(kind, counts, images)
        if isinstance(kind, Blocks)
        else HistogramWeigher(kind, counts, images)
    )
