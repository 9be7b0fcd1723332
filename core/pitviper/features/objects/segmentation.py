"""Merging a figure's blocks into regions, whose number is chosen by the paper's index rho(k).

A merge costs what it adds to Q, the squared error between the blocks and their regions' mean
colours. Only neighbours merge, so parts that the ground separates stay apart.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel

NO_OBJECT = -1

# Merges are made many at a time, under a rising limit on their cost, until those left are few
# enough to be made one by one, cheapest first.
_FIRST_LIMIT = 64.0
_LIMIT_GROWTH = 4.0
_FEW_MERGES = 40
# As Q for each block of the figure: a merge that nobody would notice, and one that anybody would.
_UNSEEN = 4.0
_PLAIN_TO_SEE = 24.0
_LEAST_SHARE = 0.002


def segment(colours: NDArray[np.float32], inside: NDArray[np.bool_], most: int) -> NDArray[np.int8]:
    """Each block's object, numbered by falling area from 0 to under `most`, or NO_OBJECT."""
    # A region is its mean colour and its area, kept at one of its blocks. `parents` leads there.
    regions, parents = np.empty((inside.size, 4), np.float32), np.arange(inside.size, dtype=np.uint16)
    area = int(np.count_nonzero(inside))
    borders = _merge_many(regions, parents, _start(colours, inside, regions), _UNSEEN * area)
    merges, costs = np.empty_like(borders), np.empty(len(borders))
    made = _merge_singly(regions.copy(), parents.copy(), borders, np.empty(len(borders)), merges, costs)
    undone = choose_regions((costs[:made][::-1][:most] / area).tolist(), most) - 1
    _replay(regions, parents, merges[: made - undone])
    labels = np.empty(inside.shape, np.int8)
    _number(regions, parents, inside.ravel(), most, _LEAST_SHARE * area, labels.ravel())
    return labels


def choose_regions(gains: Sequence[float], most: int) -> int:
    """The k of greatest rho(k) = (Q[k-1] - Q[k]) / (Q[k] - Q[k+1]), where gains[k-1] is Q[k] - Q[k+1].

    The first splits gain so much that rho alone nearly always stops at 2 or 3, so k must also
    leave no split that is plain to see. _UNSEEN stands in for Q[0] - Q[1], and keeps the divisor
    above 0 on flat artwork.
    """
    best, greatest = min(most, len(gains) + 1), 0.0
    for k in range(min(most, len(gains) + 1), 0, -1):
        following = gains[k - 1] if k <= len(gains) else 0.0
        if following > _PLAIN_TO_SEE:
            break
        rho = (gains[k - 2] if k > 1 else _UNSEEN) / (following + _UNSEEN)
        if rho >= greatest:
            best, greatest = k, rho
    return best


@kernel
def _start(
    colours: NDArray[np.float32], inside: NDArray[np.bool_], regions: NDArray[np.float32]
) -> NDArray[np.uint16]:
    """Makes each block a region, and returns the borders between those of the figure."""
    height, width = inside.shape
    borders, count = np.empty((2 * inside.size + 1, 2), np.uint16), 0
    for y in range(height):
        for x in range(width):
            block = y * width + x
            regions[block, 3] = 1
            for band in range(3):
                regions[block, band] = colours[y, x, band]
            borders[count, 0], borders[count, 1] = block, block + 1
            count += x + 1 < width and inside[y, x] and inside[y, x + 1]
            borders[count, 0], borders[count, 1] = block, block + width
            count += y + 1 < height and inside[y, x] and inside[y + 1, x]
    return borders[:count]


