"""From a person's logged steps to their searches. A search counts once, with the marks of its last step.

Clients resend all marks at each step, and a session may hold unrelated searches. So a step continues the
search of its session whose images it mostly repeats.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pitviper.features.cropping import WHOLE
from pitviper.gateway.browsing import BROWSE
from pitviper.gateway.log.entries import Entry
from pitviper.printable import printable

REMEMBERED = 50
_MOST_MARKS = 200


class Judged(NamedTuple):
    session: str
    liked: tuple[bytes, ...]
    unliked: tuple[bytes, ...]

    def continues(self, earlier: Judged) -> bool:
        if self.session != earlier.session or set(self.liked).isdisjoint(earlier.liked):
            return False
        images = {*earlier.liked, *earlier.unliked}
        return 2 * len(images.intersection(self.liked + self.unliked)) > len(images)

    def repeats(self, earlier: Judged) -> bool:
        return set(earlier.liked).issuperset(self.liked) and set(earlier.unliked).issuperset(self.unliked)


def judged_in(entry: Entry) -> Iterator[tuple[str, Judged]]:
    """For each collection in which the step has a pair with a positive mark."""
    # A pick in browsing says only which picture of a display is least unlike the one in mind.
    if entry.details.get("algorithm-type") == BROWSE or entry.details.get("pv-later-page"):
        return
    signs: defaultdict[str, dict[bytes, bool]] = defaultdict(dict)
    for collection, path, relevance, region in entry.marks:
        if collection is not None and region == WHOLE:
            signs[printable(collection)][path] = relevance > 0
    for collection, marks in signs.items():
        liked, unliked = (tuple(p for p in marks if marks[p] == side)[:_MOST_MARKS] for side in (True, False))
        if liked and len(marks) > 1:
            yield collection, Judged(entry.session, liked, unliked)


class Searches(NamedTuple):
    recent: list[Judged]
    added: list[Judged]
    withdrawn: list[Judged]
    """The earlier marks of searches that have gone on since."""


def follow(recent: Sequence[Judged], steps: Iterable[Judged]) -> Searches:
    now = Searches(list(recent), [], [])
    for step in steps:
        earlier = next(filter(step.continues, reversed(now.recent)), None)
        if step == earlier or (not earlier and any(map(step.repeats, now.recent))):
            continue
        if earlier:
            now.recent.remove(earlier)
            if earlier in now.added:
                now.added.remove(earlier)
            else:
                now.withdrawn.append(earlier)
        now.added.append(step)
        now.recent[:] = [*now.recent, step][-REMEMBERED:]
    return now


def encode_searches(searches: Iterable[Judged]) -> str:
    return json.dumps(
        [[s.session, *(list(map(os.fsdecode, side)) for side in (s.liked, s.unliked))] for s in searches]
    )


def decode_searches(text: str) -> list[Judged]:
    return [Judged(s, *(tuple(map(os.fsencode, side)) for side in sides)) for s, *sides in json.loads(text)]
