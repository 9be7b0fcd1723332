"""The loops that update the chances of rows, and draw by them.

A row's chance depends on no other row's, and IEEE 754 fixes each operation on it, so no layout changes
it. Chances are kept as [taste, row], in the upper halves of 32-bit floats. One of 0 stays 0.
"""

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.features.tastes import MASS_UNIT, SLIPS, Singles, find_affinities

Halves = NDArray[np.uint16]

EVEN = np.float32(1).view(np.uint32) >> 16
# Many picks of one step are not independent, so one step counts for at most this much either way.
_MOST_EVIDENCE = 1000


@kernel
def weigh_picks(
    distances: Singles,
    picked: int,
    shown: int,
    weights: Singles,
    is_keen: bool,
    nothing: float,
    odds: Singles,
) -> None:
    """How much likelier than chance these picks are, if each row is the picture. Picked images come first.

    Each pick must beat all that were passed. A side with no image has one of the affinity `nothing`.
    """
    f = np.float32
    own, passed = np.empty_like(odds), np.full_like(odds, f(nothing if picked == shown else 0))
    for image in range(picked, shown):
        find_affinities(distances, image, weights, is_keen, own)
        for at in range(len(odds)):
            passed[at] += own[at]
    gain = f((1 - SLIPS) * (shown - picked + 1 if 0 < picked < shown else 2))
    odds[:] = 1
    for image in range(max(picked, 1)):
        if picked:
            find_affinities(distances, image, weights, is_keen, own)
        else:
            own[:] = nothing
        for at in range(len(odds)):
            odds[at] *= f(SLIPS) + gain * own[at] / (own[at] + passed[at])


@kernel
def update(before: Halves, kept: float, renewed: float, odds: Singles, after: Halves) -> None:
    f = np.float32
    for at in range(len(before)):
        bounded = min(max(odds[at], f(1 / _MOST_EVIDENCE)), f(_MOST_EVIDENCE))
        chance = f((_whole(before[at]) * f(kept) + f(renewed)) * bounded)
        after[at] = (chance.view(np.uint32) + 0x8000) >> 16 if before[at] else 0


@kernel
def survey(
    chances: Halves, ids: NDArray[np.int64], salt: int, masses: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Adds up each taste's chances, and gives each row's priority, or 0 for one with no chance.

    Its upper half is a 32-bit float: the square of the row's chance, over a number from 0 to 1 that the salt
    and the image's id fix. Its lower half breaks ties.
    """
    f, u = np.float32, np.uint64
    totals, priorities = np.zeros(len(ids), f), np.empty(len(ids), np.int64)
    for taste in range(len(chances)):
        mass, own = np.int64(0), chances[taste]
        for at in range(len(ids)):
            totals[at] += _whole(own[at])
            mass += np.int64(_whole(own[at]) * f(MASS_UNIT))
        masses[taste] = mass
    for at in range(len(ids)):
        mixed = u(ids[at] ^ salt) * u(0x9E3779B97F4A7C15)
        mixed = (mixed ^ mixed >> u(32)) * u(0xBF58476D1CE4E5B9)
        priority = f(totals[at] * totals[at] * f(1 << 24) / f(np.int32(mixed >> u(40)) + 1))
        packed = np.int64(priority.view(np.int32)) << 32 | np.int64(mixed & u(0xFFFFFFFF))
        priorities[at] = packed if totals[at] else 0
    return priorities


@kernel
def _whole(half: np.uint16) -> np.float32:
    return np.uint32(np.uint32(half) << 16).view(np.float32)
