"""Weights for cosines about the collection's mean, so that what all images have in common counts for nothing.

The mean comes from the manifest's integer sums. An example scores 1 against itself, and no image more.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitviper.coordinator.schemes import Floats, Scheme
from pitviper.coordinator.weighers.weighed import SCALE, Estimate, Pruning, Weighed
from pitviper.features.kinds import CENTRE_PLACES, DAMPED, UNIT, Histogram, Vectors
from pitviper.index.counts import TermCounts
from pitviper.index.rows import row_matrix
from pitviper.index.vectors import ROW_LENGTH
from pitviper.proto.v1.worker_pb2 import DampedMatch, GroupQuery, Length, VectorMatch

# The mean is taken as if there were also this many empty rows: that of a few images says little.
_PRIOR_IMAGES = 8
# The integer score of a cosine of 1. The two sides of a query are at most twice as long as one example.
_COSINE = SCALE // 2
_REACH = 2
# A caption's cosine with a picture that fits it is only about this much above the mean picture's.
_FITTING_CAPTION = 0.25
# Among fewer images, a second call costs more than sketches save. They need few of the usual candidates.
IMAGES_WORTH_SKETCHING, _DOUBT = 30_000, 0.4
# A bin counts by its mean to this power, so a rare colour tells more. The floor is a share of the mean bin.
_RARITY_POWER, _RARITY_FLOOR, _GREATEST_RARITY = -0.6, 0.3, 1 << 10


class VectorWeigher:
    def __init__(self, kind: Vectors, counts: TermCounts, images: int) -> None:
        self._kind, centre = kind, np.rint(_mean(counts, 0, kind.dimensions, images))
        self._images = images
        self._centre, self._squares = centre / UNIT, centre.astype(np.int16).tobytes()
        # A sketch's error stays the same, while images that are all alike differ by less.
        self._doubt = _DOUBT / max(1 - float(self._centre @ self._centre), 0.05)

    def likenesses(self, rows: Sequence[bytes]) -> Floats:
        points = self._points(rows)
        return points @ points.T

    def weigh(self, rows: Sequence[bytes], factors: Floats, _: Scheme, __: Pruning) -> Weighed | None:
        weighed = self._toward(factors @ self._points(rows), _stronger_side(factors))
        if not weighed or self._images < IMAGES_WORTH_SKETCHING:
            return weighed
        stand_in = GroupQuery()
        stand_in.CopyFrom(weighed.query)
        stand_in.vectors.estimate = True
        return weighed._replace(estimate=Estimate(stand_in, self._doubt))

    def weigh_caption(self, row: bytes) -> Weighed | None:
        """Captions lie far from all pictures, so this is not centred, and a sketch is too coarse for it."""
        return self._toward(self._directions([row])[0], _FITTING_CAPTION)

    def _toward(self, target: Floats, norm: float) -> Weighed | None:
        if (size := float(np.sqrt(target @ target))) < 1 / UNIT:
            return None
        direction = np.rint(target * (UNIT / size))
        match = VectorMatch(
            direction=direction.astype(np.int16).tobytes(),
            offset=round(float(direction @ self._centre) * ROW_LENGTH),
        )
        unit = _COSINE * UNIT / ROW_LENGTH * size**2 / float(direction @ target)
        query = GroupQuery(vectors=match, length=Length(squares=self._squares, unit=unit))
        return Weighed(query, _COSINE * norm, _REACH / norm, 0)

    def _directions(self, rows: Sequence[bytes]) -> Floats:
        return _of_length_one(row_matrix(self._kind, rows).view(np.int8).astype(np.float64))

    def _points(self, rows: Sequence[bytes]) -> Floats:
        return _of_length_one(self._directions(rows) - self._centre)


class DampedWeigher:
    """For histograms. Damping keeps one large bin from deciding alone, much as a square root would."""

    def __init__(self, kind: Histogram, counts: TermCounts, images: int) -> None:
        mean = _mean(counts, kind.bins, kind.bins, images).clip(0)
        rarity = (mean + _RARITY_FLOOR * (mean.mean() or 1.0)) ** _RARITY_POWER
        rarity, centre = np.ceil(rarity * (_GREATEST_RARITY / rarity.max())), np.rint(mean * CENTRE_PLACES)
        self._kind, self._scales, self._centre = kind, np.sqrt(rarity), centre / CENTRE_PLACES
        self._squares = np.concatenate([rarity, centre]).astype(np.int32).tobytes()
        # By Cauchy and Schwarz, no sum of the weights times a row then overflows.
        self._scale = _COSINE / int(DAMPED[-1]) / float(np.sqrt(rarity.sum()))

    def likenesses(self, rows: Sequence[bytes]) -> Floats:
        points = _of_length_one(self._offsets(rows))
        return points @ points.T

    def weigh(self, rows: Sequence[bytes], factors: Floats, _: Scheme, __: Pruning) -> Weighed | None:
        offsets = self._offsets(rows)
        target = factors @ _of_length_one(offsets)
        if (size := float(np.sqrt(target @ target))) < 1 / UNIT:
            return None
        weights = np.rint(target * self._scales * (self._scale / size))
        unit = _COSINE * CENTRE_PLACES * size**2 / float((weights / self._scales) @ target)
        query = GroupQuery(
            damped=DampedMatch(
                weights=weights.astype(np.int32).tobytes(), offset=round(weights @ self._centre)
            ),
            length=Length(squares=self._squares, unit=unit),
        )
        norm = _stronger_side(factors)
        length = CENTRE_PLACES * math.sqrt(np.vdot(offsets, offsets) / len(rows))
        return Weighed(query, _COSINE * norm, _REACH / norm, 0, length=length)

    def agreement(self, rows: Sequence[bytes]) -> float:
        """The mean likeness of two of them, or 1 for a lone one."""
        total, count = _of_length_one(self._offsets(rows)).sum(axis=0), len(rows)
        return float(total @ total - count) / (count * (count - 1)) if count > 1 else 1.0

    def _offsets(self, rows: Sequence[bytes]) -> Floats:
        return np.asarray((DAMPED[row_matrix(self._kind, rows)] - self._centre) * self._scales)


def _mean(counts: TermCounts, first: int, size: int, images: int) -> Floats:
    sums = np.zeros(first + size)
    sums[counts.terms] = counts.images
    return sums[first:] / (images + _PRIOR_IMAGES)


def _stronger_side(factors: Floats) -> float:
    return float(np.abs(factors).sum() + abs(factors.sum())) / 2


def _of_length_one(vectors: NDArray[np.float64]) -> Floats:
    return np.asarray(vectors / (np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-30))
