"""A cheap stand-in for the score of a scene, on a tile of rows at a time. It indexes without checks.

The figure's part is the true one. Each of the query's objects takes the image's object that is most
like it, taken or not, by city-block distances, and layout is assumed to be as alike as they are.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.compiled.simd import (
    LANES,
    add_product,
    clamped_difference,
    clamped_sum,
    greater,
    lesser,
    load,
    load_bytes,
    prefetch,
    splat,
    store,
    widen,
)
from pitviper.features.objects.matching import FEATURES, FIGURE_BYTES, FULL, OBJECT_LINES, Scene, normalised
from pitviper.features.objects.row import AREA, FIELDS, MAX_OBJECTS, ROW_BYTES, objects_of
from pitviper.index.rows import TILE_ROWS

# About how far a feature's span is by city blocks. It must fit in a byte.
_REACHES = np.minimum(
    0.8 * np.sqrt(OBJECT_LINES[:, 1] - OBJECT_LINES[:, 0]) * OBJECT_LINES[:, 2], 255
).astype(np.uint8)
_FULL_LIKENESS = 2**16 - 1


class Estimator(NamedTuple):
    """The arrays have a line for each of the query's real objects."""

    row: NDArray[np.uint8]
    objects: NDArray[np.int64]
    weights: NDArray[np.uint16]
    """[object, feature]: they make a likeness of at most _FULL_LIKENESS."""
    worths: NDArray[np.int64]
    """What the full likeness adds to the score."""
    figure: NDArray[np.int32]

    @classmethod
    def of(cls, scene: Scene) -> Estimator:
        objects = np.flatnonzero(objects_of(scene.row)[AREA])
        gains, bonds = scene.gains[objects].astype(np.int64), (scene.bonds + scene.bonds.T)[objects]
        totals = gains.sum(axis=1)
        weights = gains * _FULL_LIKENESS // np.maximum(totals, 1)[:, None] // _REACHES
        return cls(
            scene.row,
            objects,
            weights.astype(np.uint16),
            FULL * (totals + bonds.sum(axis=1) // 2),
            scene.figure,
        )


@kernel
def estimate(
    query: NDArray[np.uint8],
    objects: NDArray[np.int64],
    weights: NDArray[np.uint16],
    worths: NDArray[np.int64],
    figure: NDArray[np.int32],
    tiles: NDArray[np.uint8],
    first: int,
    end: int,
    scores: NDArray[np.int32],
) -> None:
    likenesses, squares = np.empty(TILE_ROWS, np.uint16), np.empty(TILE_ROWS, np.int32)
    lines = ROW_BYTES if figure.any() else FIELDS * MAX_OBJECTS
    for tile in range(first // TILE_ROWS, (end + TILE_ROWS - 1) // TILE_ROWS):
        start, totals = tile * ROW_BYTES * TILE_ROWS, scores[tile * TILE_ROWS : (tile + 1) * TILE_ROWS]
        totals[:] = 0
        for rank in range(len(objects)):
            # The next tile arrives while this one's objects are compared.
            for line in range(rank, lines, len(objects)):
                prefetch(tiles, start + (ROW_BYTES + line) * TILE_ROWS)
            store(likenesses, 0, _best_likeness(query, objects[rank], weights, rank, tiles, start))
            worth = np.int32(worths[rank] >> 16)
            for row in range(len(totals)):
                totals[row] += np.int32(worth * np.int32(likenesses[row]))
        for feature in range(len(figure)):
            gain = figure[feature]
            if gain:
                _squared_distances(
                    query, FIGURE_BYTES[feature, 0], FIGURE_BYTES[feature, 1], tiles, start, squares
                )
                span = FIGURE_BYTES[feature, 2]
                for row in range(len(totals)):
                    totals[row] += np.int32(gain * np.int32(FULL - normalised(squares[row], span)))


@kernel
def _best_likeness(
    query: NDArray[np.uint8],
    own: int,
    weights: NDArray[np.uint16],
    rank: int,
    tiles: NDArray[np.uint8],
    start: int,
) -> Any:
    areas, best = start + AREA * MAX_OBJECTS * TILE_ROWS, splat(np.uint16(0))
    for other in range(MAX_OBJECTS):
        likeness = splat(np.uint16(0))
        for feature in range(FEATURES):
            left = splat(_REACHES[feature])
            for field in range(OBJECT_LINES[feature, 0], OBJECT_LINES[feature, 1]):
                wanted = splat(query[np.uint64(field * MAX_OBJECTS + own)])
                found = load_bytes(tiles, start + (field * MAX_OBJECTS + other) * TILE_ROWS)
                gap = clamped_sum(clamped_difference(wanted, found), clamped_difference(found, wanted))
                left = clamped_difference(left, gap)
            likeness = add_product(likeness, widen(left), splat(weights[rank, feature]))
        best = greater(best, _unless_empty(likeness, load_bytes(tiles, areas + other * TILE_ROWS)))
    # An image with fewer objects than the query leaves some unmatched, most likely the smallest.
    return _unless_empty(best, load_bytes(tiles, areas + rank * TILE_ROWS))


@kernel
def _unless_empty(likeness: Any, areas: Any) -> Any:
    return add_product(splat(np.uint16(0)), likeness, widen(lesser(areas, splat(np.uint8(1)))))


@kernel
def _squared_distances(
    query: NDArray[np.uint8],
    first: int,
    end: int,
    tiles: NDArray[np.uint8],
    start: int,
    squares: NDArray[np.int32],
) -> None:
    a = b = c = d = splat(np.int32(0))
    for at in range(first, end):
        line, wanted = start + at * TILE_ROWS, splat(np.int32(query[np.uint64(at)]))
        a, b = _add_square(a, load(tiles, line) - wanted), _add_square(b, load(tiles, line + LANES) - wanted)
        c = _add_square(c, load(tiles, line + 2 * LANES) - wanted)
        d = _add_square(d, load(tiles, line + 3 * LANES) - wanted)
    for quarter, total in enumerate((a, b, c, d)):
        store(squares, quarter * LANES, total)


@kernel
def _add_square(total: Any, gap: Any) -> Any:
    return add_product(total, gap, gap)
