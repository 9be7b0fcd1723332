"""A scoring request over whole segments, answered by the workers as one worker would have answered it.

Sharded by images, each worker returns its best hits, and the best of those are the best of all.
Sharded by features, no worker knows a total, so each returns its groups' scores for every row.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pitviper.coordinator.collections.scopes import Listed
from pitviper.coordinator.workers.cluster import Cluster
from pitviper.coordinator.workers.columns import Columns
from pitviper.coordinator.workers.dispatch import Dispatch, Task, Work
from pitviper.coordinator.workers.division import Piece
from pitviper.coordinator.workers.pace import Pace
from pitviper.index.snapshot import Snapshot
from pitviper.proto.hits import IMAGE_ID, ROW, SEGMENT, TOTAL, Hits, decode_hits, merge
from pitviper.proto.v1.worker_pb2 import GroupQuery, ScoreRequest, Unit
from pitviper.telemetry.metrics import Stage

# What one photograph brings to a query, and what a group costs however few its terms are.
_USUAL_TERMS, _TERMS_PER_GROUP = 1500, 50
# A candidate is scored from its own row, which costs as much as this many rows of a range.
_ROWS_PER_CANDIDATE = 50
_CANDIDATES_WORTH_A_CALL = 200
# Matching objects costs the same for a candidate as for a row of a range.
_TERMS_PER_MATCH, _TERMS_PER_ESTIMATE = 20_000, 1200


class Fanout:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self._pace = cluster, Pace()

    def best(self, request: ScoreRequest, snapshot: Snapshot) -> Hits:
        if self.cluster.layout.shard_by == "features" or not request.groups or not request.units:
            hits = self._best_by_columns(request, snapshot)
            return self._rescored(hits, request, snapshot) if request.again else hits
        weight = self._weight(request.groups, request)
        tasks = [self._task(unit, "", weight) for unit in request.units]
        # Every worker that is called scores all of its own candidates again.
        call_cost = 1 + request.top / _CANDIDATES_WORTH_A_CALL if request.again else 1
        replies = self.run(
            Work(request.collection, tasks, "Score", partial(_request_for_hits, request), call_cost)
        )
        with Stage("merge"):
            lists = [decode_hits(reply.hits, len(request.again or request.groups)) for _, reply in replies]
            return lists[0] if len(lists) == 1 else merge(lists, request.top)

    def run(self, work: Work) -> list[tuple[Sequence[Piece], Any]]:
        with Stage("workers"):
            return Dispatch(self.cluster, self._pace, work).run()

    def _best_by_columns(self, request: ScoreRequest, snapshot: Snapshot) -> Hits:
        names = {group.name for group in request.groups}
        weights = {
            name: self._weight([g for g in request.groups if g.name == name], request) for name in names
        }
        columns = Columns(request)
        tasks = [self._task(request.units[number], name, weights[name]) for number, name in columns.parts]
        replies = self.run(Work(request.collection, tasks, "Score", columns.request_for))
        with Stage("merge"):
            return columns.best(replies, snapshot)

    def _rescored(self, hits: Hits, request: ScoreRequest, snapshot: Snapshot) -> Hits:
        units = Listed(snapshot, hits[:, [SEGMENT, ROW]]).units
        again = ScoreRequest(collection=request.collection, groups=request.again, units=units, top=len(hits))
        true = self._best_by_columns(again, snapshot)
        ids = true[:, IMAGE_ID]
        true = true[(order := ids.argsort())[ids[order].searchsorted(hits[:, IMAGE_ID])]]
        true[:, TOTAL] = hits[:, TOTAL]
        return true

    def _weight(self, groups: Sequence[GroupQuery], request: ScoreRequest) -> float:
        """The cost of one row."""
        is_listed = any(unit.HasField("candidates") for unit in request.units[:1])
        terms = sum(_terms_in(group, is_listed) for group in groups)
        return terms / _USUAL_TERMS / self.cluster.layout.rows_worth_a_call

    def _task(self, unit: Unit, group: str, weight: float) -> Task:
        shard, is_range = self.cluster.key_of(unit.catalog.name, group), not unit.HasField("candidates")
        rows = unit.end_row - unit.first_row if is_range else len(unit.candidates) // 2 * _ROWS_PER_CANDIDATE
        return Task(shard, unit.first_row, unit.end_row, rows * weight, is_range)


def _terms_in(group: GroupQuery, is_listed: bool) -> int:
    if group.HasField("vectors"):
        dimensions = len(group.vectors.direction) // 2
        return _TERMS_PER_GROUP + (0 if is_listed else dimensions * (1 if group.vectors.estimate else 3))
    if not group.HasField("objects"):
        return (
            _TERMS_PER_GROUP
            + len(group.terms) // 8
            + int(np.count_nonzero(np.frombuffer(group.damped.weights, np.int32)))
        )
    if group.objects.estimate:
        return _TERMS_PER_ESTIMATE
    return _TERMS_PER_MATCH // _ROWS_PER_CANDIDATE if is_listed else _TERMS_PER_MATCH


def _request_for_hits(whole: ScoreRequest, pieces: Sequence[Piece]) -> ScoreRequest:
    after = whole.after if whole.HasField("after") else None
    request = ScoreRequest(
        collection=whole.collection, groups=whole.groups, again=whole.again, top=whole.top, after=after
    )
    for number, first, end in pieces:
        request.units.append(whole.units[number])
        request.units[-1].first_row, request.units[-1].end_row = first, end
    return request
