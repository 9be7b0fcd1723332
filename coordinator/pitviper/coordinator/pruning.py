"""The loops that choose which terms of a query a first pass keeps. Every query waits for them."""

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.coordinator.costs import list_cost
from pitviper.coordinator.schemes import Floats
from pitviper.features.kinds import CENTRE_PLACES

GREATEST_GAIN = 32
"""The features that are kept stand for the others too, but for no more than this many times their weight."""

_WHOLE = 1 << 30


@kernel
def telling_terms(
    terms: NDArray[np.int64], weights: NDArray[np.int32], shares: Floats, budget: float
) -> tuple[NDArray[np.intp], float, Floats]:
    """Those that tell most for what their lists cost, their gain, and what each true weight is above that."""
    merits, costs, rest = np.empty(len(terms)), np.empty(len(terms)), np.empty(len(terms))
    for at in range(len(terms)):
        merits[at] = shares[terms[at]]
    all_weight = kept_weight = np.int64(0)
    for at in range(len(terms)):
        held, rest[at] = merits[at], weights[at]
        costs[at] = list_cost(held)
        # Variance would favour common features more. But the rare ones find the examples' near copies.
        merits[at] = rest[at] * rest[at] * np.sqrt(np.sqrt(held)) / costs[at]
        all_weight += abs(np.int64(weights[at]))
    kept = leading(merits, costs, budget)
    for at in kept:
        kept_weight += abs(np.int64(weights[at]))
    gain = min(GREATEST_GAIN, float(all_weight) / max(float(kept_weight), 1))
    for at in kept:
        rest[at] *= 1 - gain
    return kept, gain, rest


@kernel
def by_bin(terms: NDArray[np.int64], weights: Floats, positions: int, values: int, bins: int) -> Floats:
    """What these weights of blocks add to the score of an image that is all in one bin, for each bin.

    The histogram counts the values of its blocks, in one run of positions or in several. So it can stand
    for the features that are left out, wherever they lie. That spares most of the candidates.
    """
    sums, run = np.zeros(bins), positions * values // bins
    if bins % values or run * bins != positions * values:
        return sums
    for at in range(len(terms)):
        position, value = divmod(np.uint32(terms[at]), np.uint32(values))
        sums[np.uint32(position) // np.uint32(run) * values + value] += weights[at]
    return sums


@kernel
def heavy_bins(
    weights: NDArray[np.int32], added: Floats, measure: NDArray[np.int32], share: float
) -> tuple[NDArray[np.int32], int, float]:
    """Of a damped histogram's weights plus the `added`, those with this share of the weight.

    Then their offset, and the factor by which they were shrunk to be no longer than the true weights,
    which cannot overflow. `measure` is each bin's rarity, and then its centre.
    """
    bins, room, total = len(weights), 0.0, 0.0
    sizes, heavy, offset = np.empty(bins), np.zeros(bins, np.int32), 0
    for at in range(bins):
        sizes[at] = (weights[at] + added[at]) ** 2 / measure[at]
        room, total = room + float(weights[at]) ** 2 / measure[at], total + sizes[at]
    growth = max(1.0, np.sqrt(total / room))
    for at in leading(sizes, sizes, share * total):
        heavy[at] = (weights[at] + added[at]) / growth
        offset += np.int64(heavy[at]) * measure[bins + at]
    return heavy, offset // CENTRE_PLACES, growth


@kernel
def leading(merits: Floats, amounts: Floats, enough: float) -> NDArray[np.intp]:
    """Those of the greatest merit, until their amounts add up to enough, and any that tie with the last.

    The least merit is found bit by bit, as numbers that are not negative are in the order of their bits.
    """
    count, total = len(merits), 1e-300
    for amount in amounts:
        total += amount
    rounded, parts = np.empty(count, np.float32), np.empty(count, np.int32)
    for at in range(count):
        rounded[at], parts[at] = merits[at], amounts[at] * (_WHOLE / total)
    keys, least = rounded.view(np.int32), np.int32(0)
    for bit in range(30, -1, -1):
        tried, reached = np.int32(least | 1 << bit), np.int32(0)
        for at in range(count):
            reached = np.int32(reached + parts[at] * (keys[at] >= tried))
        least = tried if reached >= enough / total * _WHOLE else least
    kept, found = np.empty(count + 1, np.intp), 0
    for at in range(count):
        kept[found] = at
        found += keys[at] >= least
    return kept[:found]
