"""What an interface can show of a search by objects: the query's objects, the weights, and the pairs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from pitviper.coordinator.weighers.objects import WeighedScene
from pitviper.features.objects.matching import MEASURES, UNMATCHED, match
from pitviper.features.objects.row import AREA, COLOUR, LEAST_LUV, box_of, objects_of
from pitviper.proto.scenes import scene_of
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.proto.v1.worker_pb2 import GroupQuery


def report_scene(query: WeighedScene) -> wire.Scene:
    example, learnt = query.example, query.learnt
    objects = (
        wire.SceneObject(
            number=number,
            box=box_of(example, number),
            colour=objects_of(example)[COLOUR.first : COLOUR.end, number] + LEAST_LUV,
            weights=_measures(learnt.pairing[number]),
        )
        for number in np.flatnonzero(objects_of(learnt.scene.row)[AREA]).tolist()
    )
    return wire.Scene(objects=objects, weights=_measures(learnt.weights))


def report_matches(
    share: wire.GroupShare, content: bytes, queries: Sequence[GroupQuery], scale: float
) -> None:
    """Adds an image's measures and pairs, summed over the queries of this group."""
    rows = np.frombuffer(content, np.uint8)[None]
    parts, pairs = np.zeros(len(MEASURES)), defaultdict[tuple[int, int], float](float)
    for query in queries:
        scene, worth = scene_of(query.objects), query.multiplier / scale
        partners, likenesses, own_parts = match(scene, rows)
        parts += own_parts[0] * worth
        gains = (scene.gains * likenesses[0]).sum(axis=1).tolist()
        for number, partner in enumerate(partners[0].tolist()):
            if partner != UNMATCHED:
                pairs[number, partner] += worth * gains[number]
    share.measures.extend(_measures(parts.tolist()))
    for (number, partner), part in pairs.items():
        share.pairs.add(number=number, partner=partner, box=box_of(rows[0], partner), share=part)


def _measures(values: Iterable[float]) -> list[wire.Measure]:
    """The features of objects come first among the measures, so this names those too."""
    return [
        wire.Measure(name=name, value=value) for name, value in zip(MEASURES, values, strict=False) if value
    ]
