"""How alike an image is to a query of objects, in both layers.

A likeness is FULL less the paper's normalised dissimilarity, and an unmatched object has none, so
an image that matches nothing scores 0. Everything is a whole number: floats only carry square roots
and products that they hold exactly, so every processor gives the same score.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.features.objects.row import (
    AREA,
    BOTTOM,
    FIELDS,
    FIGURE_FEATURES,
    GRID,
    LEFT,
    MAX_OBJECTS,
    OBJECT_FEATURES,
    RIGHT,
    TOP,
)

FULL = 1023
UNMATCHED = -1
MEASURES = (*(f.name for f in OBJECT_FEATURES), "layout", *(f.name for f in FIGURE_FEATURES))
"""What the image layer weighs."""
FEATURES = LAYOUT = len(OBJECT_FEATURES)
PAIRING_UNIT = 256

OBJECT_LINES, FIGURE_BYTES = (
    np.array([(f.first, f.end, f.span) for f in features]) for features in (OBJECT_FEATURES, FIGURE_FEATURES)
)
_PAIRS = MAX_OBJECTS**2
_TAKEN = np.int32(2**31 - 1)
# f(X) runs from 0 to 4, and is counted in 64ths. Relations this far apart are wholly unlike.
_RELATION_UNIT, _RELATION_SPAN = 64, 128


def relative_distance(reach: NDArray[np.integer], widths: NDArray[np.integer]) -> NDArray[np.float64]:
    """The paper's f(X). Its gamma is the reach from one box's start to the other's end, over both widths."""
    gamma: NDArray[np.floating] = reach / widths
    before, after = 1 / (1 - gamma.clip(max=0)), 4 - 1 / gamma.clip(min=1)
    return np.where(gamma < 0, before, np.where(gamma > 1, after, 2 * gamma + 1)).astype(np.float64)


_RELATIONS = np.rint(
    _RELATION_UNIT * relative_distance(np.arange(-GRID, GRID + 1)[:, None], np.arange(2 * GRID + 1).clip(1))
).astype(np.int16)


class Scene(NamedTuple):
    """A weighed query. Its gains add up to under 2 ** 21, so that a score fits in 32 bits."""

    row: NDArray[np.uint8]
    pairing: NDArray[np.int32]
    """[object, feature]: the object layer's weights, which add up to PAIRING_UNIT for each object."""
    limit: int
    """The paper's MIN_DIS: the greatest weighted dissimilarity that a pair may have."""
    gains: NDArray[np.int32]
    """[object, feature]: what each unit of a matched object's likeness adds to the score."""
    bonds: NDArray[np.int32]
    """[object, later object]: the same, for the likeness of their spatial relation."""
    figure: NDArray[np.int32]
    """[feature]: the same, for the figure's features."""


class Matches(NamedTuple):
    """Each array has a line for each image."""

    partners: NDArray[np.int8]
    """[query's object]: the image's object that it is paired with, or UNMATCHED."""
    likenesses: NDArray[np.int32]
    """[query's object, feature]"""
    parts: NDArray[np.int32]
    """[measure]: these add up to the score."""


def match(scene: Scene, rows: NDArray[np.uint8]) -> Matches:
    count = len(rows)
    matches = Matches(
        np.empty((count, MAX_OBJECTS), np.int8),
        np.empty((count, MAX_OBJECTS, FEATURES), np.int32),
        np.empty((count, len(MEASURES)), np.int32),
    )
    _match(*scene, rows, np.arange(count), *matches, np.empty(count, np.int32))
    return matches


def score_scene(
    scene: Scene, rows: NDArray[np.uint8], chosen: NDArray[np.int64], scores: NDArray[np.int32]
) -> None:
    details = np.empty((1, MAX_OBJECTS), np.int8), np.empty((1, MAX_OBJECTS, FEATURES), np.int32)
    _match(*scene, rows, chosen, *details, np.empty((1, len(MEASURES)), np.int32), scores)


