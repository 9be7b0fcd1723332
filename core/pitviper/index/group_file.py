"""Writing, reading back and counting a group's rows, for each storage kind.

A histogram's file has its rows, and a column of bytes for each bin: most images hold many of the
bins, so a column is the densest inverted list. An objects file has each row twice: whole, for
matching it, and in tiles, for estimating many rows at once.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pitviper.features.kinds import DAMPED, Blocks, Histogram, Kind, Objects, Vectors, Words
from pitviper.index.arrays import Arrays, NewArrays
from pitviper.index.blocks import count_blocks, invert_blocks
from pitviper.index.counts import TermCounts
from pitviper.index.rows import TILE_ROWS, padded, row_matrices
from pitviper.index.vectors import build_vectors
from pitviper.index.words import count_words, invert_words, read_words


def build_group(kind: Kind, rows: Iterable[bytes], count: int, counts: TermCounts) -> NewArrays:
    """`rows` is read several times. There are `count` of them, and `counts` is their `count_terms`."""
    if isinstance(kind, Blocks):
        return invert_blocks(kind, rows, count, counts)
    if isinstance(kind, Words):
        return invert_words(rows)
    if isinstance(kind, Vectors):
        return build_vectors(kind, rows, count)
    whole = np.zeros((padded(count), kind.row_bytes), np.uint8)
    for first, matrix in row_matrices(kind, rows):
        whole[first : first + len(matrix)] = matrix
    if isinstance(kind, Histogram):
        return {"rows": whole[:count], "columns": np.ascontiguousarray(whole.T)}
    # A tile is TILE_ROWS rows, as [byte, row].
    tiles = whole.reshape(-1, TILE_ROWS, kind.row_bytes).transpose(0, 2, 1)
    return {"rows": whole[:count], "tiles": np.ascontiguousarray(tiles)}


def read_row(file: Arrays, row: int) -> bytes:
    return read_words(file, row) if "row_starts" in file else bytes(file["rows"][row])


def read_rows(kind: Kind, file: Arrays, rows: NDArray[np.integer]) -> Iterable[bytes]:
    if isinstance(kind, Words):
        return (read_words(file, row) for row in rows.tolist())
    return map(bytes, file["rows"][rows])


def count_terms(kind: Kind, rows: Iterable[bytes]) -> TermCounts:
    if isinstance(kind, Words):
        return count_words(rows)
    if isinstance(kind, Objects):
        return TermCounts()
    counts = sum(
        (_count_matrix(kind, matrix) for _, matrix in row_matrices(kind, rows)), np.zeros(1, np.int64)
    )
    terms = np.flatnonzero(counts)
    return TermCounts(terms.astype(np.uint64), counts[terms])


def _count_matrix(kind: Blocks | Histogram | Vectors, matrix: NDArray[np.uint8]) -> NDArray[np.signedinteger]:
    if isinstance(kind, Blocks):
        return count_blocks(kind, matrix)
    if isinstance(kind, Vectors):
        return np.asarray(kind.units(matrix).sum(axis=0), np.int64)
    return np.concatenate([np.count_nonzero(matrix, axis=0), DAMPED[matrix].sum(axis=0)])
