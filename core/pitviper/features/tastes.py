"""How a person is taken to pick from a display: each image by its affinity to the picture in their mind.

An affinity is a power of the distance, so only ratios of distances count. One rule then fits the first
display, where all is far from the picture, and the last, where all is near.
"""

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel

Singles = NDArray[np.float32]

SLIPS = 0.2
"""The share of picks that are taken to be made at random."""
MASS_UNIT = 1 << 24
"""Chances are added up as whole numbers, of which this many make 1, so the order does not matter."""

# In squared distances, where that of two usual images is 1. Nobody tells the nearest ones apart.
_BLUR, _FARTHEST = 0.04, 64


@kernel
def find_affinities(distances: Singles, image: int, weights: Singles, is_keen: bool, found: Singles) -> None:
    """Of one image to each picture. `distances` are squared, as [aspect, image, picture].

    `weights` has one for each aspect. A keen taste falls with the 8th power of their sum, and others the 4th.
    """
    found[:] = _BLUR
    for aspect in range(len(weights)):
        weight, own = weights[aspect], distances[aspect, image]
        if weight:
            for at in range(len(found)):
                found[at] += weight * own[at]
    for at in range(len(found)):
        affinity = np.float32(1) / min(found[at], np.float32(_FARTHEST))
        affinity *= affinity
        affinity *= affinity
        found[at] = affinity * affinity if is_keen else affinity
