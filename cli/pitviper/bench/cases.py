"""Which queries are run. Every system gets the same ones, or their figures would not pair."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from pitviper.bench.judges import Judge
from pitviper.bench.listing import name_bytes
from pitviper.bench.names import Images
from pitviper.bench.topics import Topic
from pitviper.errors import InvalidRequest

USUAL_QUERIES = 200
"""About how many are taken from classes, in which every image could be one."""


class Case(NamedTuple):
    topic: Topic
    judges: Mapping[str, Judge]
    """Those who hold some image relevant to it."""

    def overlap(self) -> float:
        """For each pair of judges, the images that both hold relevant over those that either does."""
        relevant = [_relevant(judge, self.topic) for judge in self.judges.values()]
        return fmean(len(one & other) / len(one | other) for one, other in combinations(relevant, 2))


def choose_cases(
    topics: Sequence[Topic] | None,
    judges: Mapping[str, Judge],
    images: Images,
    every: int | None,
    notices: list[str],
) -> list[Case]:
    left_out: dict[str, list[str]] = {}
    graded = {query for judge in judges.values() for query in judge.graded}
    if topics is None:
        classed = {image for judge in judges.values() for image in judge.classes_of}
        names = sorted(classed | (graded & images.names), key=name_bytes)
        topics = [Topic(name, (name,)) for name in names]
        every = every or max(1, round(len(classed) / USUAL_QUERIES))
        left_out["it names no image, and no --queries gives its example"] = sorted(graded - images.names)
    else:
        # A judge who wrote 007 for the query 7 would otherwise drop out unseen.
        left_out["it is judged, but --queries lacks it"] = sorted(graded - {topic.id for topic in topics})
    cases = []
    for topic in topics[::every]:
        able = {name: judge for name, judge in judges.items() if _relevant(judge, topic)}
        if not images.on_every_server.issuperset(images.names.intersection(topic.examples)):
            left_out.setdefault("a server lacks its example", []).append(topic.id)
        elif not able:
            left_out.setdefault("no other image is judged relevant to it", []).append(topic.id)
        else:
            cases.append(Case(topic, able))
    reasons = [f"{len(ids):,} such as {ids[0]!r}: {reason}" for reason, ids in left_out.items() if ids]
    if not cases:
        raise InvalidRequest("; ".join(["no query is left to run", *reasons]))
    notices += [f"of the queries, left out {reason}" for reason in reasons]
    return cases


def _relevant(judge: Judge, topic: Topic) -> set[str]:
    return {image for image, grade in judge.grades(topic).items() if grade}
