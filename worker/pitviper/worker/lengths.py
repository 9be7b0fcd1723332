"""Divide scores by their rows' lengths.

Lengths cost a pass over a whole file, so their inverses are kept. They are found by what they were computed
from, so an answer still depends on nothing but its request.
"""

import math
import threading
from functools import partial

import numpy as np
import xxhash
from cachetools import LRUCache
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.index.arrays import Arrays
from pitviper.proto.v1.worker_pb2 import Length
from pitviper.worker.checks import require
from pitviper.worker.scorers import Job, Scorer

_KEPT_BYTES = 96 << 20
_LOWEST, _HIGHEST = -(2.0**31), 2.0**31 - 1

_kept: LRUCache[tuple[str, bytes], NDArray[np.float32]] = LRUCache(_KEPT_BYTES, lambda array: array.nbytes)
_lock = threading.Lock()


class LengthNorm:
    def __init__(self, scorer: Scorer, length: Length) -> None:
        require(math.isfinite(length.unit), "the unit of length is not a number")
        self._scorer, self._squares, self._unit = scorer, length.squares, length.unit
        self._digest = xxhash.xxh3_128_digest(self._squares)

    def dividing(
        self, file: Arrays, checksum: str, first: int, rows: NDArray[np.uint16], scores: NDArray[np.int32]
    ) -> Job:
        """The scores are of the rows, or of those from `first` on. The scorer has checked the file."""
        key = checksum, self._digest
        with _lock:
            inverses = _kept.get(key)
        if inverses is None:
            # A row of no length shares no term with any query.
            squares = np.maximum(self._scorer.squared_lengths(file, self._squares), 1)
            inverses = (1 / np.sqrt(squares)).astype(np.float32)
            with _lock:
                _kept[key] = inverses
        return partial(divide, scores, self._unit, inverses[first:], rows)


@kernel
def divide(
    scores: NDArray[np.int32], unit: float, inverses: NDArray[np.float32], rows: NDArray[np.uint16]
) -> None:
    if len(rows):
        inverses = inverses[rows]
    for at in range(len(scores)):
        scores[at] = min(max(np.rint(scores[at] * unit * inverses[at]), _LOWEST), _HIGHEST)
