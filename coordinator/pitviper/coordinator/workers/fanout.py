"""A scoring request over whole segments, answered by the workers as one worker would have answered it.

Sharded by images, each worker returns its best hits, and the best of those are the best of all.
Sharded by features, no worker knows a total, so each returns its groups' scores for every row.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pitviper.coordinator.collections.scopes import Listed
from pitviper.coordinator.costs import CALL, KEEPING, USUAL_ROW, candidate_cost, row_cost
from pitviper.coordinator.workers.cluster import Cluster
from pitviper.coordinator.workers.columns import Columns
from pitviper.coordinator.workers.dispatch import Dispatch, Task, Work
from pitviper.coordinator.workers.division import Piece
from pitviper.coordinator.workers.pace import Pace
from pitviper.index.snapshot import Snapshot
from pitviper.proto.hits import (
    FIRST_GROUP,
    IMAGE_ID,
    ROW,
    SEGMENT,
    UNSCORED,
    Hits,
    decode_hits,
    merge,
    unscored,
)
from pitviper.proto.v1.worker_pb2 import GroupQuery, ScoreRequest, Unit
from pitviper.telemetry.metrics import Stage

# A worker rescores more than its share of the candidates, as like images often lie together. That
# allowance follows each collection's queries, and settles where one in ten needs a second call.
_FIRST_ALLOWANCE, _IF_ENOUGH, _IF_SHORT = 1.5, 0.99, 1.1


class Fanout:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self._pace = cluster, Pace()
        self._allowances: dict[str, float] = {}
        self._worth_a_call = USUAL_ROW * cluster.layout.rows_worth_a_call

    def best(self, request: ScoreRequest, snapshot: Snapshot) -> Hits:
        if self.cluster.layout.shard_by == "features" or not request.groups or not request.units:
            hits = self._best_by_columns(request, snapshot)
            hits = unscored(hits, len(request.again)) if request.again else hits
        else:
            hits = self._best_by_hits(request)
        if request.again and len(late := np.flatnonzero(hits[:, FIRST_GROUP] == UNSCORED)):
            hits[late, FIRST_GROUP:] = self._scores_of(hits[late], request.again, snapshot)
        return hits

    def run(self, work: Work) -> list[tuple[Sequence[Piece], Any]]:
        with Stage("workers"):
            return Dispatch(self.cluster, self._pace, work).run()

    def _best_by_hits(self, request: ScoreRequest) -> Hits:
        collection, units = request.collection, list(request.units)
        rows = sum(unit.end_row - unit.first_row for unit in units)
        tasks = self._tasks(units, "", request.groups, request.top * candidate_cost(request.again) / rows)
        allowance = self._allowances.get(collection, _FIRST_ALLOWANCE)
        request_for = partial(_request_for_hits, request, units, allowance / rows)
        replies = self.run(Work(collection, tasks, "Score", request_for, 1 + request.top * KEEPING / CALL))
        with Stage("merge"):
            lists = [decode_hits(reply.hits, len(request.again or request.groups)) for _, reply in replies]
            if len(lists) == 1:
                return lists[0]
            hits = merge(lists, request.top)
        if request.again:
            is_short = UNSCORED in hits[:, FIRST_GROUP]
            self._allowances[collection] = max(1, allowance * (_IF_SHORT if is_short else _IF_ENOUGH))
        return hits

    def _best_by_columns(self, request: ScoreRequest, snapshot: Snapshot) -> Hits:
        columns = Columns(request)
        tasks = [
            task
            for name in columns.names
            for task in self._tasks(request.units, name, [g for g in request.groups if g.name == name])
        ]
        replies = self.run(Work(request.collection, tasks, "Score", columns.request_for))
        with Stage("merge"):
            return columns.best(replies, snapshot)

    def _scores_of(self, hits: Hits, queries: Sequence[GroupQuery], snapshot: Snapshot) -> Hits:
        units = Listed(snapshot, hits[:, [SEGMENT, ROW]]).units
        request = ScoreRequest(collection=snapshot.collection, groups=queries, units=units, top=len(hits))
        scored = self.best(request, snapshot)
        order = scored[:, IMAGE_ID].argsort()
        return scored[order[scored[order, IMAGE_ID].searchsorted(hits[:, IMAGE_ID])], FIRST_GROUP:]

    def _tasks(
        self, units: Sequence[Unit], group: str, queries: Sequence[GroupQuery], further_row_cost: float = 0
    ) -> list[Task]:
        tasks, in_a_range = [], row_cost(queries) + further_row_cost
        for unit in units:
            first, end, is_range = unit.first_row, unit.end_row, not unit.HasField("candidates")
            cost = (
                (end - first) * in_a_range
                if is_range
                else len(unit.candidates) // 2 * candidate_cost(queries)
            )
            shard = self.cluster.key_of(unit.catalog.name, group)
            tasks.append(Task(shard, first, end, cost / self._worth_a_call, is_range))
        return tasks


def _request_for_hits(
    whole: ScoreRequest, units: Sequence[Unit], rescored_per_row: float, pieces: Sequence[Piece]
) -> ScoreRequest:
    share = min(1, rescored_per_row * sum(end - first for _, first, end in pieces))
    request = ScoreRequest(
        collection=whole.collection,
        groups=whole.groups,
        units=[units[piece.part] for piece in pieces],
        top=whole.top,
        after=whole.after if whole.HasField("after") else None,
        again=whole.again,
        top_again=math.ceil(whole.top * share),
    )
    for unit, (_, first, end) in zip(request.units, pieces, strict=True):
        unit.first_row, unit.end_row = first, end
    return request
