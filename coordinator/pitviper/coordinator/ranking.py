"""Score a plan on the workers, and merge. Hits rank by total, then collection, then image id."""

import heapq
import time
from collections.abc import Callable, Mapping
from itertools import islice, repeat
from typing import NamedTuple

from pitviper.coordinator.fanout import Fanout
from pitviper.coordinator.plans import Plan
from pitviper.coordinator.scopes import Scope
from pitviper.coordinator.weighers.weighed import MIN_FEATURES
from pitviper.proto.hits import TOTAL, decode_hits, merge
from pitviper.proto.v1.coordinator_pb2 import Cursor
from pitviper.proto.v1.worker_pb2 import Rank, ScoreRequest

_FIRST_ID, _LAST_ID = -(2**63), 2**63 - 1
# Later features are commoner, and their lists longer, so an estimate must leave room.
_CAUTION = 0.6
_WORTH_A_PASS = 1.5

Hit = tuple[str, list[int]]
"""A collection, and a line of `ScoreResponse.hits`."""


class Ranking(NamedTuple):
    plan: Plan
    hits: list[Hit]
    features: int
    """How many of each block group's were evaluated, or 0 for all."""


def rank(
    fanout: Fanout, plan: Plan, scopes: Mapping[str, Scope], top: int, after: Cursor | None
) -> list[Hit]:
    """The scopes come in the order of their names."""
    requests = [
        ScoreRequest(
            collection=name, groups=plan.queries[name], units=run, top=top, after=_after(after, name)
        )
        for name, scope in scopes.items()
        for run in scope.runs
    ]
    replies: dict[str, list[bytes]] = {}
    for request, response in zip(requests, fanout.score(requests), strict=True):
        replies.setdefault(request.collection, []).append(response.hits)
    lists = []
    for name, parts in replies.items():
        decoded = [decode_hits(part, len(plan.queries[name])) for part in parts]
        hits = merge(decoded, top) if len(decoded) > 1 else decoded[0]
        lists.append(zip(repeat(name), hits.tolist()))
    if len(lists) == 1:
        return list(lists[0])
    return list(islice(heapq.merge(*lists, key=lambda hit: -hit[1][TOTAL]), top))


def rank_in_time(
    whole: Plan, plan_for: Callable[[int], Plan], score: Callable[[Plan], list[Hit]], deadline: float
) -> Ranking:
    """First by the heaviest few features, and then again by as many as seem to fit in the time left."""
    sizes = (len(q.terms) // 8 for queries in whole.queries.values() for q in queries if q.HasField("blocks"))
    most, features = max(sizes, default=0), MIN_FEATURES
    while features < most:
        started, pruned = time.monotonic(), plan_for(features)
        ranking, now = Ranking(pruned, score(pruned), features), time.monotonic()
        growth = _CAUTION * (deadline - now) / max(now - started, 1e-6)
        if growth < _WORTH_A_PASS and features * growth < most:
            return ranking
        features = int(features * growth)
    return Ranking(whole, score(whole), 0)


def _after(cursor: Cursor | None, collection: str) -> Rank | None:
    if not cursor:
        return None
    if collection == cursor.collection:
        return Rank(total=cursor.total, image_id=cursor.image_id)
    return Rank(total=cursor.total, image_id=_LAST_ID if collection < cursor.collection else _FIRST_ID)
