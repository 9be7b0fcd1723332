"""Two passes: cheap stand-ins choose candidates, and only those are scored truly.

The candidates are the best of all rows by integer totals, and their number depends only on the
request and on how many images it may return, so no layout changes them.
"""

import math
from collections.abc import Mapping

import numpy as np

from pitviper.coordinator.fanout import Fanout
from pitviper.coordinator.plans import Plan
from pitviper.coordinator.ranking import HOME, rank
from pitviper.coordinator.scopes import Filtered, Listed, Scope
from pitviper.proto.hits import FIRST_GROUP, IMAGE_ID, ROW, SEGMENT, TOTAL, Hits
from pitviper.proto.v1.coordinator_pb2 import Cursor

# What a second call costs, and a candidate with its bookkeeping, in rows that are scored truly.
_ROWS_PER_CALL, _ROWS_PER_CANDIDATE = 2000, 4
# Among this many images, the best 30 were measured to lie within the stand-in's best 120.
_USUAL_IMAGES, _SPARE, _CANDIDATES_PER_RESULT = 20_000, 30, 3


def candidates_for(results: int, images: int, doubt: float) -> int:
    """0 if one pass is faster."""
    wanted = round(
        (results + _SPARE) * _CANDIDATES_PER_RESULT * doubt * max(1, math.sqrt(images / _USUAL_IMAGES))
    )
    return wanted if _ROWS_PER_CALL + _ROWS_PER_CANDIDATE * wanted < images else 0


def rank_by_estimates(
    fanout: Fanout, plan: Plan, scopes: Mapping[str, Scope], top: int, after: Cursor | None
) -> Hits:
    """As `rank`, but it may miss an image."""
    results, images = (
        top + (after.drawn if after else 0),
        sum(s.count for s in scopes.values() if isinstance(s, Filtered)),
    )
    if not plan.estimates or not (count := candidates_for(results, images, plan.doubt)):
        return rank(fanout, plan, scopes, top, after)
    estimates = {name: plan.estimates.get(name, {}) for name in scopes}
    rough = {name: [estimates[name].get(n, q) for n, q in enumerate(plan.queries[name])] for name in scopes}
    hits = _by_image(rank(fanout, plan._replace(queries=rough), scopes, count, None))
    # The other groups' scores are true already.
    doubtful = {name: [plan.queries[name][n] for n in estimates[name]] for name in scopes}
    chosen = {
        name: Listed(scope.snapshot, hits[hits[:, HOME] == home][:, [SEGMENT, ROW]])
        for home, (name, scope) in enumerate(scopes.items())
    }
    true = _by_image(rank(fanout, plan._replace(queries=doubtful), chosen, count, None))
    for home, name in enumerate(scopes):
        own = hits[:, HOME] == home
        for number, (group, estimate) in enumerate(estimates[name].items()):
            error = true[own, FIRST_GROUP + number] - hits[own, FIRST_GROUP + group]
            hits[own, FIRST_GROUP + group] += error
            hits[own, TOTAL] += error * estimate.multiplier
    if after:
        hits = hits[_follows(hits, after, list(scopes).index(after.collection))]
    return hits[np.argsort(-hits[:, TOTAL], kind="stable")[:top]]


def _by_image(hits: Hits) -> Hits:
    return hits[np.lexsort((hits[:, IMAGE_ID], hits[:, HOME]))]


def _follows(hits: Hits, after: Cursor, home: int) -> Hits:
    is_later = (hits[:, HOME] > home) | ((hits[:, HOME] == home) & (hits[:, IMAGE_ID] > after.image_id))
    return np.flatnonzero((hits[:, TOTAL] < after.total) | ((hits[:, TOTAL] == after.total) & is_later))
