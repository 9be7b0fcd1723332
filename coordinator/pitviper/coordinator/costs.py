"""What scoring costs, in nanoseconds, as measured on one processor. Only the ratios matter.

A cost derives from the queries alone, so no layout changes a choice that is made by it.
"""

from collections.abc import Iterable

import numpy as np

from pitviper.compiled.jit import kernel
from pitviper.features.kinds import Blocks
from pitviper.index.blocks import BITMAP_ABOVE_ONE_IN
from pitviper.proto.v1.worker_pb2 import GroupQuery

USUAL_ROW = 20
"""By Viper's groups, against one example."""
KEEPING = 500
"""For each hit that a call returns: choosing, sending and merging it."""

_GROUP, _TERM = 0.3, 0.009
_BIN, _ESTIMATED_BIN = 0.055, 0.04
_BITMAP, _POSTING, _LIST = 0.008, 0.55, 0.0004
_DIMENSION, _SKETCHED_DIMENSION = 0.06, 0.015
_OBJECTS, _ESTIMATED_OBJECTS = 550, 35
_FETCH, _FETCHED_BYTE = 200, 0.35


def row_cost(queries: Iterable[GroupQuery]) -> float:
    """For each row of a range, which is scored from the inverted lists."""
    return sum(_GROUP + _in_a_range(query) for query in queries)


def candidate_cost(queries: Iterable[GroupQuery]) -> float:
    """For each listed image, which is scored from its own row."""
    return sum(map(_on_its_own, queries))


@kernel
def list_cost(share: float) -> float:
    """For each row, of a term that this share of the images hold. `row_cost` assumes a usual mix."""
    return (_BITMAP if share * BITMAP_ABOVE_ONE_IN > 1 else share * _POSTING) + _LIST


def _in_a_range(query: GroupQuery) -> float:
    match query.WhichOneof("kind"):
        case "objects":
            return _ESTIMATED_OBJECTS if query.objects.estimate else _OBJECTS
        case "vectors":
            each = _SKETCHED_DIMENSION if query.vectors.estimate else _DIMENSION
            return len(query.vectors.direction) // 2 * each
        case "damped":
            bins = int(np.count_nonzero(np.frombuffer(query.damped.weights, np.int32)))
            return bins * (_ESTIMATED_BIN if query.damped.estimate else _BIN)
        case "histogram":
            return len(query.terms) // 8 * (_ESTIMATED_BIN if query.histogram.estimate else _BIN)
        case _:
            return len(query.terms) // 8 * _TERM


def _on_its_own(query: GroupQuery) -> float:
    match query.WhichOneof("kind"):
        case "objects":
            return _OBJECTS
        case "vectors":
            return _FETCH + len(query.vectors.direction) // 2 * _FETCHED_BYTE
        case "blocks":
            return _FETCH + Blocks(query.blocks.positions, query.blocks.values).row_bytes * _FETCHED_BYTE
        case _:
            return _FETCH
