"""Weights for block groups. Only these are pruned, as they hold nearly all of a query's features."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.coordinator.schemes import Floats, Formula, Scheme, constant, squared_idf
from pitviper.coordinator.weighers.weighed import SCALE, Pruning, Weighed
from pitviper.features.kinds import Blocks
from pitviper.index.blocks import value_at
from pitviper.index.counts import TermCounts
from pitviper.index.rows import row_matrix
from pitviper.proto.v1.worker_pb2 import BlockMatch, GroupQuery

_LIKED, _UNLIKED, _WORTH = range(3)
_LARGEST_SQUARE = 1 << 31
_WORTH_PLACES = 1 << 16


class BlockWeigher:
    def __init__(self, kind: Blocks, counts: TermCounts, images: int, favours: Floats | float = 1.0) -> None:
        """`favours` multiply the rarities of the counts' terms."""
        self._kind, self._counts, self._images, self._favours = kind, counts, images, favours
        self._rarities: dict[Formula, Floats] = {}
        self._squares: dict[Formula, NDArray[np.uint32]] = {}

    def favouring(self, favours: Callable[[NDArray[np.uint64]], Floats]) -> BlockWeigher:
        return BlockWeigher(self._kind, self._counts, self._images, favours(self._counts.terms))

    def weigh(
        self, rows: Sequence[bytes], factors: Floats, scheme: Scheme, pruning: Pruning
    ) -> Weighed | None:
        rule, formula = scheme.blocks, scheme.blocks.rarity or constant
        all_terms, all_sides = _sides(row_matrix(self._kind, rows), factors, self._rarity(formula))
        terms, sides = all_terms, all_sides
        if not len(terms):
            return None
        if rule.emphasis:
            sides[:, _WORTH] *= rule.emphasis(sides[:, _LIKED] - sides[:, _UNLIKED])
        if (kept := pruning.kept_of(len(terms))) < len(terms):
            # In single precision, so that weights which differ only by rounding count as tied.
            sizes = np.abs((sides[:, _LIKED] - sides[:, _UNLIKED]) * sides[:, _WORTH]).astype(np.float32)
            heaviest = np.lexsort((terms, -sizes))[:kept]
            terms, sides = terms[heaviest], sides[heaviest]
        terms, weights, mass, side = _integer_weights(terms, sides)
        if not mass:
            return None
        match = BlockMatch(positions=self._kind.positions, values=self._kind.values)
        query = GroupQuery(terms=terms.tobytes(), weights=weights.tobytes(), blocks=match)
        if not rule.by_length:
            return Weighed(query, SCALE, 1, mass)
        squares = self._integer_squares(formula)
        mean = all_sides[:, side] / factors[factors < 0 if side == _UNLIKED else factors > 0].sum()
        own_length = np.sqrt((squares[all_terms] * mean**2).sum())
        # By Cauchy and Schwarz, no row's score over its length is greater.
        greatest = max(1.0, np.sqrt((weights.astype(float) ** 2 / squares[terms]).sum()))
        query.length.squares, query.length.unit = squares.tobytes(), SCALE / greatest
        norm = SCALE * query.length.unit / own_length
        return Weighed(query, norm, SCALE / norm, mass)

    @cached_property
    def shares(self) -> Floats:
        """For each term, the share of the images that hold it."""
        shares = np.zeros(self._kind.vocabulary_size)
        shares[self._counts.terms] = self._counts.images / self._images
        return shares

    def likenesses(self, rows: Sequence[bytes]) -> Floats:
        """The cosines of the rows, by the default scheme's rarity."""
        shared = _shared_worth(row_matrix(self._kind, rows), self._rarity(squared_idf))
        lengths = np.sqrt(shared.diagonal()).clip(1)
        return np.asarray(shared / lengths / lengths[:, None])

    def _rarity(self, formula: Formula) -> Floats:
        if formula not in self._rarities:
            # A term that no image holds can match nothing, and keeps a rarity of 0.
            rarity = np.zeros(self._kind.vocabulary_size)
            rarity[self._counts.terms] = formula(self._counts.images / self._images) * self._favours
            self._rarities[formula] = rarity.reshape(self._kind.positions, self._kind.values)
        return self._rarities[formula]

    def _integer_squares(self, formula: Formula) -> NDArray[np.uint32]:
        if formula not in self._squares:
            rarity = self._rarity(formula).ravel()
            self._squares[formula] = np.ceil(rarity * (_LARGEST_SQUARE / rarity.max())).astype(np.uint32)
        return self._squares[formula]


