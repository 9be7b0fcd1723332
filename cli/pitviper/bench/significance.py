"""Whether systems differ by more than the choice of queries would explain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

LEVEL = 0.05


@dataclass(frozen=True)
class Difference:
    mean: float
    margin: float
    """Half the width of its 95% interval."""
    p: float


def differences(baseline: NDArray[np.float64], others: Sequence[NDArray[np.float64]]) -> list[Difference]:
    """Student's paired two-sided t-test on two queries or more, with Holm's correction of each p."""
    tested = [_paired(other - baseline) for other in others]
    least = 0.0
    for place, which in enumerate(sorted(range(len(tested)), key=lambda n: tested[n].p)):
        least = min(1.0, max(least, tested[which].p * (len(tested) - place)))
        tested[which] = replace(tested[which], p=least)
    return tested


def _paired(gains: NDArray[np.float64]) -> Difference:
    mean, freedom = float(gains.mean()), len(gains) - 1
    # The t statistic of equal gains is 0/0 or infinite, and SciPy's own test would give NaN for the first.
    if not (error := float(gains.std(ddof=1)) / len(gains) ** 0.5):
        return Difference(mean, 0.0, float(not mean))
    margin = error * float(stdtrit(freedom, 1 - LEVEL / 2))
    return Difference(mean, margin, 2 * float(stdtr(freedom, -abs(mean) / error)))
