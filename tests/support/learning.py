"""People who mark images, and what a gateway then learns and answers."""

import time

from pitviper.gateway.accounts.viewer import LOCAL, OPERATOR, Person
from pitviper.gateway.learning.learner import Learner
from pitviper.gateway.learning.ledgers import Revision, read_headings
from pitviper.gateway.learning.shelf import Shelf
from pitviper.gateway.log.entries import Entry, Mark
from pitviper.gateway.log.writer import LogWriter
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Example, Indexed, Query
from pitviper.gateway.service import SearchService
from tests.support.corpus import local_coordinator


class School:
    def __init__(self, store, database, collection="scenes", **layout):
        self.database, self.collection = database, collection
        self.coordinator, self.shelf = local_coordinator(store, **layout), Shelf(database)
        self.learner = Learner(database, self.coordinator.study)

    def mark(self, name, liked, unliked="", session="", proof=LOCAL):
        """Paths are parted by spaces, and have no `.jpg`."""
        marks = [
            Mark(self.collection, f"{path}.jpg".encode(), relevance)
            for paths, relevance in ((liked, 1), (unliked, -1))
            for path in paths.split()
        ]
        writer = LogWriter(self.database)
        writer.add(Entry(time.time(), "query-step", name, session, "", {}, marks, proof))
        writer.flush()

    def learn(self):
        while self.learner.step():
            pass
        self.shelf.refresh()

    def answer(self, name, scope, example="red/0", cursor="", **options):
        viewer = OPERATOR._replace(claim=Person(name))
        service = SearchService(self.coordinator, viewer=viewer, learning=self.shelf)
        query = Query([self.collection], [Example(Indexed(self.collection, f"{example}.jpg".encode()))])
        return service.search(
            query._replace(cursor=cursor), SearchOptions(learning=scope, **{"top": 99} | options)
        )

    def ranking(self, *arguments, **options):
        return [r.path.decode(errors="replace")[:-4] for r in self.answer(*arguments, **options).results]

    def ledgers(self):
        """All that is live, in a form that compares."""
        ledgers = {h.key: Revision(self.database).ledger(h.key) for h in read_headings(self.database)}
        return {
            key: (ledger.people, ledger.searches, {name: t.tobytes() for name, t in ledger.tally.items()})
            for key, ledger in ledgers.items()
        }
