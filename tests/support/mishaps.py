"""A cluster with two replicas under steady load, while one thing after another goes wrong."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle
from typing import NamedTuple
from urllib.parse import quote

from pitviper.cli.searching import local_service
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Example, Indexed, Query
from pitviper.index.segment import SegmentBuilder
from pitviper.index.snapshot import Snapshot
from pitviper.index.writer import Change, Writer
from tests.support.mrml import errors, results, step
from tests.support.processes import wait_for
from tests.support.roles import Cable, Roles, start_all, status_at

TOP = 30
CLIENTS = 2
QUERIES = 50
PAUSE_SECONDS = 0.03
# How many answers each state of the cluster must give before the next mishap.
ANSWERS = 40


class Attempt(NamedTuple):
    mishap: str
    gateway: int
    example: bytes
    seconds: float
    outcome: object
    """Results, error messages, or the connection's OSError."""


class Mishaps(Roles):
    def __init__(self, store, collection, s3, database_url):
        super().__init__(store.address.location, "--log-level", "warning")
        self._store, self._collection, self._s3, self._database_url = store, collection, s3, database_url
        self.attempts, self._mishap, self._stopping = [], "none", threading.Event()
        snapshot = Snapshot(store, collection)
        self._examples = [snapshot.path(snapshot.place(number)) for number in range(QUERIES)]
        self.right_answers = [self._answers_of_one_process()]
        """Before the commit, and after it."""

    def run(self):
        *self._workers, self._spare = self.workers(4)
        self._cable = self.enter_context(closing(Cable(self._workers[2])))
        listed = [*self._workers[:2], self._cable, self._spare]
        self._coordinators = [self.coordinator(listed, "--replicas", 2) for _ in range(2)]
        self._gateways = [
            self.gateway(self._coordinators, "--database", self._database_url) for _ in range(2)
        ]
        start_all(*self._workers, *self._coordinators, *self._gateways)
        self._await_replicas(3)
        self._session = self._gateways[0].open_session()
        exact = '<configure-session><algorithm algorithm-type="adefault" pv-exact="yes"/></configure-session>'
        assert not errors(self._gateways[1].send(exact, self._session))
        with ThreadPoolExecutor(CLIENTS) as threads:
            self._clients = [threads.submit(self._keep_asking, number) for number in range(CLIENTS)]
            try:
                for mishap in self._go_wrong():
                    self._mishap = mishap
            finally:
                self._stopping.set()
        for client in self._clients:
            client.result()

    def wrong(self):
        answered = (a for a in self.attempts if isinstance(a.outcome, tuple))
        return [a for a in answered if all(a.outcome != right[a.example] for right in self.right_answers)]

    def failed(self):
        """But for those on the killed gateway's own connections."""
        unanswered = (a for a in self.attempts if not isinstance(a.outcome, tuple))
        return [
            a
            for a in unanswered
            if not (a.mishap == "a gateway is killed" and isinstance(a.outcome, OSError) and a.gateway == 0)
        ]

    def _go_wrong(self):
        first, second, _ = self._workers
        self._await_answers()
        yield "a worker is killed"
        first.stop()
        self._await_answers()
        yield "it starts again"
        start_all(first)
        self._await_replicas(3)
        yield "a worker is frozen"
        second.process.send_signal(signal.SIGSTOP)
        self._await_replicas(2, are_all_warm=False)
        second.process.send_signal(signal.SIGCONT)
        self._await_replicas(3)
        yield "a worker is cut off"
        self._cable.cut()
        self._await_replicas(2, are_all_warm=False)
        self._cable.mend()
        self._await_replicas(3)
        yield "all workers restart in turn"
        for worker in self._workers:
            assert worker.stop(signal.SIGTERM) == 0
            start_all(worker)
            self._await_replicas(3)
        yield "a cold worker joins"
        start_all(self._spare)
        self._await_replicas(4)
        self._await_answers()
        yield "S3 is stopped"
        self._s3.stop()
        wait_for(
            lambda: any(
                "follow the store" in line["message"] or "up to date" in line["message"]
                for line in self._coordinators[0].log
            )
        )
        self._await_answers()
        self._s3.start()
        yield "a commit"
        self._commit()
        wait_for(lambda: all(self._is_new(attempt) for attempt in self.attempts[-ANSWERS:]))
        yield "a coordinator is killed"
        self._coordinators.pop(0).stop()
        self._await_answers()
        yield "a gateway is killed"
        self._gateways[0].stop()
        self._await_answers()

    def _keep_asking(self, number):
        examples, gateway = cycle(self._examples[number::CLIENTS]), number % 2
        while not self._stopping.wait(PAUSE_SECONDS):
            example, started = next(examples), time.perf_counter()
            url = f"http://127.0.0.1/images/{quote(self._collection)}/{quote(example)}"
            try:
                reply = self._gateways[gateway].send(step(url, size=TOP), self._session)
                outcome = errors(reply) or tuple(results(reply))
            except (OSError, SyntaxError) as error:
                outcome = OSError(error)
            self.attempts.append(
                Attempt(self._mishap, gateway, example, time.perf_counter() - started, outcome)
            )
            # As a load balancer would. The session lives on in the database.
            gateway = 1 if isinstance(outcome, OSError) else gateway

    def _await_answers(self):
        enough = len(self.attempts) + ANSWERS
        wait_for(lambda: len(self.attempts) >= enough or any(client.done() for client in self._clients))

    def _await_replicas(self, up, *, are_all_warm=True):
        def is_so(coordinator):
            status = status_at(coordinator)
            shards = [shard for collection in status.collections for shard in collection.shards]
            placed = {name for shard in shards for name in shard.placed}
            are_warm = shards and placed and all(set(shard.placed) <= set(shard.warm) for shard in shards)
            return sum(not worker.fault for worker in status.workers) == up and (are_warm or not are_all_warm)

        wait_for(lambda: all(map(is_so, self._coordinators)))

    def _commit(self):
        """A copy of one example comes, and that changes every score."""
        writer = Writer(self._store, self._collection)
        image = writer.base.image(writer.base.place(0))
        with closing(SegmentBuilder(self._store, writer.last.feature_set)) as builder:
            builder.add(image._replace(source=image.source._replace(path=b"a copy.jpg")))
            writer.commit(Change(builder))
        self.right_answers.append(self._answers_of_one_process())

    def _is_new(self, attempt):
        return attempt.outcome == self.right_answers[1][attempt.example]

    def _answers_of_one_process(self):
        service, name = local_service(self._store), self._collection
        queries = {path: Query([name], [Example(Indexed(name, path))]) for path in self._examples}
        answers = {
            path: service.search(query, SearchOptions(top=TOP, exact=True)) for path, query in queries.items()
        }
        return {
            path: tuple((r.path, float(f"{r.score:.6f}")) for r in answer.results)
            for path, answer in answers.items()
        }
