"""From graded examples to integer weights: Viper's classical idf, with Rocchio's feedback.

Weights derive from collection-wide counts, once, so no layout of the index can change a score.
Each group is normalised apart, and the score is the mean over the groups that have anything to say.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.errors import InvalidRequest
from pitviper.features.kinds import Blocks, Histogram, Kind, Words
from pitviper.index.blocks import value_at
from pitviper.index.counts import TermCounts
from pitviper.index.rows import row_matrix
from pitviper.proto.v1.worker_pb2 import BlockMatch, GroupQuery, HistogramMatch

NEGATIVE_WEIGHT = 0.5
TOTAL_SCALE = 1 << 58
"""The total that stands for a score of 1. No group's score exceeds its norm, so totals fit in 64 bits."""

_BLOCK_SCALE = 1 << 30
# A mean of bytes keeps this many binary places.
_HISTOGRAM_SHIFT = 12


class _Weighed(NamedTuple):
    query: GroupQuery
    norm: float
    """The integer score that counts as 1 in this group, or 0 if the group has nothing to say."""


class BlockWeigher:
    def __init__(self, kind: Blocks, counts: TermCounts, images: int) -> None:
        self._kind = kind
        # A term that no image holds can match nothing, and keeps a rarity of 0.
        rarity = np.zeros(kind.vocabulary_size)
        rarity[counts.terms] = np.log(images / counts.images) ** 2
        self._rarity = rarity.reshape(kind.positions, kind.values)

    def weigh(self, rows: Sequence[bytes], factors: NDArray[np.float64]) -> _Weighed:
        terms, weights, mass = _block_weights(row_matrix(self._kind, rows), factors, self._rarity)
        if not mass:
            return _Weighed(GroupQuery(), 0)
        query = GroupQuery(
            terms=terms.tobytes(),
            weights=np.rint(weights * (_BLOCK_SCALE / mass)).astype(np.int32).tobytes(),
            blocks=BlockMatch(positions=self._kind.positions, values=self._kind.values),
        )
        return _Weighed(query, _BLOCK_SCALE)


class HistogramWeigher:
    def __init__(self, kind: Histogram) -> None:
        self._kind = kind

    def weigh(self, rows: Sequence[bytes], factors: NDArray[np.float64]) -> _Weighed:
        terms, signs, caps, mass = _histogram_weights(row_matrix(self._kind, rows), factors)
        match = HistogramMatch(caps=caps.tobytes(), shift=_HISTOGRAM_SHIFT)
        return _Weighed(GroupQuery(terms=terms.tobytes(), weights=signs.tobytes(), histogram=match), mass)


Weigher = BlockWeigher | HistogramWeigher


def weigher_for(kind: Kind, counts: TermCounts, images: int) -> Weigher:
    if isinstance(kind, Words):
        raise InvalidRequest("words cannot be weighed yet")
    return BlockWeigher(kind, counts, images) if isinstance(kind, Blocks) else HistogramWeigher(kind)


@dataclass(frozen=True)
class GradedRows:
    relevance: float
    rows: Mapping[str, bytes]


def weigh(weighers: Mapping[str, Weigher], examples: Sequence[GradedRows]) -> list[GroupQuery]:
    factors = rocchio_factors([example.relevance for example in examples])
    weighed = {
        name: weigher.weigh([example.rows[name] for example in examples], factors)
        for name, weigher in weighers.items()
    }
    speaking = {name: group for name, group in weighed.items() if group.norm >= 1}
    for name, (query, norm) in speaking.items():
        query.name, query.multiplier = name, round(TOTAL_SCALE / len(speaking) / norm)
    return [query for query, _ in speaking.values()]


def rocchio_factors(relevances: Sequence[float]) -> NDArray[np.float64]:
    """Each side is averaged apart, so that many negatives cannot drown the positives."""
    positive = sum(relevance for relevance in relevances if relevance > 0)
    negative = -sum(relevance for relevance in relevances if relevance < 0)
    return np.array([r / positive if r > 0 else NEGATIVE_WEIGHT * r / negative for r in relevances])


# Both kernels also give the norm: the weight of the positive examples' features or, if that is
# greater, of the negatives'. The query's score against itself would not do, as it can be 0.


@kernel
def _block_weights(
    rows: NDArray[np.uint8], factors: NDArray[np.float64], rarity: NDArray[np.float64]
) -> tuple[NDArray[np.uint64], NDArray[np.float64], float]:
    positions, values = rarity.shape
    room = positions * min(len(rows), values) + 1
    terms, weights, sums = np.empty(room, np.uint64), np.empty(room), np.zeros(values)
    count, positive, negative = 0, 0.0, 0.0
    for position in range(positions):
        for row in range(len(rows)):
            value = value_at(rows, row, position, values)
            weight = factors[row] * rarity[position, value]
            sums[value] += weight
            positive, negative = positive + max(weight, 0.0), negative - min(weight, 0.0)
        for row in range(len(rows)):
            value = value_at(rows, row, position, values)
            terms[count], weights[count] = position * values + value, sums[value]
            count += sums[value] != 0
            sums[value] = 0
    return terms[:count], weights[:count], max(positive, negative)


@kernel
def _histogram_weights(
    rows: NDArray[np.uint8], factors: NDArray[np.float64]
) -> tuple[NDArray[np.uint64], NDArray[np.int32], NDArray[np.int32], float]:
    bins = rows.shape[1]
    terms, signs, caps = np.empty(bins, np.uint64), np.empty(bins, np.int32), np.empty(bins, np.int32)
    count, positive, negative = 0, 0.0, 0.0
    for term in range(bins):
        mean = 0.0
        for row in range(len(rows)):
            share = factors[row] * rows[row, term] * (1 << _HISTOGRAM_SHIFT)
            mean += share
            positive, negative = positive + max(share, 0.0), negative - min(share, 0.0)
        terms[count], signs[count], caps[count] = term, 1 if mean > 0 else -1, round(abs(mean))
        count += caps[count] != 0
    return terms[:count], signs[:count], caps[:count], max(positive, negative)
