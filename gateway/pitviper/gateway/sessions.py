"""Search sessions, held in memory. They keep settings and no marks: clients resend those at each step."""

import secrets
import threading
from collections import OrderedDict
from dataclasses import dataclass, field

from pitviper.errors import NotFound
from pitviper.gateway.options import SearchOptions

MAX_SESSIONS = 100_000
MAX_ALGORITHMS = 32


@dataclass
class Session:
    collection: str | None = None
    algorithms: dict[str, SearchOptions] = field(default_factory=dict)
    """By the ids that the client gave them."""

    def configure(self, algorithm_id: str, options: SearchOptions) -> None:
        others = [entry for entry in self.algorithms.copy().items() if entry[0] != algorithm_id]
        self.algorithms = dict([*others, (algorithm_id, options)][-MAX_ALGORITHMS:])


class Sessions:
    def __init__(self, limit: int = MAX_SESSIONS) -> None:
        self._limit, self._lock = limit, threading.Lock()
        self._by_last_use: OrderedDict[str, Session] = OrderedDict()

    def open(self) -> str:
        # One client casts the id to a signed 64-bit integer.
        session_id = str(1 + secrets.randbelow(2**63 - 1))
        with self._lock:
            self._by_last_use[session_id] = Session()
            # Some clients open one for every page view and close none.
            if len(self._by_last_use) > self._limit:
                self._by_last_use.popitem(last=False)
        return session_id

    def get(self, session_id: str) -> Session:
        with self._lock:
            if session_id not in self._by_last_use:
                raise NotFound(f"unknown session {session_id[:100]!r}: send open-session for a new one")
            self._by_last_use.move_to_end(session_id)
            return self._by_last_use[session_id]
