"""The slow, obvious matcher, written from the paper. It shares only the row's layout with the product."""

from itertools import combinations

import numpy as np

from pitviper.features.objects.row import AREA, FIGURE_FEATURES, LEFT, OBJECT_FEATURES, objects_of

FULL = 1023


def relative_distance(p_i, q_i, p_j, q_j):
    alpha, beta = (p_j - p_i) / (q_i - p_i), (q_j - p_j) / (q_i - p_i)
    gamma = (alpha + beta) / (beta + 1)
    if alpha + beta < 0:
        return 1 / (1 - gamma)
    return (1 - 1 / gamma) + 3 if alpha > 1 else 2 * gamma + 1


def reference_match(scene, content):
    """The score, and {query's object: image's object}."""
    row = np.frombuffer(content, np.uint8)
    wanted, found = (
        {n: fields for n, fields in enumerate(objects_of(r).T.tolist()) if fields[AREA]}
        for r in (scene.row, row)
    )
    deltas = {(i, j): _deltas(wanted[i], found[j], OBJECT_FEATURES) for i in wanted for j in found}
    matrix = {(i, j): _dot(scene.pairing[i], delta) for (i, j), delta in deltas.items()}
    pairs = {}
    while matrix and min(matrix.values()) <= scene.limit:
        a, b = min(matrix, key=matrix.get)
        pairs[a] = b
        matrix = {(i, j): d for (i, j), d in matrix.items() if i != a and j != b}
    score = sum(_dot(scene.gains[i], [FULL - delta for delta in deltas[i, j]]) for i, j in pairs.items())
    for i, k in combinations(sorted(pairs), 2):
        own, theirs = _relation(wanted[i], wanted[k]), _relation(found[pairs[i]], found[pairs[k]])
        score += int(scene.bonds[i, k]) * (FULL - _delta(own, theirs, 128))
    if found:
        score += _dot(scene.figure, [FULL - d for d in _deltas(scene.row.tolist(), content, FIGURE_FEATURES)])
    return score, pairs


def _relation(one, other):
    """In 64ths. The first rounding keeps a half from falling either way by its last bit."""
    return [
        round(round(64 * relative_distance(one[p], one[p + 2], other[p], other[p + 2]), 9))
        for p in (LEFT, LEFT + 1)
    ]


def _deltas(one, other, features):
    return [_delta(one[f.first : f.end], other[f.first : f.end], f.span) for f in features]


def _delta(one, other, span):
    distance = np.sqrt(np.float32(sum((a - b) ** 2 for a, b in zip(one, other, strict=True))))
    return min(FULL, int(distance * (np.float32(FULL) / np.float32(span))))


def _dot(weights, values):
    return sum(int(weight) * value for weight, value in zip(weights, values, strict=True))
