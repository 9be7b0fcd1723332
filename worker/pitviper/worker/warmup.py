"""Compile the kernels, or load them from Numba's cache, before any query has to wait for that."""

import numpy as np

from pitviper.compiled.simd import LANES, aligned
from pitviper.features.kinds import Blocks, Histogram
from pitviper.index.arrays import decode_arrays, encode_arrays
from pitviper.index.group_file import build_group
from pitviper.index.rows import padded
from pitviper.proto.v1.worker_pb2 import BlockMatch, GroupQuery, HistogramMatch
from pitviper.worker.kernels import sum_groups
from pitviper.worker.scorers import scorer_for


def compile_kernels() -> None:
    scores = aligned(np.zeros(padded(1) + LANES, np.int32))
    for kind, query in (
        (Blocks(positions=1, values=1), GroupQuery(blocks=BlockMatch(positions=1, values=1))),
        (Histogram(bins=1), GroupQuery(histogram=HistogramMatch())),
    ):
        # Through the file format, because Numba compiles apart for arrays that are read-only.
        file = decode_arrays(memoryview(b"".join(encode_arrays(build_group(kind, [b"\0"])))))
        scorer_for(query).score_range(file, 1, 0, 1, scores)
    sum_groups(scores.reshape(1, -1), np.ones(1, np.int64), 0, 1)
