"""Compile the kernels, or load them from Numba's cache, before any query has to wait for that."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pitviper.compiled.simd import empty_aligned
from pitviper.features.objects.matching import FEATURES, Scene, score_scene
from pitviper.features.objects.row import MAX_OBJECTS, ROW_BYTES
from pitviper.index.rows import ROWS_PER_LINE
from pitviper.proto.selection import compile_selection
from pitviper.worker.damped_kernels import damped_squares, score_damped
from pitviper.worker.kernels import score_blocks, score_histogram
from pitviper.worker.lengths import divide
from pitviper.worker.object_estimates import Estimator, estimate
from pitviper.worker.plain_kernels import score_words
from pitviper.worker.vector_kernels import score_sketches, score_vectors, squared_distances


def compile_kernels() -> None:
    scores = empty_aligned(ROWS_PER_LINE)
    query = _stored(np.uint64), _stored(np.int32)
    score_blocks(_stored(np.int32, 2), _stored(np.int32, 2), _stored(np.uint16), *query, 0, 0, scores)
    score_histogram(_stored(np.uint8, 2), *query, _stored(np.int32), 0, 0, 0, scores)
    score_damped(_stored(np.uint8, 2), _stored(np.int32), 0, 0, 0, scores)
    damped_squares(_stored(np.uint8, 2), _stored(np.int32, 2))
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
    divide(scores[:0], 1.0, np.empty(0))
    compile_selection()


def _stored(dtype: DTypeLike, dimensions: int = 1) -> NDArray[Any]:
    """Empty, and read-only like the arrays of files and requests: Numba compiles apart for those."""
    return np.frombuffer(b"", dtype).reshape((0,) * dimensions)
