"""Bring the ledgers up to date with the log, a batch at a time. A batch that fails changes nothing."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import batched

from sqlalchemy import delete, insert, select

from pitviper.errors import NotFound, Outdated
from pitviper.gateway.accounts.credentials import person_called
from pitviper.gateway.accounts.directory import Directory, read_directory
from pitviper.gateway.accounts.viewer import ACCOUNT
from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.schema import marked_images
from pitviper.gateway.learning.consensus import tidied
from pitviper.gateway.learning.ledgers import USER, Key, Ledger, Revision, expire_ledgers, read_headings
from pitviper.gateway.learning.searches import Judged, follow, judged_in
from pitviper.gateway.log.history import read_after
from pitviper.index.catalog import signed_hash
from pitviper.proto.tallies import Tally, summed, unpack
from pitviper.proto.v1 import coordinator_pb2 as wire

Study = Callable[[wire.StudyRequest], wire.StudyResponse]

MOST_LIKED, MOST_UNLIKED = 24, 48
_ENTRIES_AT_ONCE, _PEOPLE_AT_ONCE, _SEARCHES_AT_ONCE = 1000, 16, 25


class Learner:
    def __init__(self, database: Database, study: Study) -> None:
        self._database, self._study = database, study
        self._directory: Directory | None = None
        self.searches = 0
        """How many it has learnt from, of which some may have been counted before with fewer marks."""

    def step(self) -> bool:
        """False if there was nothing to do."""
        expire_ledgers(self._database)
        revision = Revision(self._database)
        start, steps = revision.position, self._next_steps(revision)
        self._directory = directory = read_directory(self._database, self._directory)
        headings = (h for h in read_headings(self._database) if h.key.scope == USER)
        moved = [h.key for h in headings if h.domain != _domain_of(h.key, directory)][:_PEOPLE_AT_ONCE]
        if revision.position == start and not moved:
            return False
        learnt = sum(
            self._learn(revision, key, steps.get(key, []), _domain_of(key, directory))
            for key in dict.fromkeys([*steps, *moved])
        )
        with suppress(Outdated):  # The next step goes on from where the other got to.
            revision.commit()
            self.searches += learnt
        return True

    def _next_steps(self, revision: Revision) -> Mapping[Key, list[Judged]]:
        """The revision's position moves past them."""
        steps: defaultdict[Key, list[Judged]] = defaultdict(list)
        entries, end = read_after(self._database, revision.position, _ENTRIES_AT_ONCE)
        for number, entry in entries.items():
            if len(steps) >= _PEOPLE_AT_ONCE:
                end = number - 1
                break
            for collection, judged in judged_in(entry):
                steps[Key(collection, USER, *person_called(entry.user_name, entry.proof))].append(judged)
        revision.position = end
        return steps

    def _learn(self, revision: Revision, key: Key, steps: list[Judged], domain: str) -> int:
        old = revision.ledger(key)
        recent, added, withdrawn = follow(old.recent, steps)
        changes = [*((judged, False) for judged in added), *((judged, True) for judged in withdrawn)]
        if not changes and (not old.people or domain == old.domain):
            return 0
        tally = old.tally
        try:
            for some in batched(changes, _SEARCHES_AT_ONCE, strict=False):
                tally = summed([tally, self._studied(revision, key.collection, some)])
        except NotFound:  # The collection has been removed, or is another server's.
            return 0
        searches = old.searches + len(added) - len(withdrawn)
        revision.replace(key, old, Ledger(tidied(tally), 1, searches, domain, recent))
        return len(added)

    def _studied(self, revision: Revision, collection: str, changes: Iterable[tuple[Judged, bool]]) -> Tally:
        request, numbers = wire.StudyRequest(collection=collection), dict[bytes, int]()
        for judged, is_withdrawn in changes:
            liked, unliked = (
                [numbers.setdefault(path, len(numbers)) for path in side]
                for side in (judged.liked[:MOST_LIKED], judged.unliked[:MOST_UNLIKED])
            )
            request.judgements.add(liked=liked, unliked=unliked, is_withdrawn=is_withdrawn)
        ids = [signed_hash(os.fsencode(collection) + b"/" + path) for path in numbers]
        rows = self._database.read(select(marked_images).where(marked_images.c.id.in_(ids)))
        known = {row["id"]: row["content"] for row in rows}
        request.paths.extend(numbers)
        request.contents.extend(known.get(number, 0) for number in ids)
        response = self._study(request)
        news = {n: now for n, now in zip(ids, response.contents, strict=True) if now and now != known.get(n)}
        if news:
            revision.statements += [
                delete(marked_images).where(marked_images.c.id.in_(news)),
                insert(marked_images).values(list(news.items())),
            ]
        return unpack(response.tally)


def _domain_of(key: Key, directory: Directory) -> str:
    return directory.users[key.name].domain if key.proof == ACCOUNT and key.name in directory.users else ""
