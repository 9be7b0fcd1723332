"""Writing, reading back and counting a group's rows, for each storage kind.

A histogram's file is one column of bytes per bin. Most images hold many of the bins, so a column
is the densest inverted list, and the same matrix gives each image's row.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitviper.features.kinds import Blocks, Kind
from pitviper.index.arrays import Arrays
from pitviper.index.blocks import count_blocks, invert_blocks
from pitviper.index.counts import TermCounts
from pitviper.index.rows import padded


def row_matrix(kind: Kind, rows: Sequence[bytes]) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), kind.row_bytes)


def build_group(kind: Kind, rows: Sequence[bytes]) -> Arrays:
    if not all(map(kind.is_row, rows)):
        raise ValueError(f"an extractor gave a row that is not one of {kind}")
    matrix = row_matrix(kind, rows)
    if isinstance(kind, Blocks):
        return invert_blocks(kind, matrix)._asdict()
    columns = np.zeros((kind.bins, padded(len(rows))), np.uint8)
    columns[:, : len(rows)] = matrix.T
    return {"columns": columns}


def read_row(kind: Kind, file: Arrays, row: int) -> bytes:
    values: NDArray[np.uint8] = file["rows"][row] if isinstance(kind, Blocks) else file["columns"][:, row]
    return values.tobytes()


def count_terms(kind: Kind, rows: Sequence[bytes]) -> TermCounts:
    matrix = row_matrix(kind, rows)
    counts = count_blocks(kind, matrix) if isinstance(kind, Blocks) else np.count_nonzero(matrix, axis=0)
    terms = np.flatnonzero(counts)
    return TermCounts(terms.astype(np.uint64), counts[terms])
