"""What the marks of finished searches say about features, groups and images.

Only images that were marked in one step are compared. A search counts once for each positive mark after the
first, and not once for each pair, or a few long searches would outweigh all the others.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.coordinator.blend import boost
from pitviper.coordinator.collections.generations import Generation
from pitviper.coordinator.collections.pools import PooledGroup
from pitviper.coordinator.learning.contents import content_at, place_of
from pitviper.coordinator.weighers.histograms import HistogramWeigher
from pitviper.coordinator.weighers.objects import ObjectWeigher
from pitviper.coordinator.workers.stored_rows import Image, RowReader, Rows
from pitviper.features.kinds import WORD, Blocks, Words
from pitviper.index.snapshot import Place, Snapshot
from pitviper.proto.factors import looked_up
from pitviper.proto.tallies import COMPANIONS, FEATURES, GROUP, Table, negated, pack, summed, table_of
from pitviper.proto.v1 import coordinator_pb2 as wire

_Terms = NDArray[np.uint64]


class _Mark(NamedTuple):
    content: int
    rows: Rows


def study(request: wire.StudyRequest, generation: Generation, read_rows: RowReader) -> wire.StudyResponse:
    places = generation.snapshot.locate(request.paths)
    images = [_find(generation, *each) for each in zip(places, request.paths, request.contents, strict=True)]
    rows = iter(read_rows([image for image in images if image]))
    marks = [_Mark(content_at(*image), next(rows)) if image else None for image in images]
    tallies = []
    for judgement in request.judgements:
        # Copies of one picture agree in everything, which says nothing.
        liked, unliked = (
            list({mark.content: mark for number in side if (mark := marks[number])}.values())
            for side in (judgement.liked, judgement.unliked)
        )
        tally = dict(_tables(generation, liked, unliked))
        tallies.append(negated(tally) if judgement.is_withdrawn else tally)
    contents = [mark.content if mark else 0 for mark in marks]
    return wire.StudyResponse(tally=pack(summed(tallies)), contents=contents)


def _find(generation: Generation, place: Place | None, path: bytes, content: int) -> Image | None:
    snapshot = generation.snapshot
    if place := place or (place_of(snapshot, content) if content else None):
        return snapshot, place
    former = generation.history.find(path)
    is_alike = former and former[0].manifest.searchable.groups == snapshot.manifest.searchable.groups
    return former if is_alike else None


def _tables(
    generation: Generation, liked: Sequence[_Mark], unliked: Sequence[_Mark]
) -> Iterator[tuple[str, Table]]:
    yield COMPANIONS, _companions(liked, unliked)
    if len(liked) < 2:
        return
    groups = generation.pooled_with()
    for group in groups:
        if isinstance(group.kind, Blocks | Words):
            sides = (
                [_terms(group.kind, mark.rows[group.name]) for mark in side] for side in (liked, unliked)
            )
            yield (
                f"{FEATURES}{group.name}/{group.version}",
                _features(generation.snapshot, group.name, *sides),
            )
    if unliked and len(merits := _merits(groups, liked, unliked)) > 1:
        usual, half = np.mean(list(merits.values())), (len(liked) - 1) / 2
        for name, merit in merits.items():
            lead = np.clip([merit - usual], -1, 1)
            yield GROUP + name, table_of(np.zeros(1, np.int64), 0, half * (1 + lead), half * (1 - lead))


def _companions(liked: Sequence[_Mark], unliked: Sequence[_Mark]) -> Table:
    contents = np.array([mark.content for mark in (*liked, *unliked)], np.int64)
    first, second = np.triu_indices(len(liked), 1, len(contents))
    pairs = np.sort([contents[first], contents[second]], axis=0)
    return table_of(pairs[0], pairs[1], 1.0 * (second < len(liked)), 1.0 * (second >= len(liked)))


def _terms(kind: Blocks | Words, row: bytes) -> _Terms:
    if isinstance(kind, Words):
        return np.frombuffer(row, WORD)["term"]
    values = kind.values_of(row)
    positions = np.flatnonzero(values >= kind.first_value)
    return (positions * kind.values + values[positions]).astype(np.uint64)


def _features(snapshot: Snapshot, group: str, liked: Sequence[_Terms], unliked: Sequence[_Terms]) -> Table:
    terms, holders = np.unique(np.concatenate(liked), return_counts=True)
    if unliked:
        known, images = np.unique(np.concatenate(unliked), return_counts=True)
        elsewhere = looked_up(terms, known, images, 0) / len(unliked)
    else:
        # Many people mark only what they like. Any image then stands for a negative, or whatever is common
        # would gain.
        counts = snapshot.counts(group)
        elsewhere = looked_up(terms, counts.terms, counts.images, 0) / max(1, snapshot.manifest.images)
    share = holders / len(liked)
    return table_of(terms, 0, share * (holders - 1), share * elsewhere * (len(liked) - 1))


def _merits(
    groups: Sequence[PooledGroup], liked: Sequence[_Mark], unliked: Sequence[_Mark]
) -> dict[str, float]:
    """How well each group's likeness to the first example tells the other marks' signs, from -1 to 1.

    A group that sees no difference is left out. Comparing all the positives with each other was measured
    to do harm: it favours the group that is best alone, and not the one that mends the others' mistakes.
    """
    relevances, boosts = [1.0] * len(liked) + [-1.0] * len(unliked), dict[str, float]()
    for group in groups:
        rows = [mark.rows[group.name] for mark in (*liked, *unliked)]
        weigher = group.weigher.damped if isinstance(group.weigher, HistogramWeigher) else group.weigher
        if not isinstance(weigher, ObjectWeigher):
            boosts[group.name] = boost(weigher.likenesses(rows)[0, 1:], np.array(relevances[1:]))
        elif scene := weigher.weigh(rows, relevances, "", ()):
            boosts[group.name] = boost(scene.learnt.first_scores, scene.learnt.grades)
    return {name: float(np.log(factor)) for name, factor in boosts.items() if factor != 1}
