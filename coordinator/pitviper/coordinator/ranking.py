"""Score a plan on the workers, and merge. Hits rank by total, then collection, then image id."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.coordinator.collections.scopes import Scope
from pitviper.coordinator.plans import Plan
from pitviper.coordinator.weighers.weighed import MIN_FEATURES
from pitviper.coordinator.workers.fanout import Fanout
from pitviper.proto.hits import IMAGE_ID, TOTAL, Hits
from pitviper.proto.v1.coordinator_pb2 import Cursor
from pitviper.proto.v1.worker_pb2 import GroupQuery, Rank, ScoreRequest

Queries = Mapping[str, Sequence[GroupQuery]]
"""By collection."""

HOME = -1

_FIRST_ID, _LAST_ID = -(2**63), 2**63 - 1
# Later features are commoner, and their lists longer, so an estimate must leave room.
_CAUTION = 0.6
_WORTH_A_PASS = 1.5


class Ranking(NamedTuple):
    plan: Plan
    hits: Hits
    """As a worker gives them, with the number of each one's collection in a last column."""
    features: int
    """How many of each block group's were evaluated, or 0 for all."""


def rank(
    fanout: Fanout,
    queries: Queries,
    scopes: Mapping[str, Scope],
    top: int,
    after: Cursor | None,
    again: Queries | None = None,
) -> Hits:
    """The scopes come in the order of their names. With `again`, the hits carry their scores by that."""
    lists = []
    for name, scope in scopes.items():
        request = ScoreRequest(
            collection=name,
            groups=queries[name],
            again=again[name] if again else (),
            # A first pass's stand-ins take no candidates.
            units=scope.narrowed(None if again else queries[name]),
            top=top,
            after=Rank(total=after.total, image_id=_last_id_in(name, after)) if after else None,
        )
        lists.append(fanout.best(request, scope.snapshot))
    width = max(hits.shape[1] for hits in lists)
    merged, first = np.zeros((sum(map(len, lists)), width + 1), np.int64), 0
    for home, hits in enumerate(lists):
        part, first = merged[first : first + len(hits)], first + len(hits)
        part[:, : hits.shape[1]], part[:, HOME] = hits, home
    if len(lists) == 1:
        return merged
    return merged[np.lexsort((merged[:, IMAGE_ID], merged[:, HOME], -merged[:, TOTAL]))[:top]]


def rank_in_time(
    whole: Plan, plan_for: Callable[[int], Plan], score: Callable[[Plan], Hits], deadline: float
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


def follow(hits: Hits, cursor: Cursor, names: Sequence[str]) -> NDArray[np.bool_]:
    """Whether each ranks below the cursor. `names` are the collections that the hits number."""
    lasts = np.array([_last_id_in(name, cursor) for name in names])[hits[:, HOME]]
    totals = hits[:, TOTAL]
    return np.asarray((totals < cursor.total) | ((totals == cursor.total) & (hits[:, IMAGE_ID] > lasts)))


def _last_id_in(collection: str, cursor: Cursor) -> int:
    """Of the collection's images that tie with the cursor, those up to this id have been shown."""
    if collection == cursor.collection:
        return cursor.image_id
    return _LAST_ID if collection < cursor.collection else _FIRST_ID
