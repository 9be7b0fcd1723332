"""Which lessons a search uses. A query reads nothing from the database, and sends only their ids.

A coordinator asks for the content of one that it does not have. A page cursor names its own lessons.
"""

import logging
import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress

from google.protobuf.message import DecodeError

from pitviper.background import in_background
from pitviper.errors import Expired, PitviperError
from pitviper.gateway.accounts.viewer import Viewer
from pitviper.gateway.calls import CoordinatorCalls
from pitviper.gateway.database.connection import Database
from pitviper.gateway.definitions import OFF
from pitviper.gateway.learning.learner import Learner
from pitviper.gateway.learning.ledgers import (
    ALL,
    DOMAIN,
    USER,
    Heading,
    Key,
    read_headings,
    read_lesson,
    read_version,
)
from pitviper.gateway.queries import Learnt
from pitviper.gateway.requests import searched_by
from pitviper.proto.v1 import coordinator_pb2 as wire

_FOLLOW_SECONDS = 1
_EXPIRED = "the cursor has expired, as what it had learnt is no longer kept: search again"
_log = logging.getLogger(__name__)


class Shelf:
    def __init__(self, database: Database, usual_scope: str = OFF) -> None:
        self._database, self.usual_scope = database, usual_scope
        self._lock = threading.Lock()
        self._version, self._live = -1, dict[Key, Heading]()
        self.refresh()

    def refresh(self) -> None:
        with self._lock:
            if (version := read_version(self._database)[0]) != self._version:
                self._live = {h.key: h for h in read_headings(self._database) if h.teaches}
                self._version = version

    def kept(self, learner: Learner, seconds: float) -> AbstractContextManager[None]:
        """It follows what others learn, and unless `seconds` is 0, learns that often itself."""

        def keep(stopping: threading.Event) -> None:
            due, is_failing = time.monotonic() + (seconds or math.inf), False
            while not stopping.wait(max(0, min(_FOLLOW_SECONDS, due - time.monotonic()))):
                try:
                    self.refresh()
                    if time.monotonic() >= due and not learner.step():
                        due, is_failing = time.monotonic() + seconds, False
                except PitviperError as error:
                    if not is_failing:
                        _log.warning("learning waits: %s", error)
                    due, is_failing = time.monotonic() + (seconds or math.inf), True

        return in_background("learning", keep)

    def search(
        self, coordinator: CoordinatorCalls, request: wire.SearchRequest, scope: str, viewer: Viewer
    ) -> tuple[wire.SearchResponse, Learnt]:
        keys = list(_keys(searched_by(request), scope, viewer))
        # The second try is for a reset or an erasure that this gateway has not noticed yet.
        for _ in range(2):
            live = self._live
            used = self._of_cursor(request, keys) if request.cursor else [live[k] for k in keys if k in live]
            if response := self._answer(coordinator, request, used):
                version = max((heading.version for heading in used), default=0)
                return response, Learnt(used[-1].key.scope if used else scope, version)
            self.refresh()
        raise Expired(_EXPIRED)

    def _of_cursor(self, request: wire.SearchRequest, keys: Sequence[Key]) -> list[Heading]:
        ids: Sequence[int] = ()
        with suppress(DecodeError):  # The coordinator says what is wrong with it.
            ids = wire.Cursor.FromString(request.cursor).lessons[: len(keys)]
        found = {h.id: h for h in read_headings(self._database, [n for n in ids if n > 0])} if ids else {}
        if not found.keys() >= set(ids):
            raise Expired(_EXPIRED)
        # Without another person's own, their cursor no longer fits its digest.
        return [found[number] for number in ids if found[number].key in keys]

    def _answer(
        self, coordinator: CoordinatorCalls, request: wire.SearchRequest, used: list[Heading]
    ) -> wire.SearchResponse | None:
        request.lessons[:] = [heading.id for heading in used]
        while lacking := (response := coordinator.search(request)).lacking_lessons:
            for heading in (heading for heading in used if heading.id in lacking):
                if not (content := read_lesson(self._database, heading)):
                    return None
                request.lesson_contents[heading.id] = content
        return response


def _keys(collections: Sequence[str], scope: str, viewer: Viewer) -> Iterator[Key]:
    """Widest first."""
    scopes = [(ALL, "", "")]
    if scope != ALL and viewer.domain:
        scopes.append((DOMAIN, viewer.domain, ""))
    if scope == USER and (person := viewer.person):
        scopes.append((USER, *person))
    return (Key(collection, *each) for each in scopes for collection in collections)
