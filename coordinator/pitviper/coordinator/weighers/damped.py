"""Weights for a histogram's cosine about the collection's mean, as `centred` gives them for vectors.

Damping keeps one large bin from deciding alone, much as a square root would.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.coordinator.schemes import Floats, Scheme
from pitviper.coordinator.weighers.centred import COSINE, REACH, mean_of, stronger_side
from pitviper.coordinator.weighers.weighed import Pruning, Weighed
from pitviper.features.kinds import CENTRE_PLACES, DAMPED, UNIT, Histogram
from pitviper.index.counts import TermCounts
from pitviper.index.rows import row_matrix
from pitviper.proto.v1.worker_pb2 import GroupQuery

# A bin counts by its mean to this power, so a rare colour tells more. The floor is a share of the mean bin.
_RARITY_POWER, _RARITY_FLOOR, _GREATEST_RARITY = -0.6, 0.3, 1 << 10


class DampedWeigher:
    def __init__(self, kind: Histogram, counts: TermCounts, images: int) -> None:
        mean = mean_of(counts, kind.bins, kind.bins, images).clip(0)
        rarity = (mean + _RARITY_FLOOR * (mean.mean() or 1.0)) ** _RARITY_POWER
        rarity, centre = np.ceil(rarity * (_GREATEST_RARITY / rarity.max())), np.rint(mean * CENTRE_PLACES)
        self._kind, self._scales, self._centre = kind, np.sqrt(rarity), centre / CENTRE_PLACES
        self._squares = np.concatenate([rarity, centre]).astype(np.int32).tobytes()
        # By Cauchy and Schwarz, no sum of the weights times a row then overflows.
        self._reach = COSINE / int(DAMPED[-1]) / float(np.sqrt(rarity.sum()))

    def likenesses(self, rows: Sequence[bytes]) -> Floats:
        points, _ = self._points(rows)
        return points @ points.T

    def weigh(self, rows: Sequence[bytes], factors: Floats, _: Scheme, __: Pruning) -> Weighed | None:
        points, length = self._points(rows)
        weights, offset, unit = _toward(points, factors, self._centre, self._scales, self._reach)
        if not unit:
            return None
        query, norm = GroupQuery(), stronger_side(factors)
        query.damped.weights, query.damped.offset = weights.tobytes(), offset
        query.length.squares, query.length.unit = self._squares, unit
        return Weighed(query, COSINE * norm, REACH / norm, 0, length=CENTRE_PLACES * length)

    def agreement(self, rows: Sequence[bytes]) -> float:
        """The mean likeness of two of them, or 1 for a lone one."""
        total, count = self._points(rows)[0].sum(axis=0), len(rows)
        return float(total @ total - count) / (count * (count - 1)) if count > 1 else 1.0

    def _points(self, rows: Sequence[bytes]) -> tuple[Floats, float]:
        return _directions(row_matrix(self._kind, rows), self._centre, self._scales)


@kernel
def _directions(rows: NDArray[np.uint8], centre: Floats, scales: Floats) -> tuple[Floats, float]:
    """Each row's from the centre, of length 1. Then the root of their mean squared distance."""
    points, all_squares = np.empty(rows.shape), 0.0
    for row in range(len(rows)):
        point, squares = points[row], 0.0
        for at in range(len(point)):
            point[at] = (DAMPED[rows[row, at]] - centre[at]) * scales[at]
            squares += point[at] ** 2
        for at in range(len(point)):
            point[at] /= np.sqrt(squares) + 1e-30
        all_squares += squares
    return points, np.sqrt(all_squares / len(rows))


@kernel
def _toward(
    points: Floats, factors: Floats, centre: Floats, scales: Floats, reach: float
) -> tuple[NDArray[np.int32], int, float]:
    """The weights of the points' sum, their offset, and the unit of length: 0 if the points cancel out."""
    target, weights = np.zeros(len(centre)), np.zeros(len(centre), np.int32)
    squares = offset = along = 0.0
    for row in range(len(points)):
        for at in range(len(target)):
            target[at] += factors[row] * points[row, at]
    for part in target:
        squares += part**2
    size = np.sqrt(squares)
    if size < 1 / UNIT:
        return weights, 0, 0.0
    for at in range(len(target)):
        weights[at] = np.rint(target[at] * scales[at] * (reach / size))
        offset, along = offset + weights[at] * centre[at], along + weights[at] / scales[at] * target[at]
    return weights, round(offset), COSINE * CENTRE_PLACES * squares / along
