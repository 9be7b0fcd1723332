"""Calls to one engine, for which nobody waits past a deadline.

A call that its caller has given up on still runs to its end: GIFT dies if a client hangs up early, and a
picture that comes late is in the cache for next time. While several are overdue, new ones fail at once, so
that an engine that hangs holds few of the gateway's turns.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from pitviper.errors import Late, Overloaded, PitviperError, Unavailable

AT_ONCE = 8
ROOM = 128
MAX_OVERDUE = 3

_log = logging.getLogger(__name__)


class Call[Value]:
    def __init__(self, seconds: float) -> None:
        self._seconds, self.deadline = seconds, time.monotonic() + seconds
        self.outcome: Future[Value] = Future()

    def result(self) -> Value:
        try:
            return self.outcome.result(self.deadline - time.monotonic())
        except TimeoutError:
            raise Late(f"no answer came within {self._seconds:g} s") from None


class Lane:
    def __init__(self) -> None:
        self._places, self._lock = threading.Semaphore(AT_ONCE), threading.Lock()
        self._deadlines: list[float] = []

    def start[Value](self, work: Callable[[], Value], seconds: float) -> Call[Value]:
        call: Call[Value] = Call(seconds)
        with self._lock:
            now = time.monotonic()
            if sum(deadline < now for deadline in self._deadlines) >= MAX_OVERDUE:
                call.outcome.set_exception(Overloaded("it has yet to answer earlier calls"))
            elif len(self._deadlines) >= ROOM:
                call.outcome.set_exception(Overloaded(f"{ROOM} calls are waiting for it"))
            else:
                # A thread of its own, because lxml keeps every name that a thread has parsed until it ends.
                threading.Thread(target=self._run, args=(work, call), name="engine", daemon=True).start()
                self._deadlines.append(call.deadline)
        return call

    def _run[Value](self, work: Callable[[], Value], call: Call[Value]) -> None:
        has_place = self._places.acquire(timeout=max(0, call.deadline - time.monotonic()))
        try:
            if has_place:
                call.outcome.set_result(work())
        except PitviperError as error:
            call.outcome.set_exception(error)
        except Exception:
            _log.exception("a call to an engine failed")
            call.outcome.set_exception(Unavailable("internal error: the server's log has the cause"))
        finally:
            if has_place:
                self._places.release()
            with self._lock:
                self._deadlines.remove(call.deadline)
