"""From a picture's objects and the marks on other pictures to a weighed scene: feedback in both layers.

Weights start afresh from their defaults at each step, so they are a pure function of the marks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.coordinator.schemes import Floats
from pitviper.errors import InvalidRequest
from pitviper.features.objects.matching import (
    FEATURES,
    FULL,
    LAYOUT,
    MEASURES,
    PAIRING_UNIT,
    UNMATCHED,
    Scene,
    match,
)
from pitviper.features.objects.row import AREA, FRAME, MAX_OBJECTS, SILHOUETTE, objects_of

MIN_DIS = 0.7
DEFAULT_DESCRIPTORS = "rich"

_GAINS = 1 << 20
_NO_LIMIT = 2
_DESCRIPTORS = {
    DEFAULT_DESCRIPTORS: {
        "colour": 6, "shape": 1, "contour": 1, "texture": 1, "place": 1, "layout": 1,
        "silhouette": 8, "edges": 11, "palette": 3,
    },
    "paper": {"colour": 1, "shape": 1, "layout": 1},
}  # fmt: skip
# Some objects may lie anywhere in an image, and be any part of its figure.
_OF_THE_WHOLE = np.array([measure in ("place", "silhouette", "edges", "palette") for measure in MEASURES])
_LATER = np.triu(np.ones((MAX_OBJECTS, MAX_OBJECTS)), 1)
# A dissimilarity that stands in for the "no" marks when there are none, and one too small to learn from.
_UNRELATED, _SLIGHT = 0.5, 0.05
_EAGERNESS = 2


class Learnt(NamedTuple):
    scene: Scene
    weights: Floats
    """The image layer's, by measure. They add up to 1."""
    pairing: Floats
    """The object layer's, as [object, feature]."""
    greatest: int
    """The score of an image that matches in every way."""
    first_scores: Floats = np.empty(0)
    grades: Floats = np.empty(0)
    """The marked images' scores before anything was learnt from them, and their grades."""


def learn(
    query: NDArray[np.uint8],
    marked: NDArray[np.uint8],
    grades: Floats,
    descriptors: str,
    chosen: Sequence[int],
) -> Learnt:
    """`grades` are the marked rows' relevances, over that of the query, which has at least one object."""
    if descriptors not in _DESCRIPTORS:
        raise InvalidRequest(f"unknown descriptors {descriptors!r}; they are {', '.join(_DESCRIPTORS)}")
    weights = np.array([_DESCRIPTORS[descriptors].get(measure, 0) for measure in MEASURES], np.float64)
    if chosen:
        query, weights = _keeping(query, chosen), weights * ~_OF_THE_WHOLE
    pairing = np.broadcast_to(weights[:FEATURES], (MAX_OBJECTS, FEATURES))
    if len(marked):
        # Without MIN_DIS, or an object that the default weights keep unmatched could teach nothing.
        matches = match(_weigh(query, pairing, weights, _NO_LIMIT).scene, marked)
        pairing = pairing * _boost(1 - matches.likenesses / FULL, grades)
        paired = _weigh(query, pairing, weights, _NO_LIMIT)
        parts = match(paired.scene, marked).parts / (_GAINS * FULL)
        weights = weights * _boost(1 - parts / np.maximum(paired.weights, 1e-9), grades)
        query = _moved(
            query, marked, grades, match(_weigh(query, pairing, weights, MIN_DIS).scene, marked).partners
        )
        first_scores = matches.parts.sum(axis=1) / (_GAINS * FULL)
        return _weigh(query, pairing, weights, MIN_DIS)._replace(first_scores=first_scores, grades=grades)
    return _weigh(query, pairing, weights, MIN_DIS)


def _keeping(query: NDArray[np.uint8], chosen: Sequence[int]) -> NDArray[np.uint8]:
    kept, areas = query.copy(), objects_of(query)[AREA]
    if max(chosen) >= (count := np.count_nonzero(areas)):
        raise InvalidRequest(f"the example has no object {max(chosen)}: its objects are 0 to {count - 1}")
    objects_of(kept)[AREA] = areas * np.isin(np.arange(MAX_OBJECTS), chosen)
    return kept


def _boost(dissimilarities: Floats, grades: Floats) -> Floats:
    """Above 1 where the "yes" marks are nearer to the query than the "no" marks, and always above 0."""
    yes = _mean(dissimilarities, grades, 0) + _SLIGHT
    no = _mean(dissimilarities, -grades, _UNRELATED) + _SLIGHT
    return (1 + (no - yes) / (no + yes)) ** _EAGERNESS


def _mean(values: NDArray[np.number], grades: Floats, default: float | Floats) -> Floats:
    """Along the first axis, over the positive grades."""
    shares = np.maximum(grades, 0)
    if not (total := shares.sum()):
        return np.zeros(values.shape[1:]) + default
    return np.asarray(np.einsum("i,i...", shares / total, values))


def _moved(
    query: NDArray[np.uint8], marked: NDArray[np.uint8], grades: Floats, partners: NDArray[np.int8]
) -> NDArray[np.uint8]:
    """Rocchio's step: toward the relevant images, and for the figure, away from the others."""
    liked, moved = np.maximum(grades, 0), query.astype(np.float64)
    figure = slice(SILHOUETTE.first, FRAME)
    centre = (query[figure] + liked @ marked[:, figure]) / (1 + liked.sum())
    moved[figure] = 2 * centre - _mean(marked[:, figure], -grades, centre)
    shares = liked[:, None] * (partners != UNMATCHED)
    theirs = np.take_along_axis(objects_of(marked), partners[:, None, :], axis=2)
    objects = (objects_of(query) + (shares[:, None, :] * theirs).sum(axis=0)) / (1 + shares.sum(axis=0))
    moved[: objects.size] = objects.ravel()
    return np.rint(moved).clip(0, 255).astype(np.uint8)


def _weigh(query: NDArray[np.uint8], pairing: Floats, weights: Floats, limit: float) -> Learnt:
    # An object counts by its breadth, so a small one is not lost beside a large one.
    breadths = objects_of(query)[AREA].astype(np.float64)
    bonds = breadths[:, None] * breadths * _LATER
    all_bonds, weights = bonds.sum(), weights.copy()
    weights[LAYOUT] *= all_bonds > 0
    weights /= weights.sum()
    pairing, gains = pairing / pairing.sum(axis=1, keepdims=True), _GAINS * weights
    scene = Scene(
        query,
        _whole(PAIRING_UNIT * pairing),
        round(limit * FULL * PAIRING_UNIT),
        _whole(breadths[:, None] * (gains[:FEATURES] / breadths.sum())),
        _whole(bonds * (gains[LAYOUT] / max(all_bonds, 1))),
        _whole(gains[LAYOUT + 1 :]),
    )
    return Learnt(
        scene, weights, pairing, FULL * int(scene.gains.sum() + scene.bonds.sum() + scene.figure.sum())
    )


def _whole(values: Floats) -> NDArray[np.int32]:
    return (values + 0.5).astype(np.int32)
