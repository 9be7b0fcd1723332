"""Compile browsing's loops, or load them from Numba's cache, before a step has to wait for that."""

import numpy as np

from pitviper.features.portraits import LAYOUT, portray
from pitviper.worker.browsing.chances import survey, update, weigh_picks
from pitviper.worker.browsing.galleries import Directions, Tiled


def compile_browsing() -> None:
    # Read-only like the arrays of files: Numba compiles apart for those.
    stored, shown = np.frombuffer(b"", np.uint8).reshape(0, 1), np.zeros((1, 1), np.uint8)
    distances = np.zeros((1, 3, 1), np.float32)
    odds = np.ones(1, np.float32)
    chances = np.ones((1, 1), np.uint16)
    portray(LAYOUT, [stored])
    for gallery in (Tiled(stored.reshape(0, 1, 1), slice(0, 1)), Directions(stored)):
        gallery.comparer(shown)(0, 0, distances[0])
    weigh_picks(distances, 0, 0, odds, True, 1.0, odds)
    update(chances[0], 1.0, 1.0, odds, chances[0])
    survey(chances, np.frombuffer(bytes(8), np.int64), 0, np.zeros(1, np.int64))
