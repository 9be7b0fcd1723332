"""How many images hold each term. Terms are 64 bits and listed, so a vocabulary may be open.

Vectors and histograms also keep sums here, which give the collection's mean, and may be below 0.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pitviper.index.arrays import Arrays


@dataclass(frozen=True)
class TermCounts:
    terms: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    """In rising order."""
    images: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))

    def __add__(self, other: TermCounts) -> TermCounts:
        # Merged and not sorted, because a commit of one image must not sort a whole vocabulary.
        places = self.terms.searchsorted(other.terms)
        is_new = places == self.terms.searchsorted(other.terms, "right")
        terms, images = self.terms, self.images.copy()
        images[places[~is_new]] += other.images[~is_new]
        if is_new.any():
            terms = np.insert(terms, places[is_new], other.terms[is_new])
            images = np.insert(images, places[is_new], other.images[is_new])
        return (
            TermCounts(terms, images) if images.all() else TermCounts(terms[images != 0], images[images != 0])
        )

    def __sub__(self, other: TermCounts) -> TermCounts:
        return self + TermCounts(other.terms, -other.images)


def counts_to_arrays(counts: Mapping[str, TermCounts]) -> Arrays:
    return {
        f"{group}/{part}": array
        for group, of_group in counts.items()
        for part, array in vars(of_group).items()
    }


def counts_from_arrays(arrays: Arrays, group: str) -> TermCounts:
    if f"{group}/terms" not in arrays:
        return TermCounts()
    return TermCounts(arrays[f"{group}/terms"], arrays[f"{group}/images"])
