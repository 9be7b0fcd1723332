"""Two passes: cheap stand-ins choose candidates, and only those are scored truly.

The candidates are the best of all rows by integer totals, and their number depends only on the
request, on how many images it may return, and on what the passes find. So no layout changes them.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pitviper.coordinator.collections.scopes import Filtered, Scope
from pitviper.coordinator.costs import KEEPING, candidate_cost, row_cost
from pitviper.coordinator.plans import Plan
from pitviper.coordinator.ranking import HOME, Queries, follow, rank
from pitviper.coordinator.stand_ins import first_pass
from pitviper.coordinator.workers.fanout import Fanout
from pitviper.proto.hits import FIRST_GROUP, IMAGE_ID, TOTAL, Hits
from pitviper.proto.v1.coordinator_pb2 import Cursor
from pitviper.proto.v1.worker_pb2 import GroupQuery

# Choosing the stand-ins, and beginning the second pass, in the unit of `costs`.
_PASS_COST = 600_000
_FEWEST_IMAGES = 2000
# Among this many images, the best 30 were measured to lie within the stand-ins' best 120.
_USUAL_IMAGES, _SPARE, _CANDIDATES_PER_RESULT = 20_000, 30, 3
# If more than this share of the results came from the later half of the candidates, others lie beyond.
_SURE_PART, _MOST_LATE, _WIDENING = 2, 0.04, 5


def rank_in_passes(
    fanout: Fanout, plan: Plan, scopes: Mapping[str, Scope], top: int, after: Cursor | None, exact: bool
) -> Hits:
    """As `rank`, but unless it is exact it may miss an image."""
    images = sum(scope.count for scope in scopes.values() if isinstance(scope, Filtered))
    if exact or images < _FEWEST_IMAGES or (saving := _cost_of(plan.queries, images) - _PASS_COST) <= 0:
        return rank(fanout, plan.queries, scopes, top, after)
    # A filter leaves fewer images, but they lie among all the rows that a first pass reads.
    rough = first_pass(plan, sum(scope.snapshot.manifest.images for scope in scopes.values()))
    results = top + (after.drawn if after else 0)
    per_result = _CANDIDATES_PER_RESULT * rough.doubt * max(1, math.sqrt(images / _USUAL_IMAGES))
    count = round((results + _SPARE) * per_result)
    saving -= _cost_of(rough.queries, images)
    # With more candidates, one pass is faster.
    most = min(images, saving / (2 * KEEPING + candidate_cost(_longest(plan.queries))))
    while 0 < count < most:
        candidates = rank(fanout, rough.queries, scopes, count, None, again=plan.queries)
        best = _truly_best(candidates, plan, list(scopes), top, after)
        if np.count_nonzero(best >= count // _SURE_PART) <= _MOST_LATE * top:
            return candidates[best]
        count *= _WIDENING
    return rank(fanout, plan.queries, scopes, top, after)


def _cost_of(queries: Queries, images: int) -> float:
    return images * row_cost(_longest(queries))


def _longest(queries: Queries) -> Sequence[GroupQuery]:
    return max(queries.values(), key=len, default=())


def _truly_best(
    hits: Hits, plan: Plan, names: Sequence[str], top: int, after: Cursor | None
) -> NDArray[np.intp]:
    """Gives the hits their true totals. Returns the places of the best that follow the cursor, best first."""
    totals, ids, homes = hits[:, TOTAL], hits[:, IMAGE_ID], hits[:, HOME]
    for home, name in enumerate(names):
        multipliers = np.array([query.multiplier for query in plan.queries[name]], np.int64)
        np.copyto(
            totals, hits[:, FIRST_GROUP : FIRST_GROUP + len(multipliers)] @ multipliers, where=homes == home
        )
    places = np.flatnonzero(follow(hits, after, names)) if after else np.arange(len(hits))
    if len(places) > top:
        places = places[totals[places] >= np.partition(totals[places], -top)[-top]]
    return places[np.lexsort((ids[places], homes[places], -totals[places]))[:top]]