@kernel
def _shared_worth(rows: NDArray[np.uint8], rarity: Floats) -> Floats:
    """In integers, whose sum can be vectorised."""
    positions, values = rarity.shape
    held, worth = np.empty((len(rows), positions), np.uint8), np.empty(positions, np.int32)
    shared = np.empty((len(rows), len(rows)))
    for row in range(len(rows)):
        own = held[row]
        for position in range(positions):
            own[position] = value_at(rows, row, position, values)
            worth[position] = rarity[position, own[position]] * _WORTH_PLACES
        for earlier in range(row + 1):
            other, total = held[earlier], 0
            for position in range(positions):
                total += worth[position] * (own[position] == other[position])
            shared[row, earlier] = shared[earlier, row] = total
    return shared


@kernel
def _sides(rows: NDArray[np.uint8], factors: Floats, rarity: Floats) -> tuple[NDArray[np.uint64], Floats]:
    """The examples' terms that are worth anything: each with its positive side, negative side and rarity."""
    positions, values = rarity.shape
    room = positions * min(len(rows), values) + 1
    terms, sides = np.empty(room, np.uint64), np.empty((room, 3))
    sums, count = np.zeros((values, 2)), 0
    if len(rows) == 1:
        liked, unliked = max(factors[0], 0.0), max(-factors[0], 0.0)
        for position in range(positions):
            count += _append(
                terms, sides, count, rarity, position, value_at(rows, 0, position, values), liked, unliked
            )
        return terms[:count], sides[:count]
    for position in range(positions):
        for row in range(len(rows)):
            sums[value_at(rows, row, position, values), np.uint8(factors[row] < 0)] += abs(factors[row])
        for turn in range(min(len(rows), values)):
            value = value_at(rows, turn, position, values) if len(rows) < values else turn
            count += _append(
                terms, sides, count, rarity, position, value, sums[value, _LIKED], sums[value, _UNLIKED]
            )
            sums[value, _LIKED] = sums[value, _UNLIKED] = 0
    return terms[:count], sides[:count]


@kernel
def _append(
    terms: NDArray[np.uint64],
    sides: Floats,
    at: int,
    rarity: Floats,
    position: int,
    value: int,
    liked: float,
    unliked: float,
) -> bool:
    """Whether to keep it. It is written in any case, because a branch here would be mispredicted."""
    line, worth = np.uint64(at), rarity[np.uint64(position), np.uint64(value)]
    terms[line] = position * rarity.shape[1] + value
    sides[line, _LIKED], sides[line, _UNLIKED], sides[line, _WORTH] = liked, unliked, worth
    return bool((liked + unliked) * worth != 0)


@kernel
def _integer_weights(
    terms: NDArray[np.uint64], sides: Floats
) -> tuple[NDArray[np.uint64], NDArray[np.int32], float, int]:
    """The terms whose weight is not 0, their weights, the norm, and the side that gave it."""
    positive, negative = 0.0, 0.0
    for at in range(len(terms)):
        positive += sides[at, _LIKED] * sides[at, _WORTH]
        negative += sides[at, _UNLIKED] * sides[at, _WORTH]
    mass = max(positive, negative)
    scale = SCALE / mass if mass else 0.0
    kept, weights, count = np.empty_like(terms), np.empty(len(terms), np.int32), 0
    for at in range(len(terms)):
        weight = np.rint((sides[at, _LIKED] - sides[at, _UNLIKED]) * sides[at, _WORTH] * scale)
        kept[count], weights[count] = terms[at], weight
        count += weight != 0
    return kept[:count], weights[:count], mass, _LIKED if positive >= negative else _UNLIKED
