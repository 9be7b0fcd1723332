"""What the default search learns from the marks: how much each example counts, and each group.

All of it comes from the marked images' likenesses to each other, on scales that derive from
collection-wide counts, so it is a pure function of the manifest and the marks.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.coordinator.schemes import Floats, rocchio_factors
from pitviper.features.kinds import Kind, Vectors

# A cosine spreads over several times the range that a share of blocks does, and so weighs less.
_BY_KIND = {"blocks": 1.0, "histogram": 0.7, "objects": 1.0, "vectors": 5.0, "words": 1.0}
_BY_NAME = {"texture-blocks": 0.7, "texture-histogram": 0.3}
# Between flat drawings, colour and texture say little that objects and vectors do not say better.
_PHOTO_TO_DRAWING = {"blocks": (1, 0.5), "histogram": (1, 0.25), "objects": (0.3, 16)}
# Once there are marks of both signs, a model knows most of what objects do, and less of colour and layout.
_BESIDE_TAUGHT_VECTORS = {"blocks": 2.0, "histogram": 1.4, "objects": 0.25}
_NEGATIVE_WEIGHT = 0.6
# The most by which the marks multiply a weight is e to this power, and a few marks count for less.
_EAGERNESS, _FEW_MARKS = 1.0, 2
_SOFTNESS, _MOST_ROUNDS = 1.0, 6
_MOST_PER_SIDE = 100


class Lesson(NamedTuple):
    factors: Floats
    """What each example counts for. The positive ones add up to 1."""
    boosts: Mapping[str, float]
    """By group. One that is not named keeps its weight."""


def usual_weights(kinds: Mapping[str, Kind], relevances: Sequence[float]) -> dict[str, float]:
    """For the groups that take part, before any is judged by the marks."""
    is_taught = min(relevances, default=0) < 0 < max(relevances, default=0)
    has_vectors = any(isinstance(kind, Vectors) for kind in kinds.values())
    changes = _BESIDE_TAUGHT_VECTORS if is_taught and has_vectors else {}
    return {
        name: _BY_NAME.get(name, _BY_KIND[kind.type]) * changes.get(kind.type, 1)
        for name, kind in kinds.items()
    }


def fitting(kind: Kind, flatness: float) -> float:
    """A factor of a group's weight, by how much of a drawing the example is."""
    for_photo, for_drawing = _PHOTO_TO_DRAWING.get(kind.type, (1, 1))
    return for_photo * math.pow(for_drawing / for_photo, flatness)


def teachers(relevances: Sequence[float]) -> list[int]:
    """The examples to compare with each other, which takes time by their square. None without both signs."""
    sides = [[n for n, relevance in enumerate(relevances) if sign * relevance > 0] for sign in (1, -1)]
    if not all(sides):
        return []
    return sorted(n for side in sides for n in side[:: -(-len(side) // _MOST_PER_SIDE)])


def learn(
    relevances: Sequence[float], likenesses: Mapping[str, Floats], weights: Mapping[str, float]
) -> Lesson:
    """`likenesses` are the `teachers`' with each other, in each group that has a mean of examples."""
    factors, chosen = rocchio_factors(relevances), teachers(relevances)
    if not likenesses:
        return Lesson(factors, {})
    grades = np.array(relevances)[chosen]
    boosts = {name: boost(_held_out_scores(matrix, grades), grades) for name, matrix in likenesses.items()}
    if len(chosen) == len(relevances):
        blended = np.sum([weights[name] * boosts[name] * likenesses[name] for name in likenesses], axis=0)
        factors = _supports(blended, grades)
    liked, unliked = factors.clip(0), factors.clip(max=0)
    return Lesson(liked / liked.sum() - _NEGATIVE_WEIGHT * unliked / unliked.sum(), boosts)


def boost(scores: Floats, grades: Floats) -> float:
    """By how well a group's scores, which none of these marks had a say in, tell their signs."""
    is_liked = grades > 0
    liked, unliked = int(is_liked.sum()), int((~is_liked).sum())
    if not (liked and unliked):
        return 1.0
    separation = (scores[is_liked].mean() - scores[~is_liked].mean()) / (2 * scores.std() + 1e-6)
    confidence = 1 / (1 + _FEW_MARKS / liked + _FEW_MARKS / unliked)
    return float(np.exp(_EAGERNESS * confidence * min(max(separation, -1), 1)))


def _held_out_scores(likenesses: Floats, grades: Floats) -> Floats:
    """Each mark's, by a query of all the others. A lone positive has nothing to be like."""
    if np.count_nonzero(grades > 0) < 2:
        return np.zeros(len(grades))
    others = likenesses - np.diag(likenesses.diagonal())
    return _mean_likeness(others, grades.clip(0)) - _NEGATIVE_WEIGHT * _mean_likeness(
        others, (-grades).clip(0)
    )


def _mean_likeness(others: Floats, shares: Floats) -> Floats:
    """Of each mark to the others of one side. A side's only mark has none, and takes the rest's mean."""
    rest = shares.sum() - shares
    means: Floats = others @ shares / rest.clip(1e-9)
    means[rest <= 1e-9] = means[rest > 1e-9].mean()
    return means


def _supports(likenesses: Floats, grades: Floats) -> Floats:
    """A support vector machine with a squared hinge, by Newton's method: marks near the border count most."""
    signs, count = np.sign(grades), len(grades)
    spread = likenesses.diagonal().mean() - likenesses.mean()
    if spread < 1e-9:
        return grades
    kernel, is_active, factors = likenesses / spread, np.ones(count, np.bool_), grades
    for _ in range(_MOST_ROUNDS):
        solved, bias = _ridge(kernel, grades, np.flatnonzero(is_active))
        kept = np.where(solved * signs > 0, solved, 0)
        if not kept.min() < 0 < kept.max():
            break
        factors, was_active, is_active = kept, is_active, signs * (kernel @ solved + bias) < 1
        if (is_active == was_active).all() or not is_active.any():
            break
    return factors


def _ridge(kernel: Floats, grades: Floats, active: NDArray[np.intp]) -> tuple[Floats, float]:
    system = np.ones((len(active) + 1,) * 2)
    system[:-1, :-1] = kernel[np.ix_(active, active)] + np.diag(_SOFTNESS / np.abs(grades[active]))
    system[-1, -1] = 0
    *solution, bias = np.linalg.solve(system, np.append(np.sign(grades[active]), 0))
    factors = np.zeros(len(grades))
    factors[active] = solution
    return factors, float(bias)
