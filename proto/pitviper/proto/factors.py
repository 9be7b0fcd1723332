"""From counts to the factors of weights. Tables come widest scope first, and each is the next one's prior."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitviper.proto.tallies import AGAINST, FIRST, FOR, UNIT, Table

# The marks that the prior is worth, the power of the odds, and the greatest factor.
_FOR_FEATURES = 1.0, 3.0, 16.0
_FOR_GROUPS = 10.0, 2.0, 4.0


def feature_factors(tables: Sequence[Table]) -> Callable[[NDArray[np.uint64]], NDArray[np.float64]]:
    """A function from any terms to their factors."""
    known, factors = _factors(tables, *_FOR_FEATURES)
    return lambda terms: looked_up(terms.view(np.int64), known, factors, 1)


def looked_up(keys: NDArray[Any], known: NDArray[Any], values: NDArray[Any], otherwise: int) -> NDArray[Any]:
    """`known` is sorted, and has one value for each."""
    if not len(known):
        return np.full(len(keys), otherwise)
    at = known.searchsorted(keys).clip(max=len(known) - 1)
    return np.where(known[at] == keys, values[at], otherwise)


def group_factor(tables: Sequence[Table]) -> float:
    return float(_factors(tables, *_FOR_GROUPS)[1][0]) if tables else 1.0


def _factors(
    tables: Sequence[Table], prior: float, power: float, most: float
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    terms = np.unique(np.concatenate([table[:, FIRST] for table in tables]))
    leans = np.zeros(len(terms))
    for table in tables:
        at = terms.searchsorted(table[:, FIRST])
        agreed = table[:, FOR] / UNIT
        disagreed = table[:, AGAINST] / UNIT
        leans[at] = (agreed - disagreed + prior * leans[at]) / (agreed + disagreed + prior)
    return terms, (((1 + leans) / (1 - leans).clip(1e-9)) ** power).clip(1 / most, most)
