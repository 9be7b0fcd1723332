"""Compile the kernels, or load them from Numba's cache, before any query has to wait for that."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pitviper.compiled.simd import empty_aligned
from pitviper.features.objects.matching import FEATURES, Scene, score_scene
from pitviper.features.objects.row import MAX_OBJECTS, ROW_BYTES
from pitviper.index.rows import ROWS_PER_LINE
from pitviper.proto.selection import compile_selection
from pitviper.worker.block_kernels import score_blocks
from pitviper.worker.column_kernels import estimate_columns, score_columns
from pitviper.worker.lengths import divide
from pitviper.worker.object_estimates import Estimator, estimate
from pitviper.worker.plain_kernels import score_words
from pitviper.worker.row_kernels import (
    damped_squares,
    lie_within,
    score_block_rows,
    score_damped_rows,
    score_histogram_rows,
    score_nibble_rows,
)
from pitviper.worker.vector_kernels import score_sketches, score_vectors, squared_distances


def compile_kernels() -> None:
    scores = empty_aligned(ROWS_PER_LINE)
    query = _stored(np.uint64), _stored(np.int32)
    score_blocks(_stored(np.int32, 2), _stored(np.int32, 2), _stored(np.uint16), *query, 0, 0, scores)
    for add_up in score_columns, estimate_columns:
        add_up(_stored(np.uint8, 2), *query, _stored(np.int32), 0, 0, 0, 0, scores)
    damped_squares(_stored(np.uint8, 2), _stored(np.int32, 2))
    chosen, table = _stored(np.uint16), np.zeros((0, 0), np.int32)
    lie_within(chosen, 0, 0)
    score_block_rows(_stored(np.uint8, 2), table, chosen, scores)
    score_nibble_rows(_stored(np.int32, 2), table, chosen, scores)
    score_histogram_rows(_stored(np.uint8, 2), scores, scores, 0, False, chosen, scores)
    score_damped_rows(_stored(np.uint8, 2), _stored(np.int32), 0, chosen, scores)
    words = _stored(np.uint64), _stored(np.int64), _stored(np.uint16), _stored(np.uint8)
    score_words(*words, *query, _stored(np.int32), 0, 0, 0, scores)
    weights, row = np.zeros((MAX_OBJECTS, FEATURES), np.int32), np.zeros(ROW_BYTES, np.uint8)
    scene = Scene(row, weights, 0, weights, np.zeros((MAX_OBJECTS,) * 2, np.int32), scores)
    score_scene(scene, _stored(np.uint8, 2), np.arange(0), scores)
    estimate(*Estimator.of(scene), _stored(np.uint8, 3), 0, 0, scores)
    vectors, direction = _stored(np.int8, 2), _stored(np.int16)
    score_vectors(vectors, direction, 0, np.arange(0), scores)
    squared_distances(vectors, direction)
    score_sketches(weights, 0, _stored(np.int32, 3), 0, 0, scores)
    divide(scores[:0], 1.0, np.empty(0, np.float32), chosen)
    compile_selection()


def _stored(dtype: DTypeLike, dimensions: int = 1) -> NDArray[Any]:
    """Empty, and read-only like the arrays of files and requests: Numba compiles apart for those."""
    return np.frombuffer(b"", dtype).reshape((0,) * dimensions)