@kernel
def _merge_many(
    regions: NDArray[np.float32], parents: NDArray[np.uint16], borders: NDArray[np.uint16], last_limit: float
) -> NDArray[np.uint16]:
    """Returns the borders that are left, between regions."""
    limit, seen = _FIRST_LIMIT, np.empty(len(parents), np.uint16)
    while True:
        count = 0
        seen[:] = len(parents)
        for border in range(len(borders)):
            one, other = _root(parents, borders[border, 0]), _root(parents, borders[border, 1])
            one, other = min(one, other), max(one, other)
            # This drops most repeats of a border, and the others do no harm.
            if one == other or seen[other] == one:
                continue
            if _cost(regions, one, other) <= limit:
                _merge(regions, parents, one, other)
            else:
                borders[count, 0], borders[count, 1], seen[other] = one, other, one
                count += 1
        borders = borders[:count]
        if count <= 3 * _FEW_MERGES or limit >= last_limit:
            return borders
        limit *= _LIMIT_GROWTH


@kernel
def _merge_singly(
    regions: NDArray[np.float32],
    parents: NDArray[np.uint16],
    borders: NDArray[np.uint16],
    prices: NDArray[np.float64],
    merges: NDArray[np.uint16],
    costs: NDArray[np.float64],
) -> int:
    """Fills in every merge that is left, in order, and its cost. Returns how many there are."""
    count, made = len(borders), 0
    for border in range(count):
        borders[border, 0], borders[border, 1] = (
            _root(parents, borders[border, 0]),
            _root(parents, borders[border, 1]),
        )
        prices[border] = _cost(regions, borders[border, 0], borders[border, 1])
    while count:
        cheapest = 0
        for border in range(count):
            cheapest = border if prices[border] < prices[cheapest] else cheapest
        kept, gone = borders[cheapest, 0], borders[cheapest, 1]
        if kept != gone:
            merges[made, 0], merges[made, 1], costs[made] = kept, gone, prices[cheapest]
            _merge(regions, parents, kept, gone)
            made += 1
        left = 0
        for border in range(count):
            one, other = parents[borders[border, 0]], parents[borders[border, 1]]
            borders[left, 0], borders[left, 1] = one, other
            prices[left] = _cost(regions, one, other) if kept in (one, other) else prices[border]
            left += one != other
        count = left
    return made


@kernel
def _root(parents: NDArray[np.uint16], block: np.uint16) -> np.uint16:
    root = parents[parents[block]]
    while parents[root] != root:
        root = parents[root]
    parents[block] = root
    return np.uint16(root)


@kernel
def _cost(regions: NDArray[np.float32], one: np.uint16, other: np.uint16) -> np.float32:
    squared = np.float32(0)
    for band in range(3):
        squared += (regions[one, band] - regions[other, band]) * (regions[one, band] - regions[other, band])
    return np.float32(squared * regions[one, 3] * regions[other, 3] / (regions[one, 3] + regions[other, 3]))


@kernel
def _merge(
    regions: NDArray[np.float32], parents: NDArray[np.uint16], kept: np.uint16, gone: np.uint16
) -> None:
    regions[kept, 3] += regions[gone, 3]
    share = regions[gone, 3] / regions[kept, 3]
    for band in range(3):
        regions[kept, band] += share * (regions[gone, band] - regions[kept, band])
    parents[gone] = kept


@kernel
def _replay(regions: NDArray[np.float32], parents: NDArray[np.uint16], merges: NDArray[np.uint16]) -> None:
    for merge in range(len(merges)):
        _merge(regions, parents, merges[merge, 0], merges[merge, 1])


@kernel
def _number(
    regions: NDArray[np.float32],
    parents: NDArray[np.uint16],
    inside: NDArray[np.bool_],
    most: int,
    least: float,
    labels: NDArray[np.int8],
) -> None:
    roots, count = np.empty(len(parents), np.uint16), 0
    for block in range(len(parents)):
        labels[block], roots[count] = NO_OBJECT, block
        count += inside[block] & (parents[block] == block)
    for number in range(min(most, count)):
        largest = roots[0]
        for at in range(count):
            largest = roots[at] if regions[roots[at], 3] > regions[largest, 3] else largest
        if number == 0 or regions[largest, 3] >= least:
            labels[largest], regions[largest, 3] = number, 0
    for block in range(len(parents)):
        labels[block] = labels[_root(parents, np.uint16(block))]
