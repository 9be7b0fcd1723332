"""The loops that need no vector types: words, and what only some weighting schemes use.

Like those of `kernels`, they add integers and index without checks.
"""

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.features.kinds import FULL_SHARE
from pitviper.index.blocks import value_at


@kernel
def score_words(
    vocabulary: NDArray[np.uint64],
    starts: NDArray[np.int64],
    postings: NDArray[np.uint16],
    frequencies: NDArray[np.uint8],
    terms: NDArray[np.uint64],
    weights: NDArray[np.int32],
    caps: NDArray[np.int32],
    shift: int,
    first: int,
    end: int,
    scores: NDArray[np.int32],
) -> None:
    scores[first:end] = 0
    for index in range(len(terms)):
        line = np.searchsorted(vocabulary, terms[index])
        if line < len(vocabulary) and vocabulary[line] == terms[index]:
            for at in range(starts[line], starts[line + 1]):
                if first <= postings[at] < end:
                    scores[postings[at]] += weights[index] * min(
                        caps[index], np.int64(frequencies[at]) << shift
                    )


@kernel
def score_augmented(
    columns: NDArray[np.uint8],
    terms: NDArray[np.uint64],
    weights: NDArray[np.int32],
    caps: NDArray[np.int32],
    shift: int,
    first: int,
    end: int,
    scores: NDArray[np.int32],
) -> None:
    scores[first:end] = 0
    gains = np.empty(FULL_SHARE + 1, np.int32)
    for index in range(len(terms)):
        for share in range(FULL_SHARE + 1):
            match = min(caps[index], share << shift) * (FULL_SHARE + share) // (2 * FULL_SHARE)
            gains[share] = weights[index] * match
        for row in range(np.uint64(first), np.uint64(end)):
            scores[row] += gains[columns[terms[index], row]]


@kernel
def block_squares(rows: NDArray[np.uint8], squares: NDArray[np.uint32]) -> NDArray[np.int64]:
    positions, values = squares.shape
    sums = np.zeros(len(rows), np.int64)
    for row in range(len(rows)):
        for position in range(positions):
            sums[row] += squares[position, value_at(rows, row, position, values)]
    return sums


@kernel
def histogram_squares(columns: NDArray[np.uint8]) -> NDArray[np.int64]:
    sums = np.zeros(columns.shape[1], np.int64)
    for column in columns:
        for row in range(len(sums)):
            sums[row] += np.int64(column[row]) ** 2
    return sums
