"""A scene of objects to and from the wire. One that has been read is safe for the matcher to index."""

import math

import numpy as np
from numpy.typing import NDArray

from pitviper.errors import InvalidRequest
from pitviper.features.objects.matching import FEATURES, Scene
from pitviper.features.objects.row import FIGURE_FEATURES, MAX_OBJECTS, ROW_BYTES
from pitviper.proto.v1.worker_pb2 import ObjectMatch


def wire_scene(scene: Scene, *, estimate: bool = False) -> ObjectMatch:
    return ObjectMatch(
        row=scene.row.tobytes(),
        pairing=scene.pairing.tobytes(),
        limit=scene.limit,
        gains=scene.gains.tobytes(),
        bonds=scene.bonds.tobytes(),
        figure=scene.figure.tobytes(),
        estimate=estimate,
    )


def scene_of(match: ObjectMatch) -> Scene:
    _require(len(match.row) == ROW_BYTES)
    return Scene(
        np.frombuffer(match.row, np.uint8).copy(),
        _weights(match.pairing, MAX_OBJECTS, FEATURES),
        match.limit,
        _weights(match.gains, MAX_OBJECTS, FEATURES),
        _weights(match.bonds, MAX_OBJECTS, MAX_OBJECTS),
        _weights(match.figure, len(FIGURE_FEATURES)),
    )


def _weights(content: bytes, *shape: int) -> NDArray[np.int32]:
    """A copy, because Numba would compile the matcher again for arrays that are read-only."""
    _require(len(content) == 4 * math.prod(shape))
    return np.frombuffer(content, np.int32).reshape(shape).copy()


def _require(condition: bool) -> None:
    if not condition:
        raise InvalidRequest("malformed scoring request: a part of a scene has the wrong length")
