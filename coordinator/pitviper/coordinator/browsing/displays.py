"""Choose the display whose outcome is expected to tell the most, from a sample of the posterior.

The sample is by priority (Duffield, Lund and Thorup), in proportion to the square of a chance. Weighing
each drawn image by the inverse of its chance to be drawn then stands for the whole posterior.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.coordinator.browsing.model import Model
from pitviper.coordinator.browsing.surveys import Survey
from pitviper.features.tastes import MASS_UNIT, SLIPS, Singles

_LEAST_CANDIDATES, _CANDIDATES_PER_PLACE, _DRAWS_PER_CANDIDATE = 32, 2, 3
# What showing the picture itself is worth beside a pick's information: it ends the search.
_WORTH_OF_A_HIT = 10


class Choice(NamedTuple):
    places: list[int]
    """Likeliest first."""
    probabilities: list[float]
    plausible: float
    """The inverse of the sum of all the probabilities' squares."""


def draws_for(size: int) -> int:
    return _DRAWS_PER_CANDIDATE * _candidates_for(size) + 1


def choose(survey: Survey, model: Model, size: int) -> Choice:
    # The first image past the sample sets the threshold. Without one, the sample is everything.
    count = min(len(survey.places), draws_for(size) - 1)
    threshold = float(survey.priorities[count]) if count < len(survey.places) else 0.0
    chances, whole = survey.chances[:count].astype(np.float64), int(survey.masses.sum()) / MASS_UNIT
    totals = chances.sum(axis=1)
    weights = chances.T * np.maximum(1, threshold / totals**2)
    candidates = min(count, _candidates_for(size))
    affinities = model.affinities(survey.portraits[:candidates], survey.portraits[:count])
    chosen = most_telling(
        np.ascontiguousarray(affinities.transpose(0, 2, 1)).reshape(-1, candidates),
        (weights / math.fsum(weights.flat)).astype(np.float32).ravel(),
        (_WORTH_OF_A_HIT * totals[:candidates] / whole).astype(np.float32),
        min(size, count),
    )
    chosen = chosen[np.argsort(-totals[chosen], kind="stable")]
    plausible = whole**2 / math.fsum(np.maximum(totals**2, threshold))
    return Choice(survey.places[chosen].tolist(), (totals[chosen] / whole).tolist(), plausible)


def _candidates_for(size: int) -> int:
    return max(_LEAST_CANDIDATES, _CANDIDATES_PER_PLACE * size)


@kernel
def most_telling(affinities: Singles, weights: Singles, bonuses: Singles, size: int) -> NDArray[np.int64]:
    """Adds, one by one, the candidate with which the pick says most of the picture and the taste.

    `affinities` are [hypothesis, candidate]. Information is of order 2: the sum over the picks of the mean
    of P(pick | hypothesis) squared, over P(pick). It needs no logarithm, on which processors might differ.
    """
    f = np.float32
    hypotheses, candidates = affinities.shape
    chosen, is_chosen = np.zeros(size, np.int64), np.zeros(candidates, np.int64)
    sums, shares, slip = np.zeros(hypotheses, f), np.zeros(candidates, f), f(SLIPS / (1 - SLIPS) / size)
    for count in range(1, size):
        is_chosen[chosen[count - 1]] = 1
        # For each image chosen so far and then the candidate itself, as [pick, candidate].
        means, squares = np.zeros((count + 1, candidates), f), np.zeros((count + 1, candidates), f)
        for number in range(hypotheses):
            sums[number] += affinities[number, chosen[count - 1]]
            own, weight, total = affinities[number], weights[number], sums[number]
            for at in range(candidates):
                shares[at] = f(1) / (total + own[at])
                means[count, at] += weight * (own[at] * shares[at])
                squares[count, at] += weight * (own[at] * shares[at]) * (own[at] * shares[at])
            for pick in range(count):
                affinity, mean, square = own[chosen[pick]], means[pick], squares[pick]
                for at in range(candidates):
                    chance = affinity * shares[at]
                    mean[at] += weight * chance
                    square[at] += weight * chance * chance
        best = -np.inf
        for at in range(candidates):
            gain = bonuses[at]
            for pick in range(count + 1):
                gain += (squares[pick, at] + slip * (f(2) * means[pick, at] + slip)) / (
                    means[pick, at] + slip
                )
            if gain > best and not is_chosen[at]:
                best, chosen[count] = gain, at
    return chosen
