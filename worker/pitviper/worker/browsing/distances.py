"""The loops that compare a run of rows with all the images of a display, reading each row once.

Every sum is a whole number that its type holds exactly, so all processors agree.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.compiled.simd import LANES, add_product, load, prefetch, splat, store
from pitviper.features.portraits import Bytes
from pitviper.features.tastes import Singles
from pitviper.index.rows import TILE_ROWS

AT_ONCE = 3
"""A display is padded to a multiple of this. Their sums just fill the processor's registers."""


@kernel
def compare_tiles(
    tiles: Bytes,
    first_byte: int,
    factors: Singles,
    own_squares: Singles,
    first: int,
    end: int,
    found: Singles,
) -> None:
    """`tiles` are [tile, byte, row], and `found` gets squared distances as [shown, row - first].

    For each shown image, `factors` has its bytes times -2, and `own_squares` the sum of their squares.
    """
    size, width = factors.shape[1], found.shape[1]
    tile, squares = np.empty(size * TILE_ROWS, np.float32), np.empty(TILE_ROWS, np.float32)
    flat, zero, one = tiles.reshape(-1), splat(np.float32(0)), splat(np.float32(1))
    for row in range(first, end, TILE_ROWS):
        start = (row // TILE_ROWS * tiles.shape[1] + first_byte) * TILE_ROWS
        source = flat[start : start + len(tile)]
        for at in range(len(tile)):
            tile[at] = source[at]
        s0 = s1 = s2 = s3 = zero
        for byte in range(size):
            prefetch(flat, start + (tiles.shape[1] + byte) * TILE_ROWS)
            x0, x1, x2, x3 = _line(tile, byte * TILE_ROWS)
            s0, s1 = add_product(s0, x0, x0), add_product(s1, x1, x1)
            s2, s3 = add_product(s2, x2, x2), add_product(s3, x3, x3)
        _store(squares, 0, (s0, s1, s2, s3))
        for image in range(0, len(factors), AT_ONCE):
            a = _add(_line(squares, 0), (one, one, one, one), own_squares[image])
            b = _add(_line(squares, 0), (one, one, one, one), own_squares[image + 1])
            c = _add(_line(squares, 0), (one, one, one, one), own_squares[image + 2])
            for byte in range(size):
                line = _line(tile, byte * TILE_ROWS)
                a = _add(a, line, factors[image, byte])
                b = _add(b, line, factors[image + 1, byte])
                c = _add(c, line, factors[image + 2, byte])
            for number, sums in enumerate((a, b, c)):
                _store(found, (image + number) * width + row - first, sums)


@kernel
def compare_directions(
    rows: NDArray[np.int8], shown: NDArray[np.int16], scales: Singles, first: int, end: int, found: Singles
) -> None:
    """As `compare_tiles`, between vectors that are scaled to a length of 1.

    `scales` has 2 over the length of each shown vector.
    """
    # Numba widens every result to 64 bits. Narrowing them again lets LLVM use its instruction for this.
    i, f = np.int32, np.float32
    shrinking = np.empty(end - first, f)
    for row in range(first, end):
        own, square = rows[row], i(0)
        for at in range(0, len(own), 64):
            prefetch(rows, (row + 4) * len(own) + at)
        for at in range(len(own)):
            square = i(square + i(own[at]) * i(own[at]))
        shrinking[row - first] = square
        for image in range(0, len(shown), AT_ONCE):
            x, y, z = shown[image], shown[image + 1], shown[image + 2]
            a = b = c = i(0)
            for at in range(len(own)):
                value = i(own[at])
                a, b, c = i(a + value * i(x[at])), i(b + value * i(y[at])), i(c + value * i(z[at]))
            found[image, row - first], found[image + 1, row - first], found[image + 2, row - first] = a, b, c
    for at in range(len(shrinking)):
        shrinking[at] = f(1) / np.sqrt(max(shrinking[at], f(1)))
    for image in range(len(shown)):
        scale, products = scales[image], found[image]
        for at in range(len(shrinking)):
            products[at] = f(2) - products[at] * scale * shrinking[at]


@kernel
def _line(numbers: Singles, at: int) -> Any:
    return (
        load(numbers, at),
        load(numbers, at + LANES),
        load(numbers, at + 2 * LANES),
        load(numbers, at + 3 * LANES),
    )


@kernel
def _add(sums: Any, line: Any, factor: float) -> Any:
    by = splat(factor)
    return (
        add_product(sums[0], line[0], by),
        add_product(sums[1], line[1], by),
        add_product(sums[2], line[2], by),
        add_product(sums[3], line[3], by),
    )


@kernel
def _store(numbers: Singles, at: int, line: Any) -> None:
    for part, vector in enumerate(line):
        store(numbers, at + part * LANES, vector)
