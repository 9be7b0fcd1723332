"""A scoring request over whole segments, answered by the workers as one worker would have answered it.

Sharded by images, each worker returns its best hits, and the best of those are the best of all.
Sharded by features, no worker knows a total, so each returns its groups' scores for every row.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from pitviper.coordinator.collections.scopes import Listed
from pitviper.coordinator.costs import KEEPING, USUAL_ROW, candidate_cost, row_cost
from pitviper.coordinator.workers.cluster import Cluster
from pitviper.coordinator.workers.columns import Columns
from pitviper.coordinator.workers.dispatch import Dispatch, Task, Work, cost_of
from pitviper.coordinator.workers.division import Piece
from pitviper.coordinator.workers.pace import Pace
from pitviper.coordinator.workers.quotas import Quotas, may_have_more
from pitviper.index.snapshot import Snapshot
from pitviper.proto.hits import IMAGE_ID, ROW, SEGMENT, TOTAL, Hits, decode_hits, merge
from pitviper.proto.v1.worker_pb2 import GroupQuery, ScoreRequest, Unit
from pitviper.telemetry.metrics import Stage


class _Reply(NamedTuple):
    asked: ScoreRequest
    hits: Hits


class Fanout:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self._pace = cluster, Pace()
        self._quotas: defaultdict[str, Quotas] = defaultdict(Quotas)
        self._worth_a_call = USUAL_ROW * cluster.layout.rows_worth_a_call

    def best(self, request: ScoreRequest, snapshot: Snapshot) -> Hits:
        if self.cluster.layout.shard_by == "features" or not request.groups or not request.units:
            hits = self._best_by_columns(request, snapshot)
            return self._rescored(hits, request, snapshot) if request.again else hits
        quotas, top = self._quotas[request.collection], request.top
        replies = self._hits_in(request.units, request, partial(quotas.quota, top))
        if len(replies) == 1:
            return replies[0].hits
        with Stage("merge"):
            best = merge([reply.hits for reply in replies], top)
        short = [reply.asked for reply in replies if may_have_more(reply.hits, reply.asked.top, best, top)]
        if request.again or short:
            quotas.note(were_enough=not short)
        if not short:
            return best
        # Two workers may both have answered for the same rows.
        units = {(unit.segment, unit.first_row): unit for asked in short for unit in asked.units}
        replies = self._hits_in(list(units.values()), request, lambda _: top)
        return merge([best, *(reply.hits for reply in replies)], top)

    def run(self, work: Work) -> list[tuple[Sequence[Piece], Any]]:
        with Stage("workers"):
            return Dispatch(self.cluster, self._pace, work).run()

    def _hits_in(
        self, units: Sequence[Unit], request: ScoreRequest, quota_of: Callable[[float], int]
    ) -> list[_Reply]:
        """`quota_of` takes a worker's share of the work."""
        for_a_hit = KEEPING + candidate_cost(request.again)
        rows = sum(unit.end_row - unit.first_row for unit in units)
        tasks = self._tasks(units, "", request.groups, request.top * for_a_hit / rows)
        whole, asked = sum(task.cost for task in tasks), dict[tuple[Piece, ...], ScoreRequest]()

        def request_for(pieces: Sequence[Piece]) -> ScoreRequest:
            # The same pieces are always asked for the same, so it is known what a reply answers.
            if (key := tuple(pieces)) not in asked:
                asked[key] = _request_for(pieces, units, request, quota_of(cost_of(pieces, tasks) / whole))
            return asked[key]

        replies = self.run(Work(request.collection, tasks, "Score", request_for))
        groups = len(request.again or request.groups)
        return [_Reply(request_for(pieces), decode_hits(reply.hits, groups)) for pieces, reply in replies]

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

    def _rescored(self, hits: Hits, request: ScoreRequest, snapshot: Snapshot) -> Hits:
        units = Listed(snapshot, hits[:, [SEGMENT, ROW]]).units
        again = ScoreRequest(collection=request.collection, groups=request.again, units=units, top=len(hits))
        true = self._best_by_columns(again, snapshot)
        ids = true[:, IMAGE_ID]
        true = true[(order := ids.argsort())[ids[order].searchsorted(hits[:, IMAGE_ID])]]
        true[:, TOTAL] = hits[:, TOTAL]
        return true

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


def _request_for(
    pieces: Sequence[Piece], units: Sequence[Unit], whole: ScoreRequest, top: int
) -> ScoreRequest:
    request = ScoreRequest(
        collection=whole.collection,
        groups=whole.groups,
        units=[units[piece.part] for piece in pieces],
        top=top,
        after=whole.after if whole.HasField("after") else None,
        again=whole.again,
    )
    for unit, (_, first, end) in zip(request.units, pieces, strict=True):
        unit.first_row, unit.end_row = first, end
    return request
