"""The weighting schemes, as formulas over arrays of features.

`share` is the share of the collection's images that hold a feature, `q` its frequency in the query,
and `d` in an image. An image gains rarity(share) * emphasis(q) * match(q, d) for each feature that
it has in common with the query. A block's d is 1, and its match is always q.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.errors import InvalidRequest

NEGATIVE_WEIGHT = 0.5

Floats = NDArray[np.float64]
Formula = Callable[[Floats], Floats]


def rocchio_factors(relevances: Sequence[float]) -> Floats:
    """Each side is averaged apart, so that many negatives cannot drown the positives."""
    positive = sum(relevance for relevance in relevances if relevance > 0)
    negative = -sum(relevance for relevance in relevances if relevance < 0)
    return np.array([r / positive if r > 0 else NEGATIVE_WEIGHT * r / negative for r in relevances])


def plain_mean_factors(relevances: Sequence[float]) -> Floats:
    return np.array([relevance / len(relevances) for relevance in relevances])


def constant(share: Floats) -> Floats:
    return np.ones_like(share)


def squared_idf(share: Floats) -> Floats:
    return np.square(np.log(1 / share))


# Unclipped, these two are negative for a feature that most images hold, which would punish a match.


def binary_odds(share: Floats) -> Floats:
    return np.log(1 / share - 0.9999).clip(min=0)


def probabilistic_odds(share: Floats) -> Floats:
    return np.log(1 / share - 0.999).clip(min=0)


def word_rarity(share: Floats) -> Floats:
    """Above 0 even for a word that every image holds, so that typing it finds them."""
    return np.log1p(1 / share)


def augmented_frequency(q: Floats) -> Floats:
    return 0.5 + 0.5 * np.abs(q) / (np.abs(q).max() or 1.0)


class Match(Enum):
    INTERSECTION = auto()
    """sign(q) min(|q|, d)"""
    AUGMENTED = auto()
    """The intersection, times (1 + d) / 2."""
    PRODUCT = auto()
    """q d"""
    PRESENCE = auto()
    """q, if d is above 0."""


class Rule(NamedTuple):
    """How a scheme weighs one kind of group."""

    rarity: Formula | None = None
    emphasis: Formula | None = None
    match: Match = Match.INTERSECTION
    by_length: bool = False
    """Divides by the image's length in the group: the root of the sum of rarity * d * d."""


class Scheme(NamedTuple):
    blocks: Rule = Rule()
    histograms: Rule = Rule()
    factors: Callable[[Sequence[float]], Floats] = rocchio_factors
    """What each example's frequencies count for in q."""
    joint: bool = False
    """The picture's groups are added up as they are, and not normalised apart."""


DEFAULT_SCHEME = "classical-idf"
_SCHEMES = {
    DEFAULT_SCHEME: Scheme(Rule(squared_idf)),
    "paper": Scheme(
        Rule(squared_idf), Rule(squared_idf, match=Match.PRODUCT), plain_mean_factors, joint=True
    ),
    "binary-term": Scheme(Rule(binary_odds)),
    "best-probabilistic": Scheme(Rule(probabilistic_odds), Rule(match=Match.AUGMENTED)),
    "best-fully-weighted": Scheme(
        Rule(squared_idf, augmented_frequency, by_length=True), Rule(emphasis=augmented_frequency)
    ),
    "standard-tf": Scheme(Rule(emphasis=np.abs, by_length=True), Rule(by_length=True)),
    "coordination": Scheme(),
    "probability": Scheme(histograms=Rule(match=Match.PRESENCE)),
}


def scheme_named(name: str) -> Scheme:
    if name not in _SCHEMES:
        raise InvalidRequest(f"unknown weighting {name!r}; the weightings are {', '.join(_SCHEMES)}")
    return _SCHEMES[name]
