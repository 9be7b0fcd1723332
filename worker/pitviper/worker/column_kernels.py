"""The loops that score a range of a histogram's rows, from its columns. They add integers, unchecked."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.compiled.simd import (
    LANES,
    add_product,
    clamped_sum,
    lesser,
    load,
    load_bytes,
    minimum,
    prefetch,
    splat,
    store,
    widen,
)
from pitviper.index.rows import TILE_ROWS

_COLUMNS_PER_PASS, _BYTES_AHEAD = 8, 512
# So many times a byte fits in 15 bits, even if every weight of a pass is rounded up.
_STEPS_PER_PASS = 124


@kernel
def score_columns(
    columns: NDArray[np.uint8],
    terms: NDArray[np.uint64],
    weights: NDArray[np.int32],
    caps: NDArray[np.int32],
    shift: int,
    offset: int,
    first: int,
    end: int,
    scores: NDArray[np.int32],
) -> None:
    """With caps, a byte is shifted and capped. With none, it is damped."""
    scores[first:end] = -offset
    starts, by, is_capped = terms.astype(np.int64) * columns.shape[1], splat(np.int32(shift)), len(caps) > 0
    for band in range(0, len(terms), _COLUMNS_PER_PASS):
        for tile in range(first, end, TILE_ROWS):
            a, b = load(scores, tile), load(scores, tile + LANES)
            c, d = load(scores, tile + 2 * LANES), load(scores, tile + 3 * LANES)
            for index in range(np.uint64(band), np.uint64(min(len(terms), band + _COLUMNS_PER_PASS))):
                at, weight = starts[index] + tile, splat(weights[index])
                prefetch(columns, at + _BYTES_AHEAD)
                p, q = load(columns, at), load(columns, at + LANES)
                r, s = load(columns, at + 2 * LANES), load(columns, at + 3 * LANES)
                if is_capped:
                    cap = splat(caps[index])
                    p, q = minimum(p << by, cap), minimum(q << by, cap)
                    r, s = minimum(r << by, cap), minimum(s << by, cap)
                else:
                    p, q, r, s = _damp(p), _damp(q), _damp(r), _damp(s)
                a, b = add_product(a, weight, p), add_product(b, weight, q)
                c, d = add_product(c, weight, r), add_product(d, weight, s)
            store(scores, tile, a)
            store(scores, tile + LANES, b)
            store(scores, tile + 2 * LANES, c)
            store(scores, tile + 3 * LANES, d)


@kernel
def estimate_columns(
    columns: NDArray[np.uint8],
    terms: NDArray[np.uint64],
    weights: NDArray[np.int32],
    caps: NDArray[np.int32],
    shift: int,
    offset: int,
    first: int,
    end: int,
    scores: NDArray[np.int32],
) -> None:
    """About the same, in bytes and 16-bit sums, which takes less than half the instructions."""
    scores[first:end] = -offset
    starts, limits = np.zeros(_COLUMNS_PER_PASS, np.int64), np.zeros(_COLUMNS_PER_PASS, np.uint8)
    steps, sums = np.zeros(_COLUMNS_PER_PASS, np.uint16), np.empty(TILE_ROWS, np.uint16)
    signed, is_capped = sums.view(np.int16), len(caps) > 0
    for band in range(0, len(terms), _COLUMNS_PER_PASS):
        count, total = min(len(terms) - band, _COLUMNS_PER_PASS), np.int64(0)
        for index in range(count):
            total += abs(np.int64(weights[band + index]) << shift)
        step = total // _STEPS_PER_PASS + 1
        for index in range(count):
            starts[index] = np.int64(terms[band + index]) * columns.shape[1]
            steps[index] = ((np.int64(weights[band + index]) << shift) + step // 2) // step
            limits[index] = min((caps[band + index] + (1 << shift >> 1)) >> shift, 255) if is_capped else 0
        for tile in range(first, end, TILE_ROWS):
            sum_of_tile = splat(np.uint16(0))
            for index in range(np.uint64(count)):
                prefetch(columns, starts[index] + tile + _BYTES_AHEAD)
                shares = load_bytes(columns, starts[index] + tile)
                shares = lesser(shares, splat(limits[index])) if is_capped else _damp_bytes(shares)
                sum_of_tile = add_product(sum_of_tile, widen(shares), splat(steps[index]))
            store(sums, 0, sum_of_tile)
            for row in range(0, TILE_ROWS, LANES):
                added = add_product(load(scores, tile + row), load(signed, row), splat(np.int32(step)))
                store(scores, tile + row, added)


@kernel
def _damp_bytes(shares: Any) -> Any:
    """It stops at 255."""
    twice = clamped_sum(shares, shares)
    four, middling = clamped_sum(twice, twice), clamped_sum(twice, splat(np.uint8(17)))
    eight = clamped_sum(four, four)
    return lesser(clamped_sum(eight, eight), clamped_sum(shares, lesser(middling, splat(np.uint8(58)))))


@kernel
def _damp(shares: Any) -> Any:
    return minimum(shares << 4, shares + minimum(shares + shares + 17, splat(np.int32(58))))
