"""Weights for objects. The first example of the highest grade is the query, and the others are feedback."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.coordinator.schemes import NEGATIVE_WEIGHT
from pitviper.coordinator.weighers.object_feedback import DEFAULT_DESCRIPTORS, Learnt, learn
from pitviper.coordinator.weighers.weighed import Estimate, Weighed
from pitviper.features.kinds import Objects
from pitviper.features.objects.matching import LAYOUT
from pitviper.features.objects.row import AREA, TEXTURE, objects_of
from pitviper.index.rows import row_matrix
from pitviper.proto.scenes import wire_scene
from pitviper.proto.v1.worker_pb2 import GroupQuery

# The mean texture of most drawings is under the first, and of most photographs over the second.
_FLAT_AND_ROUGH = 28, 44
# The stand-in is blind to layout. The candidates needed were measured to grow like this with its weight.
_USUAL_LAYOUT, _DOUBT_POWER = 0.035, 1.8


class WeighedScene(NamedTuple):
    weighed: Weighed
    example: NDArray[np.uint8]
    """The query's row, before feedback moved it."""
    learnt: Learnt
    position: int
    """Of the query among the examples."""

    @property
    def flatness(self) -> float:
        """From 0 for a photograph, whose regions say little, to 1 for a drawing."""
        objects = objects_of(self.example)
        areas = np.square(objects[AREA], dtype=np.int64)
        roughness = (objects[TEXTURE.first : TEXTURE.end] @ areas).sum() / (2 * areas.sum())
        return float(np.interp(roughness, _FLAT_AND_ROUGH, (1, 0)))


class ObjectWeigher:
    def weigh(
        self, rows: Sequence[bytes], relevances: Sequence[float], descriptors: str, chosen: Sequence[int]
    ) -> WeighedScene | None:
        """None if the query is blank. With only negative examples, likeness counts against an image."""
        first = relevances.index(best) if (best := max(relevances)) > 0 else 0
        example = np.frombuffer(rows[first], np.uint8).copy()
        if not objects_of(example)[AREA].any():
            return None
        marked = row_matrix(Objects(), [*rows[:first], *rows[first + 1 :]])
        grades = np.array([*relevances[:first], *relevances[first + 1 :]]) / relevances[first]
        learnt = learn(example, marked, grades, descriptors or DEFAULT_DESCRIPTORS, chosen)
        weighed = Weighed(GroupQuery(objects=wire_scene(learnt.scene)), learnt.greatest, 1, 1)
        if relevances[first] < 0:
            return WeighedScene(weighed._replace(sign=-NEGATIVE_WEIGHT), example, learnt, first)
        stand_in = GroupQuery(objects=wire_scene(learnt.scene, estimate=True))
        doubt = max(1.0, float(learnt.weights[LAYOUT]) / _USUAL_LAYOUT) ** _DOUBT_POWER
        return WeighedScene(weighed._replace(estimate=Estimate(stand_in, doubt)), example, learnt, first)
