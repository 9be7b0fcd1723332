"""What a person might judge likeness by, in one generation of a collection.

A taste is one aspect alone, or all of them together. Which one is theirs is learned along with the
picture. Scales come from the images with the lowest ids, a sample that no layout changes.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.coordinator.workers.stored_rows import Image, RowReader
from pitviper.errors import InvalidRequest
from pitviper.features.portraits import (
    LAYOUT,
    LOOK,
    SUBJECT,
    Bytes,
    aspects_of,
    portray,
    split_portraits,
    squared_distances,
)
from pitviper.features.tastes import Singles, find_affinities
from pitviper.index.snapshot import Snapshot
from pitviper.proto.v1 import worker_pb2 as wire

_SAMPLE = 64
# Picking nothing says that no shown image is as near to the picture as this share of all pairs are.
_NEAR = 0.03
_KEEN = (LAYOUT, SUBJECT)
_SHARES_OF_ALL = {LOOK: 2, SUBJECT: 8}


class Model:
    def __init__(self, snapshot: Snapshot, read_rows: RowReader) -> None:
        self._read_rows = read_rows
        self.aspects = aspects_of({name: g.kind for name, g in snapshot.manifest.searchable.groups.items()})
        if not self.aspects:
            raise InvalidRequest(
                f"collection {snapshot.collection!r} has nothing to browse by: index it with `viper`, "
                "`objects` or a model among its --features"
            )
        places = islice(snapshot.by_id.in_order(), _SAMPLE)
        sample = self.portraits([(snapshot, place) for place in places])
        distances = self._distances(sample, sample)
        # Whole numbers add up alike in any order.
        usual = np.rint(distances.astype(np.float64) * 2**16).mean(axis=(1, 2)).clip(1) / 2**16
        names = [aspect.name for aspect in self.aspects]
        mixtures = [(own, name in _KEEN) for own, name in zip(np.eye(len(names)), names, strict=True)]
        if len(names) > 1:
            shares = np.array([_SHARES_OF_ALL.get(name, 1) for name in names])
            mixtures.append((shares / shares.sum(), SUBJECT in names))
        self._tastes = [((mixture / usual).astype(np.float32), is_keen) for mixture, is_keen in mixtures]
        pairs = self.affinities(sample, sample)[:, ~np.eye(len(sample), dtype=np.bool_)]
        near = np.quantile(pairs, 1 - _NEAR, axis=1, method="lower") if pairs.size else np.ones(len(pairs))
        self.request = wire.SurveyRequest(
            collection=snapshot.collection,
            aspects=[wire.Aspect(name=name, groups=groups, size=size) for name, groups, size in self.aspects],
            tastes=[
                wire.Taste(weights=weights.tolist(), is_keen=is_keen, nothing=nothing)
                for (weights, is_keen), nothing in zip(self._tastes, near.tolist(), strict=True)
            ],
        )
        """What every survey has in common."""

    def portraits(self, images: Sequence[Image]) -> Bytes:
        """As [image, byte], with the aspects end to end."""
        rows = self._read_rows(images)

        def matrix(group: str) -> Bytes:
            return np.frombuffer(b"".join(own[group] for own in rows), np.uint8).reshape(len(rows), -1)

        return np.hstack([portray(name, list(map(matrix, groups))) for name, groups, _ in self.aspects])

    def affinities(self, shown: Bytes, pictures: Bytes) -> Singles:
        """As [taste, shown image, picture]."""
        return all_affinities(
            self._distances(shown, pictures),
            np.array([weights for weights, _ in self._tastes]),
            np.array([is_keen for _, is_keen in self._tastes]),
        )

    def _distances(self, some: Bytes, others: Bytes) -> Singles:
        sizes = [aspect.size for aspect in self.aspects]
        sides = zip(self.aspects, split_portraits(some, sizes), split_portraits(others, sizes), strict=True)
        return np.array([squared_distances(aspect.name, *pair) for aspect, *pair in sides], np.float32)


@kernel
def all_affinities(distances: Singles, weights: Singles, are_keen: NDArray[np.bool_]) -> Singles:
    found = np.empty((len(weights), distances.shape[1], distances.shape[2]), np.float32)
    for taste in range(len(weights)):
        for image in range(distances.shape[1]):
            find_affinities(distances, image, weights[taste], are_keen[taste], found[taste, image])
    return found
