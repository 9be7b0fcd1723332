"""The loops that score damped histograms. They add integers, and index without checks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.compiled.simd import LANES, add_product, load, minimum, prefetch, splat, store
from pitviper.features.kinds import CENTRE_PLACES, DAMPED

_COLUMNS_PER_PASS = 4


@kernel
def score_damped(
    columns: NDArray[np.uint8],
    weights: NDArray[np.int32],
    offset: int,
    first: int,
    end: int,
    scores: NDArray[np.int32],
) -> None:
    scores[first:end] = -offset
    bins, stride = columns.shape
    for at in range(0, bins, _COLUMNS_PER_PASS):
        c0, w0 = _column(weights, at, stride)
        c1, w1 = _column(weights, at + 1, stride)
        c2, w2 = _column(weights, at + 2, stride)
        c3, w3 = _column(weights, at + 3, stride)
        for line in range(first, end, 64):
            for upcoming in range(_COLUMNS_PER_PASS):
                prefetch(columns, (at + _COLUMNS_PER_PASS + upcoming) * stride + line)
            for part in range(0, 64, LANES):
                row = line + part
                total = add_product(load(scores, row), w0, _damp(load(columns, c0 + row)))
                total = add_product(total, w1, _damp(load(columns, c1 + row)))
                total = add_product(total, w2, _damp(load(columns, c2 + row)))
                store(scores, row, add_product(total, w3, _damp(load(columns, c3 + row))))


@kernel
def _column(weights: NDArray[np.int32], number: int, stride: int) -> tuple[int, Any]:
    """Its start and its weight. Those past the last one add nothing, and fill up the last pass."""
    if number < len(weights):
        return number * stride, splat(weights[number])
    return 0, splat(np.int32(0))


@kernel
def _damp(shares: Any) -> Any:
    return minimum(shares << 4, shares + minimum(shares + shares + 17, splat(np.int32(58))))


@kernel
def damped_squares(columns: NDArray[np.uint8], measure: NDArray[np.int32]) -> NDArray[np.int64]:
    sums = np.zeros(columns.shape[1], np.int64)
    for number, column in enumerate(columns):
        squares = measure[0, number] * (CENTRE_PLACES * DAMPED - measure[1, number]) ** 2
        for row in range(len(sums)):
            sums[row] += squares[column[row]]
    return sums
