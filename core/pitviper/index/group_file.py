"""Writing, reading back and counting a group's rows, for each storage kind.

A histogram's file is one column of bytes per bin. Most images hold many of the bins, so a column
is the densest inverted list, and the same matrix gives each image's row.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pitviper.features.kinds import Blocks, Kind, Words
from pitviper.index.arrays import Arrays, NewArrays
from pitviper.index.blocks import count_blocks, invert_blocks
from pitviper.index.counts import TermCounts
from pitviper.index.rows import padded, row_matrices
from pitviper.index.words import count_words, invert_words, read_words


def build_group(kind: Kind, rows: Iterable[bytes], count: int, counts: TermCounts) -> NewArrays:
    """`rows` is read several times. There are `count` of them, and `counts` is their `count_terms`."""
    if isinstance(kind, Blocks):
        return invert_blocks(kind, rows, count, counts)
    if isinstance(kind, Words):
        return invert_words(rows)
    columns = np.zeros((kind.bins, padded(count)), np.uint8)
    for first, matrix in row_matrices(kind, rows):
        columns[:, first : first + len(matrix)] = matrix.T
    return {"columns": columns}


def read_row(kind: Kind, file: Arrays, row: int) -> bytes:
    if isinstance(kind, Words):
        return read_words(file, row)
    values: NDArray[np.uint8] = file["rows"][row] if isinstance(kind, Blocks) else file["columns"][:, row]
    return values.tobytes()


def read_rows(kind: Kind, file: Arrays, rows: NDArray[np.integer]) -> Iterable[bytes]:
    if isinstance(kind, Words):
        return (read_words(file, row) for row in rows.tolist())
    matrix = (
        file["rows"][rows] if isinstance(kind, Blocks) else np.ascontiguousarray(file["columns"][:, rows].T)
    )
    return map(bytes, matrix)


def count_terms(kind: Kind, rows: Iterable[bytes]) -> TermCounts:
    if isinstance(kind, Words):
        return count_words(rows)
    counts = np.zeros(kind.vocabulary_size, np.int64)
    for _, matrix in row_matrices(kind, rows):
        counts += count_blocks(kind, matrix) if isinstance(kind, Blocks) else np.count_nonzero(matrix, axis=0)
    terms = np.flatnonzero(counts)
    return TermCounts(terms.astype(np.uint64), counts[terms])
