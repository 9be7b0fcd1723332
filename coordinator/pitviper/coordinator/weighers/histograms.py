"""Weights for histograms. Every match is a sum of weight * min(cap, d), by the choice of the two."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.coordinator.schemes import Floats, Match, Rule, Scheme
from pitviper.coordinator.weighers.damped import DampedWeigher
from pitviper.coordinator.weighers.weighed import SCALE, Pruning, Weighed
from pitviper.features.kinds import FULL_SHARE, Histogram
from pitviper.index.counts import TermCounts
from pitviper.index.rows import row_matrix
from pitviper.proto.v1.worker_pb2 import GroupQuery, HistogramMatch

# A mean of bytes keeps this many binary places: fewer where the weights too need some of the bits.
_SHIFT, _SHIFT_BESIDE_WEIGHTS = 12, 7
_PLAIN = Rule()


class HistogramWeigher:
    def __init__(self, kind: Histogram, counts: TermCounts, images: int) -> None:
        is_bin = counts.terms < kind.bins
        self._kind, self._images = kind, images
        self._counts = TermCounts(counts.terms[is_bin], counts.images[is_bin])
        self.damped = DampedWeigher(kind, counts, images)

    def weigh(self, rows: Sequence[bytes], factors: Floats, scheme: Scheme, _: Pruning) -> Weighed | None:
        matrix = row_matrix(self._kind, rows)
        if scheme.histograms != _PLAIN:
            return self._by_rule(matrix, factors, scheme.histograms)
        terms, signs, caps, norm = _intersection(matrix, factors)
        return Weighed(_query(terms, signs, caps, _SHIFT), norm, 1, norm / (FULL_SHARE << _SHIFT))

    def _by_rule(self, rows: NDArray[np.uint8], factors: Floats, rule: Rule) -> Weighed | None:
        """Frequencies are in bytes here."""
        sides = [
            ((part[:, None] * rows).sum(axis=0), part.sum()) for part in (factors.clip(0), (-factors).clip(0))
        ]
        q, worth = sides[0][0] - sides[1][0], np.ones(self._kind.bins)
        if rule.rarity:
            worth[:] = 0
            worth[self._counts.terms] = rule.rarity(self._counts.images / self._images)
        if rule.emphasis:
            worth *= rule.emphasis(q)
        mass, own_length = max(
            (_own_score(rule.match, side, side / total, worth), np.sqrt(np.square(side / total).sum()))
            for side, total in sides
            if total
        )
        if not mass:
            return None
        shift = 0
        if rule.match is Match.PRODUCT:
            weights, caps = q * worth / FULL_SHARE, np.full(len(q), FULL_SHARE)
        elif rule.match is Match.PRESENCE:
            weights, caps = q * worth, np.ones(len(q))
        else:
            shift = _SHIFT_BESIDE_WEIGHTS if rule.rarity or rule.emphasis else _SHIFT
            weights, caps = np.sign(q) * worth / (1 << shift), np.rint(np.abs(q) * (1 << shift))
        scale = _scale_for(weights, max(mass, np.abs(weights * caps).sum()))
        weights = np.rint(weights * scale)
        terms = np.flatnonzero(weights * caps)
        query = _query(
            terms.astype(np.uint64), weights[terms].astype(np.int32), caps[terms].astype(np.int32), shift
        )
        query.histogram.augmented = rule.match is Match.AUGMENTED
        norm = mass * scale
        if rule.by_length:
            # By Cauchy and Schwarz, no row's score over its length is greater.
            greatest = max(1.0, np.sqrt(np.square(weights).sum()) * (1 << shift))
            query.length.unit = SCALE / greatest
            norm *= query.length.unit / own_length
        return Weighed(query, norm, SCALE / norm, mass / FULL_SHARE)


def _own_score(match: Match, q: Floats, d: Floats, worth: Floats) -> float:
    """For a side of the query and its mean image, so d is at least q, and above 0 wherever q is."""
    by_frequency = {Match.PRODUCT: d / FULL_SHARE, Match.AUGMENTED: (1 + d / FULL_SHARE) / 2}
    return float((q * worth * by_frequency.get(match, 1)).sum())


def _scale_for(weights: Floats, greatest_score: float) -> float:
    """It makes the heaviest weight a whole number, so that weights of one size lose nothing to rounding."""
    heaviest = np.abs(weights).max() or 1.0
    return float(max(1, np.floor(heaviest * SCALE / max(greatest_score, heaviest))) / heaviest)


def _query(
    terms: NDArray[np.uint64], weights: NDArray[np.int32], caps: NDArray[np.int32], shift: int
) -> GroupQuery:
    match = HistogramMatch(caps=caps.tobytes(), shift=shift)
    return GroupQuery(terms=terms.tobytes(), weights=weights.tobytes(), histogram=match)


@kernel
def _intersection(
    rows: NDArray[np.uint8], factors: Floats
) -> tuple[NDArray[np.uint64], NDArray[np.int32], NDArray[np.int32], float]:
    """The rule of most queries, in one compiled pass."""
    bins = rows.shape[1]
    terms, signs, caps = np.empty(bins, np.uint64), np.empty(bins, np.int32), np.empty(bins, np.int32)
    count, positive, negative = 0, 0.0, 0.0
    for term in range(bins):
        mean = 0.0
        for row in range(len(rows)):
            share = factors[row] * rows[row, term] * (1 << _SHIFT)
            mean += share
            positive, negative = positive + max(share, 0.0), negative - min(share, 0.0)
        terms[count], signs[count], caps[count] = term, 1 if mean > 0 else -1, round(abs(mean))
        count += caps[count] != 0
    return terms[:count], signs[:count], caps[:count], max(positive, negative)