@kernel
def _match(
    query: NDArray[np.uint8],
    pairing: NDArray[np.int32],
    limit: int,
    gains: NDArray[np.int32],
    bonds: NDArray[np.int32],
    figure: NDArray[np.int32],
    rows: NDArray[np.uint8],
    chosen: NDArray[np.int64],
    partners: NDArray[np.int8],
    likenesses: NDArray[np.int32],
    parts: NDArray[np.int32],
    scores: NDArray[np.int32],
) -> None:
    """The details of the images go to successive lines, and those past the last line overwrite it."""
    # Pair p is the query's object p // MAX_OBJECTS with the image's p % MAX_OBJECTS. Loops over all
    # pairs, of real objects or not, are long enough to be vectorised.
    wanted, weights = np.empty((FIELDS, _PAIRS), np.uint8), np.empty((FEATURES, _PAIRS), np.int32)
    relations = np.empty((_PAIRS, 2), np.int64)
    for pair in range(_PAIRS):
        one, other = divmod(pair, MAX_OBJECTS)
        for field in range(FIELDS):
            wanted[field, pair] = query[field * MAX_OBJECTS + one]
        for feature in range(FEATURES):
            weights[feature, pair] = pairing[one, feature]
        relations[pair, 0], relations[pair, 1] = _relation(query, one, other)
    found, unlike = np.empty_like(wanted), np.empty_like(weights)
    distances, row = np.empty(_PAIRS, np.int32), np.empty(len(query), np.uint8)
    found_lines, lines = found.view(np.uint64), row[: FIELDS * MAX_OBJECTS].view(np.uint64)
    for image in range(len(chosen)):
        source, line = chosen[image], min(image, len(parts) - 1)
        for at in range(len(row)):
            row[at] = rows[source, at]
        for field in range(FIELDS):
            for one in range(MAX_OBJECTS):
                found_lines[field, one] = lines[field]
        _compare_objects(wanted, found, weights, unlike, distances)
        _pair_greedily(distances, limit, partners, line)
        for measure in range(len(MEASURES)):
            parts[line, measure] = 0
        for one in range(MAX_OBJECTS):
            partner = partners[line, one]
            for feature in range(FEATURES):
                likeness = 0 if partner == UNMATCHED else FULL - unlike[feature, one * MAX_OBJECTS + partner]
                likenesses[line, one, feature] = likeness
                parts[line, feature] += gains[one, feature] * likeness
            for other in range(one + 1, MAX_OBJECTS if partner != UNMATCHED else 0):
                if partners[line, other] != UNMATCHED:
                    (x, y), pair = _relation(row, partner, partners[line, other]), one * MAX_OBJECTS + other
                    squared = (x - relations[pair, 0]) ** 2 + (y - relations[pair, 1]) ** 2
                    parts[line, LAYOUT] += bonds[one, other] * (FULL - normalised(squared, _RELATION_SPAN))
        for feature in range(len(figure) if row[AREA * MAX_OBJECTS] else 0):
            squared = np.int32(0)
            for at in range(np.uint64(FIGURE_BYTES[feature, 0]), np.uint64(FIGURE_BYTES[feature, 1])):
                squared = np.int32(squared + _squared_gap(query[at], row[at]))
            parts[line, LAYOUT + 1 + feature] = figure[feature] * (
                FULL - normalised(squared, FIGURE_BYTES[feature, 2])
            )
        total = 0
        for measure in range(len(MEASURES)):
            total += parts[line, measure]
        scores[image] = total


@kernel
def _compare_objects(
    wanted: NDArray[np.uint8],
    found: NDArray[np.uint8],
    weights: NDArray[np.int32],
    unlike: NDArray[np.int32],
    distances: NDArray[np.int32],
) -> None:
    """Fills in each pair's dissimilarity by each feature, and the paper's matrix D of their weighted sums."""
    pairs = len(distances)
    for pair in range(pairs):
        distances[pair] = 0
    for feature in range(FEATURES):
        for pair in range(pairs):
            unlike[feature, pair] = 0
        for field in range(OBJECT_LINES[feature, 0], OBJECT_LINES[feature, 1]):
            for pair in range(pairs):
                unlike[feature, pair] += _squared_gap(wanted[field, pair], found[field, pair])
        span = OBJECT_LINES[feature, 2]
        for pair in range(pairs):
            unlike[feature, pair] = normalised(unlike[feature, pair], span)
            distances[pair] += weights[feature, pair] * unlike[feature, pair]
    for pair in range(pairs):
        is_real = (wanted[AREA, pair] != 0) & (found[AREA, pair] != 0)
        # With the pair's number in the low bits, the least is found in one pass, and ties go to the first.
        distances[pair] = np.int32(distances[pair] * _PAIRS + pair) if is_real else _TAKEN


@kernel
def _pair_greedily(distances: NDArray[np.int32], limit: int, partners: NDArray[np.int8], line: int) -> None:
    for one in range(MAX_OBJECTS):
        partners[line, one] = UNMATCHED
    for _ in range(MAX_OBJECTS):
        least = _TAKEN
        for pair in range(len(distances)):
            least = min(least, distances[pair])
        if least == _TAKEN or least // _PAIRS > limit:
            break
        one, other = divmod(int(least) % _PAIRS, MAX_OBJECTS)
        partners[line, one] = other
        for at in range(MAX_OBJECTS):
            distances[one * MAX_OBJECTS + at] = distances[at * MAX_OBJECTS + other] = _TAKEN


@kernel
def _relation(row: NDArray[np.uint8], one: int, other: int) -> tuple[int, int]:
    """f(X) and f(Y), from one object to the other."""
    return _along(row, LEFT, RIGHT, one, other), _along(row, TOP, BOTTOM, one, other)


@kernel
def _along(row: NDArray[np.uint8], start: int, end: int, one: int, other: int) -> int:
    start, end = start * MAX_OBJECTS, end * MAX_OBJECTS
    reach = int(np.int64(row[np.uint64(end + other)]) - np.int64(row[np.uint64(start + one)]))
    widths = reach + int(np.int64(row[np.uint64(end + one)]) - np.int64(row[np.uint64(start + other)]))
    return int(_RELATIONS[min(max(reach + GRID, 0), 2 * GRID), min(max(widths, 0), 2 * GRID)])


@kernel
def _squared_gap(one: np.uint8, other: np.uint8) -> np.int32:
    gap = np.int32(np.int32(one) - np.int32(other))
    return np.int32(gap * gap)


@kernel
def normalised(squared: int | np.integer, span: int) -> np.int32:
    """A Euclidean distance, from 0 to FULL. IEEE 754 fixes the rounding of each step."""
    scaled = np.sqrt(np.float32(squared)) * (np.float32(FULL) / np.float32(span))
    return np.int32(min(scaled, np.float32(FULL)))
