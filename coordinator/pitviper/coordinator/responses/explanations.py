"""Why an image has its score: each group's share, and what its blocks, words or objects add to that."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitviper.coordinator.plans import Plan
from pitviper.coordinator.responses.object_reports import report_matches
from pitviper.coordinator.workers.stored_rows import Rows
from pitviper.features.kinds import WORD, Blocks, Words
from pitviper.index.snapshot import Snapshot
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.proto.v1.worker_pb2 import GroupQuery

_Matches = tuple[NDArray[np.uint64], NDArray[np.int64]]


def explain(snapshot: Snapshot, rows: Rows, scores: Sequence[int], plan: Plan) -> wire.Explanation:
    """`scores` are the worker's, one for each query. A group's voices are listed as one."""
    explanation, shares = wire.Explanation(), dict[str, wire.GroupShare]()
    queries, scale = plan.queries[snapshot.collection], plan.scale
    for query, score in zip(queries, scores, strict=True):
        kind = snapshot.manifest.searchable.groups[query.name].kind
        if query.name not in shares:
            shares[query.name] = explanation.groups.add(group=query.name, weight=plan.weights[query.name])
        share = shares[query.name]
        share.share += query.multiplier * score / scale
        if isinstance(kind, Blocks | Words):
            terms, gains = _matches(kind, rows[query.name], query)
            # They differ by the row's length, in the schemes that divide by it.
            to_score = score / total if (total := gains.sum()) else float(not query.HasField("length"))
            share.terms += terms.tobytes()
            share.shares += (gains * (to_score * query.multiplier / scale)).tobytes()
        if query.HasField("objects") and not share.measures:
            report_matches(
                share, rows[query.name], [other for other in queries if other.name == query.name], scale
            )
    return explanation


def _matches(kind: Blocks | Words, row: bytes, query: GroupQuery) -> _Matches:
    terms, weights = np.frombuffer(query.terms, np.uint64), np.frombuffer(query.weights, np.int32)
    if isinstance(kind, Blocks):
        positions = terms.view(np.int64) // kind.values
        held = np.flatnonzero(
            positions * kind.values + kind.values_of(row)[positions] == terms.view(np.int64)
        )
        return terms[held], weights[held].astype(np.int64)
    words = np.frombuffer(row, WORD)
    shared, asked, found = np.intersect1d(terms, words["term"], assume_unique=True, return_indices=True)
    frequencies = words["frequency"][found].astype(np.int64) << query.words.shift
    return shared, weights[asked] * np.minimum(np.frombuffer(query.words.caps, np.int32)[asked], frequencies)
