"""Weights for cosines about the collection's mean, so that what all images have in common counts for nothing.

The mean comes from the manifest's integer sums. An example scores 1 against itself, and no image more.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitviper.coordinator.schemes import Floats, Scheme
from pitviper.coordinator.weighers.weighed import SCALE, Estimate, Pruning, Weighed
from pitviper.features.kinds import UNIT, Vectors
from pitviper.index.counts import TermCounts
from pitviper.index.rows import row_matrix
from pitviper.index.vectors import ROW_LENGTH
from pitviper.proto.v1.worker_pb2 import GroupQuery, Length, VectorMatch

# The mean is taken as if there were also this many empty rows: that of a few images says little.
_PRIOR_IMAGES = 8
# The integer score of a cosine of 1. The two sides of a query are at most twice as long as one example.
COSINE = SCALE // 2
REACH = 2
# A caption's cosine with a picture that fits it is only about this much above the mean picture's.
_FITTING_CAPTION = 0.25
# Among fewer images, a second call costs more than sketches save. They need few of the usual candidates.
IMAGES_WORTH_SKETCHING, _DOUBT = 30_000, 0.4


class VectorWeigher:
    def __init__(self, kind: Vectors, counts: TermCounts, images: int) -> None:
        self._kind, centre = kind, np.rint(mean_of(counts, 0, kind.dimensions, images))
        self._images = images
        self._centre, self._squares = centre / UNIT, centre.astype(np.int16).tobytes()
        # A sketch's error stays the same, while images that are all alike differ by less.
        self._doubt = _DOUBT / max(1 - float(self._centre @ self._centre), 0.05)

    def likenesses(self, rows: Sequence[bytes]) -> Floats:
        points = self._points(rows)
        return points @ points.T

    def weigh(self, rows: Sequence[bytes], factors: Floats, _: Scheme, __: Pruning) -> Weighed | None:
        weighed = self._toward(factors @ self._points(rows), stronger_side(factors))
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
        unit = COSINE * UNIT / ROW_LENGTH * size**2 / float(direction @ target)
        query = GroupQuery(vectors=match, length=Length(squares=self._squares, unit=unit))
        return Weighed(query, COSINE * norm, REACH / norm, 0)

    def _directions(self, rows: Sequence[bytes]) -> Floats:
        return _of_length_one(row_matrix(self._kind, rows).view(np.int8).astype(np.float64))

    def _points(self, rows: Sequence[bytes]) -> Floats:
        return _of_length_one(self._directions(rows) - self._centre)


def mean_of(counts: TermCounts, first: int, size: int, images: int) -> Floats:
    sums = np.zeros(first + size)
    sums[counts.terms] = counts.images
    return sums[first:] / (images + _PRIOR_IMAGES)


def stronger_side(factors: Floats) -> float:
    return float(sum(map(abs, listed := factors.tolist())) + abs(sum(listed))) / 2


def _of_length_one(vectors: NDArray[np.float64]) -> Floats:
    return np.asarray(vectors / (np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-30))
