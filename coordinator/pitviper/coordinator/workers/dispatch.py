"""Get every piece of one query answered by some worker, or fail: no answer is partial.

A call that fails is repeated elsewhere for just the pieces that it had. One that is late is also
sent to a warm copy, and the first reply counts. Workers answer alike, so it never matters whose does.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from pitviper.coordinator.workers.cluster import Cluster
from pitviper.coordinator.workers.division import Part, Piece, divide
from pitviper.coordinator.workers.pace import Pace
from pitviper.errors import InvalidRequest, Late, Overloaded, PitviperError, Unavailable, Unreachable
from pitviper.proto.links import Cancel
from pitviper.proto.peers import Peer
from pitviper.proto.v1.worker_pb2 import HoldRequest
from pitviper.telemetry.metrics import EXTRA_ATTEMPTS

ATTEMPT_SECONDS = 20
VACANCY_SECONDS = 10
"""How long a query waits for a worker when none is up, which carries it across a restart."""

MOST_FAILURES = 2
"""Of calls that a worker took. A query that kills workers, or outlasts them, goes no further."""

_POLL_SECONDS = 0.02


class Task(NamedTuple):
    """Rows of one shard."""

    shard: str
    first: int
    end: int
    cost: float
    is_divisible: bool = True


class Work(NamedTuple):
    collection: str
    tasks: Sequence[Task]
    method: str
    request_for: Callable[[Sequence[Piece]], Any]


def cost_of(pieces: Iterable[Piece], tasks: Sequence[Task]) -> float:
    return sum(tasks[n].cost * (end - first) / (tasks[n].end - tasks[n].first) for n, first, end in pieces)


@dataclass(eq=False)
class _Attempt:
    worker: Peer
    pieces: Sequence[Piece]
    cost: float
    started: float
    cancel: Cancel | None = None
    is_brief: bool = False


class Dispatch:
    def __init__(self, cluster: Cluster, pace: Pace, work: Work) -> None:
        self._cluster, self._pace, self._work = cluster, pace, work
        self._outcomes: SimpleQueue[tuple[_Attempt, Any]] = SimpleQueue()
        self._running: list[_Attempt] = []
        self._missing: set[Piece] = set()
        self._refusals: dict[Piece, dict[Peer, PitviperError]] = defaultdict(dict)
        self._failures: Counter[Piece] = Counter()
        self._vacant_since: float | None = None

    def run(self) -> list[tuple[Sequence[Piece], Any]]:
        """Each reply with the pieces that it answers. A piece may be in several."""
        replies = []
        try:
            self._begin()
            while self._missing:
                try:
                    attempt, outcome = self._outcomes.get(timeout=_POLL_SECONDS)
                except Empty:
                    self._hedge()
                else:
                    self._running.remove(attempt)
                    if not isinstance(outcome, PitviperError):
                        self._pace.note(attempt.cost, time.monotonic() - attempt.started)
                        self._missing.difference_update(attempt.pieces)
                        replies.append((attempt.pieces, outcome))
                        continue
                    self._note_failure(attempt, outcome)
                self._retry()
            return replies
        finally:
            for attempt in self._running:
                if attempt.cancel:
                    attempt.cancel()

    def _begin(self) -> None:
        holders = [self._first_choice(task.shard) for task in self._work.tasks]
        parts = [
            Part(t.first, t.end, t.cost, own, t.is_divisible)
            for t, own in zip(self._work.tasks, holders, strict=True)
        ]
        if not all(holders):
            self._missing = {Piece(number, part.first, part.end) for number, part in enumerate(parts)}
            self._retry()
            return
        shares = divide(parts, {peer: len(peer.calls) for own in dict.fromkeys(holders) for peer in own})
        for number, (worker, pieces) in enumerate(shares.items(), 1):
            self._missing.update(pieces)
            self._start(worker, pieces, is_last=number == len(shares))

    def _first_choice(self, shard: str) -> tuple[Peer, ...]:
        cluster, collection = self._cluster, self._work.collection
        warm = cluster.warm(collection, shard)
        return tuple([peer for peer in warm if not peer.is_slow] or warm or cluster.meant(collection, shard))

    def _start(self, worker: Peer, pieces: Sequence[Piece], *, is_last: bool = False) -> None:
        cost = cost_of(pieces, self._work.tasks)
        self._running.append(attempt := _Attempt(worker, pieces, cost, time.monotonic()))
        request, deliver = self._work.request_for(pieces), partial(self._deliver, attempt)
        # This thread has nothing else to do until it is time to hedge, so it makes one call itself. It
        # must then give that call up, which is no loss if the call is small or another copy can take it.
        if is_last and self._pace.may_hedge() and (cost < 1 or self._has_other_copies(pieces)):
            attempt.is_brief = True
            deliver(worker.try_briefly(self._work.method, request, self._pace.patience(cost)))
        else:
            attempt.cancel = worker.start(self._work.method, request, ATTEMPT_SECONDS, deliver)

    def _has_other_copies(self, pieces: Sequence[Piece]) -> bool:
        shards = (self._work.tasks[piece.part].shard for piece in pieces)
        return all(len(self._cluster.warm(self._work.collection, shard)) > 1 for shard in shards)

    def _deliver(self, attempt: _Attempt, outcome: Any) -> None:
        self._outcomes.put((attempt, outcome))

    def _note_failure(self, attempt: _Attempt, error: PitviperError) -> None:
        if isinstance(error, InvalidRequest):
            raise error
        if attempt.is_brief and isinstance(error, Late):
            attempt.worker.is_slow = True
            self._pace.count_hedge()
            return
        was_taken = error.was_sent if isinstance(error, Unreachable) else not isinstance(error, Overloaded)
        for piece in self._missing.intersection(attempt.pieces):
            self._failures[piece] += was_taken
            if self._failures[piece] >= MOST_FAILURES:
                raise error
            # A worker that was lost is down until it reports again, and may then be asked again.
            if not isinstance(error, Unreachable):
                self._refusals[piece][attempt.worker] = error

    def _retry(self) -> None:
        idle = self._missing.difference(*(attempt.pieces for attempt in self._running))
        if not (stranded := self._send_again(idle, "retry", may_be_cold=True)):
            self._vacant_since = None
            return
        for piece in stranded:
            for error in self._refusals[piece].values():
                raise error
        self._vacant_since = self._vacant_since or time.monotonic()
        if time.monotonic() - self._vacant_since > VACANCY_SECONDS:
            collection = self._work.collection
            raise Unavailable(
                self._cluster.peers.why_none_is_up() or f"no worker for collection {collection!r} is up"
            )

    def _hedge(self) -> None:
        for attempt in self._running.copy():
            is_late = time.monotonic() - attempt.started > self._pace.patience(attempt.cost)
            pieces, is_down = self._missing.intersection(attempt.pieces), bool(attempt.worker.fault)
            is_due = pieces and (is_down or (is_late and self._pace.may_hedge()))
            if (
                is_due
                and self._have_room(pieces)
                and not self._send_again(pieces, "hedge", may_be_cold=is_down)
            ):
                attempt.worker.is_slow = True
                self._pace.count_hedge()

    def _have_room(self, pieces: Iterable[Piece]) -> bool:
        running = Counter(piece for attempt in self._running for piece in attempt.pieces)
        return all(self._failures[piece] + running[piece] < MOST_FAILURES for piece in pieces)

    def _send_again(self, pieces: set[Piece], reason: str, *, may_be_cold: bool) -> list[Piece]:
        """All of them or none. Returns those that no worker can take."""
        cluster, collection = self._cluster, self._work.collection
        chosen: dict[Peer, list[Piece]] = defaultdict(list)
        for piece in sorted(pieces):
            shard = self._work.tasks[piece.part].shard
            tried = {*self._refusals[piece], *(a.worker for a in self._running if piece in a.pieces)}
            warm = [peer for peer in cluster.all_warm(collection, shard) if peer not in tried]
            cold = (
                [peer for peer in cluster.cold(collection, shard) if peer not in tried] if may_be_cold else []
            )
            if not warm and not cold:
                return [piece]
            by_load = sorted(
                warm, key=lambda peer: (peer.is_slow, len(peer.calls) + len(chosen.get(peer, ())))
            )
            chosen[(by_load or cold)[0]].append(piece)
        # A piece's last chance must not go to a worker that had died before it was asked.
        on_last_chance = (worker for worker, own in chosen.items() if any(self._failures[p] for p in own))
        if not all(worker.is_still_up("Hold", HoldRequest()) for worker in on_last_chance):
            return self._send_again(pieces, reason, may_be_cold=may_be_cold)
        for worker, own in chosen.items():
            EXTRA_ATTEMPTS.labels(reason).inc()
            self._start(worker, own)
        return []
