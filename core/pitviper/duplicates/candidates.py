"""A few likely copies of each picture, from a forest of random projection trees.

A tree halves its points at the median, and only points that share a leaf are compared. So the work
for a picture is bounded, however many others are like it.
"""

from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.duplicates.sketches import COARSE

NEIGHBOURS = 5

# Each picture is indexed whole and by these parts of it, one of which is near any small crop or border.
# A view is its side, and how far its centre lies to the right and down.
_VIEWS = np.array(
    [(1, 0, 0), (0.85, 0, 0), *((0.89, x, y) for x in (-0.055, 0.055) for y in (-0.055, 0.055))]
)
_WAVES = 8
_LENGTH = _WAVES**2
_TREES, _LEAF = 12, 128
_SCALE = 127
_LEAST_LIKENESS = round(0.62 * _SCALE**2)
# A symmetric picture matches its copy either way round, and the plain way must win.
_MIRROR_PENALTY = round(0.03 * _SCALE**2)
_AT_ONCE = 4096


class Pairs(NamedTuple):
    first: NDArray[np.int64]
    second: NDArray[np.int64]
    warps: NDArray[np.float64]
    """For each, a 2 x 3 matrix from places in the first to those in the second. Both span -0.5 to 0.5."""


def find_candidates(coarse: NDArray[np.int8], pictures: NDArray[np.int64], threads: Executor) -> Pairs:
    """Among these pictures, each pair once."""
    batches = np.split(pictures, range(_AT_ONCE, len(pictures), _AT_ONCE))
    points = np.concatenate([_describe(coarse[batch]) for batch in batches])
    likeness = np.full((len(pictures), NEIGHBOURS), _LEAST_LIKENESS, np.int32)
    matches = np.full((len(pictures), NEIGHBOURS, 3), -1, np.int32)
    for found in threads.map(partial(_search_tree, points), range(_TREES)):
        _keep_best(*found, len(_VIEWS), likeness, matches)
    own, other, is_mirrored = matches[matches[..., 0] >= 0].astype(np.int64).T
    (first, first_view), (second, second_view) = np.divmod(own, len(_VIEWS)), np.divmod(other, len(_VIEWS))
    source, target = _VIEWS[first_view], _VIEWS[second_view]
    scales = (target[:, :1] / source[:, :1]) * np.column_stack([1 - 2 * is_mirrored, np.ones(len(own))])
    warps = np.dstack([scales[..., None] * np.eye(2), target[:, 1:] - scales * source[:, 1:]])
    _, once = np.unique(
        np.minimum(first, second) * len(coarse) + np.maximum(first, second), return_index=True
    )
    return Pairs(pictures[first[once]], pictures[second[once]], warps[once])


def _describe(coarse: NDArray[np.int8]) -> NDArray[np.int8]:
    """The slowest cosine waves of each view. Mirroring negates those at odd positions."""
    pictures = coarse.astype(np.float32)
    views = [_waves(side, down) @ pictures @ _waves(side, right).T for side, right, down in _VIEWS]
    points = np.stack(views, 1).reshape(-1, _LENGTH)
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    described: NDArray[np.int8] = np.rint(_SCALE * points / np.maximum(lengths, 1)).astype(np.int8)
    return described


def _waves(side: float, centre: float) -> NDArray[np.float32]:
    places = (((np.arange(COARSE) + 0.5) / COARSE - 0.5 - centre) / side + 0.5).clip(0, 1)
    # The window mutes the edges, where borders and captions are.
    window = np.sin(np.pi * places) ** 0.75
    return np.array(window * np.cos(np.pi * np.arange(_WAVES)[:, None] * places), np.float32)


def _search_tree(
    points: NDArray[np.int8], seed: int
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.bool_]]:
    """For each point: the nearest that is of another picture, their likeness, and whether it is mirrored."""
    chance = np.random.default_rng(seed)
    flips = np.tile(np.array([1, -1], np.int8), _LENGTH // 2)
    # Turning every point to one side of a random plane brings a picture and its mirror image together.
    is_turned = np.einsum("ij,j", points[:, 1::2], chance.integers(-99, 100, _LENGTH // 2, np.int32)) < 0
    turned = np.where(is_turned[:, None], flips, np.int8(1))
    turned *= points
    order = chance.permutation(len(points)).astype(np.int32)
    # All branches of a level have one size, so that they are split at once. A few points come twice.
    levels = ((len(points) - 1) // _LEAF).bit_length()
    branches = np.resize(order, (1, -(-len(points) >> levels) << levels))
    for _ in range(levels):
        poles = np.take_along_axis(branches, chance.integers(branches.shape[1], size=(len(branches), 2)), 1)
        half = branches.shape[1] // 2
        lower_first = _heights(turned, branches, poles).argpartition(half)
        branches = np.take_along_axis(branches, lower_first, 1).reshape(-1, half)
    nearest, likeness = _search_leaves(turned, branches, len(_VIEWS))
    is_mirrored = is_turned != is_turned[nearest]
    return nearest, likeness - np.int32(_MIRROR_PENALTY) * is_mirrored, is_mirrored


@kernel
def _dot(points: NDArray[np.int8], one: int, other: int) -> np.int32:
    total = np.int32(0)
    for at in range(_LENGTH):
        total = np.int32(total + np.int32(points[one, at]) * np.int32(points[other, at]))
    return total


@kernel
def _heights(
    points: NDArray[np.int8], branches: NDArray[np.int32], poles: NDArray[np.int32]
) -> NDArray[np.int32]:
    heights = np.empty_like(branches)
    for branch in range(len(branches)):
        north, south = poles[branch, 0], poles[branch, 1]
        for at, point in enumerate(branches[branch]):
            heights[branch, at] = _dot(points, point, north) - _dot(points, point, south)
    return heights


@kernel
def _search_leaves(
    points: NDArray[np.int8], leaves: NDArray[np.int32], views: int
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    nearest, likeness = np.zeros(len(points), np.int32), np.zeros(len(points), np.int32)
    for leaf in leaves:
        for at, one in enumerate(leaf):
            for other in leaf[:at]:
                dot = _dot(points, one, other)
                if dot > _LEAST_LIKENESS and one // views != other // views:
                    if dot > likeness[one]:
                        nearest[one], likeness[one] = other, dot
                    if dot > likeness[other]:
                        nearest[other], likeness[other] = one, dot
    return nearest, likeness


@kernel
def _keep_best(
    nearest: NDArray[np.int32],
    found: NDArray[np.int32],
    is_mirrored: NDArray[np.bool_],
    views: int,
    likeness: NDArray[np.int32],
    matches: NDArray[np.int32],
) -> None:
    """A picture keeps its best match with each of its best neighbours."""
    for point, other in enumerate(nearest):
        picture, slot = point // views, 0
        for at in range(NEIGHBOURS):
            if matches[picture, at, 1] // views == other // views:
                slot = at
                break
            if likeness[picture, at] < likeness[picture, slot]:
                slot = at
        if found[point] > likeness[picture, slot]:
            likeness[picture, slot] = found[point]
            match = matches[picture, slot]
            match[0], match[1], match[2] = point, other, is_mirrored[point]
