"""One other MRML server: what it last listed, and its answer to a step. Nothing that it says is trusted.

It is spoken to in sessions of the gateway's own, so it learns nothing of who is searching.
"""

import logging
import threading
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from pitviper.errors import PitviperError
from pitviper.gateway.meta.lanes import Lane
from pitviper.gateway.meta.relay import Relay
from pitviper.gateway.meta.settings import EngineSettings
from pitviper.index.store import is_valid_name
from pitviper.mrml.client import (
    DEFAULT_ALGORITHM,
    Algorithm,
    Collection,
    Mark,
    MrmlClient,
    Ranking,
    Refused,
    Session,
)

SEPARATOR = ":"
RELAYED = "pv-engine"
"""On a listed collection that is another server's. It is not taken up again, so lists never go in circles."""
MAX_COLLECTIONS = 256
MAX_REPLY_BYTES = 4 << 20
_SEARCHED_BY = ("text", "siglip", "objects")
_LISTING_SECONDS, _FIRST_RETRY_SECONDS = 30.0, 0.5
_log = logging.getLogger(__name__)


class RemoteCollection(NamedTuple):
    name: str
    """What this server calls it."""
    id: str
    """What its engine calls it."""
    images: int
    is_pitviper: bool
    """Then it takes words, regions and data: URLs, of which standard MRML knows nothing."""
    groups: Sequence[str]
    """Those that decide what it can be asked."""


class Engine:
    def __init__(self, settings: EngineSettings) -> None:
        self.settings, self.name = settings, settings.name
        self.lane, self.relay = Lane(), Relay(settings)
        self.collections: Mapping[str, RemoteCollection] | None = None
        """By name. None until it has listed them, and the last list stands while it is down."""
        self.is_up = threading.Event()
        self._client = MrmlClient(settings.address, settings.patience, MAX_REPLY_BYTES)
        self._algorithms: dict[str, dict[str, Algorithm]] = {}
        self._sessions: dict[tuple[str, Algorithm | str], Session] = {}

    def follow(self, stopping: threading.Event) -> None:
        """Keeps the list of its collections current, so that no listing here waits for it."""
        retry = _FIRST_RETRY_SECONDS
        while not stopping.is_set():
            try:
                listed = self.lane.start(self._listed, self.settings.patience).result()
            except PitviperError as error:
                if retry == _FIRST_RETRY_SECONDS:
                    _log.warning("engine %r does not list its collections: %s", self.name, error)
                self.is_up.clear()
                pause, retry = retry, min(2 * retry, _LISTING_SECONDS)
            else:
                self.collections, self._algorithms = {c.name: c for c in self._taken_up(listed)}, {}
                self.is_up.set()
                pause, retry = _LISTING_SECONDS, _FIRST_RETRY_SECONDS
            stopping.wait(pause)

    def identity_of(self, url: str) -> Hashable:
        """Equal for two engines that mean the same image. One cannot speak for another's pictures."""
        address = self.settings.address
        return url if self.settings.pictures.covers(url) else (address.host, address.port, url)

    def algorithm_for(self, collection: RemoteCollection, wanted: str) -> tuple[Algorithm | str, bool]:
        """The wanted one and True, or else the engine's usual one and False."""
        known = self._algorithms
        if collection.id not in known:
            with self._listing_session() as session:
                known[collection.id] = {a.id: a for a in session.algorithms(collection.id)[:MAX_COLLECTIONS]}
        offered, usual = known[collection.id], self.settings.algorithm
        if wanted != DEFAULT_ALGORITHM and wanted in offered:
            return offered[wanted], True
        first = next(iter(offered.values()), usual) if usual == DEFAULT_ALGORITHM else usual
        return offered.get(usual, first), wanted == DEFAULT_ALGORITHM

    def query(
        self,
        collection: RemoteCollection,
        algorithm: Algorithm | str,
        marks: Sequence[Mark],
        size: int,
        attributes: Mapping[str, str],
    ) -> Ranking:
        key = collection.id, algorithm
        if kept := self._sessions.get(key):
            with suppress(Refused):  # It may have expired.
                return kept.query(marks, size, attributes)
        session = self._client.open_session()
        try:
            session.configure(*key)
            ranking = session.query(marks, size, attributes)
            # GIFT counts its sessions from 1 at each start, so a kept id could become someone else's.
            if collection.is_pitviper:
                self._sessions[key] = session
            return ranking
        finally:
            if self._sessions.get(key) is not session:
                _discard(session)

    def _listed(self) -> list[Collection]:
        with self._listing_session() as session:
            return session.collections()

    @contextmanager
    def _listing_session(self) -> Iterator[Session]:
        """A listing needs a session only to carry credentials."""
        has_credentials = self.settings.address.user or self.settings.address.password
        session = self._client.open_session() if has_credentials else Session(self._client, "")
        try:
            yield session
        finally:
            _discard(session)

    def _taken_up(self, listed: Iterable[Collection]) -> Iterator[RemoteCollection]:
        wanted = self.settings.collections
        own = [c for c in listed if RELAYED not in c.attributes and (not wanted or wanted & {c.id, c.name})]
        uses = Counter(label for c in own for label in {c.id, c.name})
        for collection in own[:MAX_COLLECTIONS]:
            # GIFT's ids are like c-17-44-14-22-8-100-5-265-0, so a name is better where it is as good.
            labels = [collection.name, collection.id] if uses[collection.name] == 1 else [collection.id]
            for name in filter(is_valid_name, (f"{self.name}{SEPARATOR}{label}" for label in labels)):
                stated = collection.attributes.get("pv-features")
                groups = [group for group in _SEARCHED_BY if group in (stated or "").split(",")]
                yield RemoteCollection(
                    name, collection.id, collection.images or 0, stated is not None, groups
                )
                break


def _discard(session: Session) -> None:
    def delete() -> None:
        with suppress(PitviperError):
            session.delete()

    if session.id:
        # Apart, so that no answer waits for it.
        threading.Thread(target=delete, name="engine", daemon=True).start()
