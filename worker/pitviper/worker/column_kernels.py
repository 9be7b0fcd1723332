"""The loops that score a range of a histogram's rows, from its columns. They add integers, unchecked."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.compiled.simd import LANES, add_product, load, minimum, prefetch, splat, store
from pitviper.index.rows import TILE_ROWS

_COLUMNS_PER_PASS, _BYTES_AHEAD = 8, 512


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
def _damp(shares: Any) -> Any:
    return minimum(shares << 4, shares + minimum(shares + shares + 17, splat(np.int32(58))))
