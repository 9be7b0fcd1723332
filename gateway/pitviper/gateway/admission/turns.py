"""Let a few threads work at once, and share the turns fairly between those who wait. No wait is unbounded.

Hundreds of running threads finish no sooner than a few, and each must win the interpreter's lock back
after every call that releases it. One that holds the database would then keep it for seconds.
"""

import ipaddress
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pitviper.errors import Overloaded
from pitviper.telemetry.metrics import REFUSALS, WAITING, Stage

ROOM = 256
PATIENCE_SECONDS = 20.0


class _Waiter:
    def __init__(self) -> None:
        self.since, self.called, self.has_turn = time.monotonic(), threading.Event(), False


class Turns:
    """A free turn goes to the party that has the fewest. In a full room, the longest line loses its last."""

    def __init__(self, at_once: int, room: int = ROOM, patience: float = PATIENCE_SECONDS) -> None:
        self._free, self._room, self._patience = at_once, room, patience
        self._lock = threading.Lock()
        self._working: Counter[str] = Counter()
        # Whoever was served longest ago comes first. No line is empty.
        self._lines: dict[str, deque[_Waiter]] = {}
        self.waiting = 0

    @contextmanager
    def taken_by(self, party: str) -> Iterator[None]:
        """Waits for a turn. Raises Overloaded if there is no room to wait, or the wait is too long."""
        with self._lock:
            waiter = self._arrive(party)
        if waiter:
            self._wait(party, waiter)
        try:
            yield
        finally:
            with self._lock:
                self._pass_on(party)

    def _arrive(self, party: str) -> _Waiter | None:
        if self._free:
            self._free -= 1
            self._working[party] += 1
            return None
        own = self._lines.get(party) or deque()
        # Behind a line as slow as this, it would only be refused later.
        if own and time.monotonic() - own[0].since > self._patience / 2:
            raise _refusal()
        if self.waiting >= self._room:
            longest = max(self._lines, key=lambda other: len(self._lines[other]))
            if len(self._lines[longest]) <= len(own) + 1:
                raise _refusal()
            self._call(longest, self._lines[longest][-1])
        self._lines.setdefault(party, own).append(waiter := _Waiter())
        self.waiting += 1
        return waiter

    def _wait(self, party: str, waiter: _Waiter) -> None:
        with Stage("queue"), WAITING.track_inprogress():
            waiter.called.wait(self._patience)
        with self._lock:
            if not waiter.called.is_set():
                self._call(party, waiter)
        if not waiter.has_turn:
            raise _refusal()

    def _pass_on(self, party: str) -> None:
        self._working[party] -= 1
        if not self._working[party]:
            self._working.pop(party)
        if not self._lines:
            self._free += 1
            return
        chosen = min(self._lines, key=self._working.__getitem__)
        line = self._lines[chosen] = self._lines.pop(chosen)
        self._working[chosen] += 1
        line[0].has_turn = True
        self._call(chosen, line[0])

    def _call(self, party: str, waiter: _Waiter) -> None:
        self._lines[party].remove(waiter)
        if not self._lines[party]:
            del self._lines[party]
        self.waiting -= 1
        waiter.called.set()


def party_at(address: str) -> str:
    """Who a client with no account is taken for. One subscriber has a whole /64 of IPv6."""
    if ":" in address:
        with suppress(ValueError):
            parsed = ipaddress.IPv6Address(address)
            return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
    return address


def _refusal() -> Overloaded:
    REFUSALS.labels("overloaded").inc()
    return Overloaded("the server is overloaded, and your share of it is in use: try again shortly")
