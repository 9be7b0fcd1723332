"""The calls of `coordinator.proto`, each made on the least busy coordinator that is up.

Every call is safe to repeat, so one that is lost goes to another coordinator, once.
"""

import time
from queue import Empty, SimpleQueue
from typing import Any, cast

from pitviper.errors import Overloaded, PitviperError, Unavailable, Unreachable
from pitviper.proto.discovery import Discovery
from pitviper.proto.peers import Peer, Peers
from pitviper.proto.security import Security
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.telemetry.metrics import EXTRA_ATTEMPTS

CALL_SECONDS = 60
VACANCY_SECONDS = 10
_MOST_LOSSES = 2
_POLL_SECONDS = 0.05


class Coordinators:
    def __init__(self, discovery: Discovery, security: Security) -> None:
        self.peers = Peers(wire.DESCRIPTOR.services_by_name["Coordinator"])
        self.peers.follow(discovery, security, lambda _: ("Greet", wire.GreetRequest()))
        self.close = self.peers.close

    def search(self, request: wire.SearchRequest) -> wire.SearchResponse:
        return cast(wire.SearchResponse, self._call("Search", request))

    def browse(self, request: wire.BrowseRequest) -> wire.BrowseResponse:
        return cast(wire.BrowseResponse, self._call("Browse", request))

    def study(self, request: wire.StudyRequest) -> wire.StudyResponse:
        return cast(wire.StudyResponse, self._call("Study", request))

    def list_collections(self, request: wire.ListCollectionsRequest) -> wire.ListCollectionsResponse:
        return cast(wire.ListCollectionsResponse, self._call("ListCollections", request))

    def get_thumbnail(self, request: wire.ImageName) -> wire.Thumbnail:
        return cast(wire.Thumbnail, self._call("GetThumbnail", request))

    def describe_images(self, request: wire.ImageNames) -> wire.Descriptions:
        return cast(wire.Descriptions, self._call("DescribeImages", request))

    def catch_up(self, commit: wire.Commit) -> wire.Commit:
        """That of the one which is furthest behind, since the next search may go to any."""
        outcomes = (_outcome_of(peer, "CatchUp", commit) for peer in self.peers.up())
        searched = [outcome.generation for outcome in outcomes if isinstance(outcome, wire.Commit)]
        return wire.Commit(collection=commit.collection, generation=min(searched, default=0))

    def get_status(self, request: wire.StatusRequest) -> wire.ClusterStatus:
        return cast(wire.ClusterStatus, self._call("GetStatus", request))

    def why_not_ready(self) -> str:
        reasons = [peer.report.why_not_ready for peer in self.peers.up()]
        return min(reasons) if reasons else self.peers.why_none_is_up()

    def _call(self, method: str, request: Any) -> Any:
        full: set[Peer] = set()
        losses = 0
        while True:
            peer = self._choose(full)
            if losses and not peer.is_still_up("Greet", wire.GreetRequest()):
                continue
            if not isinstance(outcome := _outcome_of(peer, method, request), PitviperError):
                return outcome
            if isinstance(outcome, Overloaded):
                full.add(peer)
            losses += isinstance(outcome, Unreachable) and outcome.was_sent
            may_go_on = (
                bool(set(self.peers.up()) - full) if peer in full else isinstance(outcome, Unreachable)
            )
            if not may_go_on or losses == _MOST_LOSSES:
                raise outcome
            EXTRA_ATTEMPTS.labels("retry").inc()

    def _choose(self, full: set[Peer]) -> Peer:
        deadline = time.monotonic() + VACANCY_SECONDS
        while not (up := self.peers.up()):
            if time.monotonic() > deadline:
                raise Unavailable(self.peers.why_none_is_up())
            time.sleep(_POLL_SECONDS)
        return min(up, key=lambda peer: (peer in full, bool(peer.report.why_not_ready), len(peer.calls)))


def _outcome_of(peer: Peer, method: str, request: Any) -> Any:
    outcomes: SimpleQueue[Any] = SimpleQueue()
    cancel = peer.start(method, request, CALL_SECONDS, outcomes.put)
    while True:
        try:
            return outcomes.get(timeout=_POLL_SECONDS)
        except Empty:
            # It is frozen or cut off, which only its heartbeat can tell from a long query.
            if peer.is_silent:
                cancel()
                return Unreachable(peer.fault, was_sent=True)
