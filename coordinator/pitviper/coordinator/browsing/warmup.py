"""Compile browsing's loops, or load them from Numba's cache, before a step has to wait for that."""

import numpy as np

from pitviper.coordinator.browsing.displays import most_telling
from pitviper.coordinator.browsing.model import all_affinities
from pitviper.features.portraits import LAYOUT, portray


def compile_browsing() -> None:
    one = np.ones((1, 1), np.float32)
    portray(LAYOUT, [np.frombuffer(b"", np.uint8).reshape(0, 1)])
    all_affinities(one[None], one, np.ones(1, np.bool_))
    most_telling(one, one[0], one[0], 1)
