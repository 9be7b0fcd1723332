"""Cheap stand-ins for a plan's queries, by which a first pass chooses candidates.

A stand-in derives from its query and from collection-wide counts, so no layout changes it.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from pitviper.coordinator.plans import Plan
from pitviper.coordinator.pruning import GREATEST_GAIN, by_bin, heavy_bins, leading, telling_terms
from pitviper.coordinator.schemes import Floats
from pitviper.coordinator.weighers.blocks import BlockWeigher
from pitviper.coordinator.weighers.histograms import HistogramWeigher
from pitviper.coordinator.weighers.weighed import Estimate, Weighed
from pitviper.features.kinds import FULL_SHARE
from pitviper.proto.v1.worker_pb2 import DampedMatch, GroupQuery

# Among fewer images, choosing a group's features takes longer than scoring all of them.
IMAGES_WORTH_PRUNING = 20_000

_HISTOGRAM_OF = {"colour-blocks": "colour-histogram", "texture-blocks": "texture-histogram"}
# About what a share grows by when its damped form grows by 1.
_SHARE_PER_DAMPED = 0.5
# An intersection cannot stand for the blocks that are left out, so it has at least this doubt.
_BLIND_DOUBT = 1.3
# Objects cost ten times what all other stand-ins do. With less of the weight, they wait for the second pass.
_LEAST_SHARE_OF_OBJECTS = 0.2


class _Effort(NamedTuple):
    lists: float
    """What a block group with all the weight could spend."""
    kept: float
    """The share of a histogram's weight."""
    doubt: float


# The best matches of several examples stand out less than those of one, and least if the examples differ.
_FOR_ONE, _FOR_ALIKE, _FOR_UNALIKE = _Effort(2.4, 0.78, 1), _Effort(4.5, 0.87, 1.3), _Effort(13, 0.94, 3)
_ALIKE = 0.5


class FirstPass(NamedTuple):
    queries: dict[str, list[GroupQuery]]
    """By collection. Only the order of their totals means anything."""
    doubt: float
    """How many times the usual number of candidates it needs."""


def first_pass(plan: Plan, images: int) -> FirstPass:
    queries: defaultdict[str, list[GroupQuery]] = defaultdict(list)
    doubt = 0.0
    estimates = _pruned(plan, _effort_for(plan)) if images >= IMAGES_WORTH_PRUNING else {}
    for number, (voice, _) in enumerate(plan.shares):
        estimate = estimates.get(number) or voice.weighed.estimate or Estimate(voice.weighed.query, 0)
        doubt = max(doubt, estimate.doubt)
        if estimate.query:
            query = _copy(estimate.query)
            # Divided, so that no gain makes a total overflow.
            gain = min(estimate.gain / GREATEST_GAIN, 1)
            query.name, query.multiplier = voice.group.name, round(voice.weighed.query.multiplier * gain)
            for collection in voice.group.collections:
                queries[collection].append(query)
    return FirstPass(queries, doubt)


def _effort_for(plan: Plan) -> _Effort:
    if len(plan.examples) <= 1:
        return _FOR_ONE
    liked = [example.rows for example in plan.examples if example.relevance > 0]
    for (group, *_), _ in plan.shares if liked else ():
        if isinstance(group.weigher, HistogramWeigher):
            agreement = group.weigher.damped.agreement([rows[group.name][1] for rows in liked])
            return _FOR_ALIKE if agreement > _ALIKE else _FOR_UNALIKE
    return _FOR_UNALIKE


def _pruned(plan: Plan, effort: _Effort) -> dict[int, Estimate]:
    """By the number of the voice."""
    estimates, unheard = {}, {}
    for number, ((group, weighed, _, _), share) in enumerate(plan.shares):
        if isinstance(group.weigher, BlockWeigher):
            estimates[number], rest = _telling_blocks(weighed.query, group.weigher.shares, effort, share)
            unheard[_HISTOGRAM_OF.get(group.name)] = weighed.query, rest
        elif weighed.query.HasField("histogram"):
            estimates[number] = _heavy_bins(weighed.query, effort)
        elif weighed.estimate and weighed.query.HasField("objects") and share < _LEAST_SHARE_OF_OBJECTS:
            estimates[number] = Estimate(None, 2 * effort.doubt)
    for number, ((group, weighed, _, _), _) in enumerate(plan.shares):
        if weighed.query.HasField("damped"):
            estimates[number] = _heavy_damped_bins(weighed, effort, unheard.pop(group.name, None))
    return estimates


def _telling_blocks(
    query: GroupQuery, shares: Floats, effort: _Effort, share: float
) -> tuple[Estimate, Floats]:
    """Then what each true weight is above the stand-in's."""
    terms, weights = np.frombuffer(query.terms, np.int64), np.frombuffer(query.weights, np.int32)
    kept, gain, rest = telling_terms(terms, weights, shares, effort.lists * share)
    pruned = GroupQuery(terms=terms[kept].tobytes(), weights=weights[kept].tobytes(), blocks=query.blocks)
    if query.HasField("length"):
        pruned.length.CopyFrom(query.length)
    return Estimate(pruned, effort.doubt, gain), rest


def _heavy_bins(query: GroupQuery, effort: _Effort) -> Estimate:
    terms, weights = np.frombuffer(query.terms, np.int64), np.frombuffer(query.weights, np.int32)
    caps, pruned = np.frombuffer(query.histogram.caps, np.int32), _copy(query)
    sizes = np.multiply(np.abs(weights), caps, dtype=np.float64)
    kept = leading(sizes, sizes, effort.kept * sizes.sum())
    pruned.terms, pruned.weights = terms[kept].tobytes(), weights[kept].tobytes()
    pruned.histogram.caps, pruned.histogram.estimate = caps[kept].tobytes(), True
    return Estimate(pruned, max(_BLIND_DOUBT, effort.doubt), 1 / effort.kept)


def _heavy_damped_bins(
    weighed: Weighed, effort: _Effort, unheard: tuple[GroupQuery, Floats] | None
) -> Estimate:
    """An image is taken to have the mean in the other bins."""
    query = weighed.query
    weights, measure = (
        np.frombuffer(query.damped.weights, np.int32),
        np.frombuffer(query.length.squares, np.int32),
    )
    if unheard and (worth := query.multiplier * query.length.unit / max(weighed.length, 1)):
        blocks, rest = unheard
        shape = blocks.blocks.positions, blocks.blocks.values, len(weights)
        added = by_bin(np.frombuffer(blocks.terms, np.int64), rest, *shape)
        added *= blocks.multiplier * _SHARE_PER_DAMPED / FULL_SHARE / worth
    else:
        added = np.zeros(len(weights))
    heavy, offset, growth = heavy_bins(weights, added, measure, effort.kept)
    match = DampedMatch(weights=heavy.tobytes(), offset=offset, estimate=True)
    return Estimate(GroupQuery(damped=match, length=query.length), effort.doubt, growth / effort.kept)


def _copy(query: GroupQuery) -> GroupQuery:
    copy = GroupQuery()
    copy.CopyFrom(query)
    return copy
