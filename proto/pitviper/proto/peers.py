"""The workers that a coordinator knows, or the coordinators that a gateway does, and which of them answer.

Peers join and leave at any time. Each is asked for a report twice a second, and is up from its
first sound report until a call to it is lost.
"""

import logging
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from google.protobuf.descriptor import ServiceDescriptor

from pitviper.errors import Late, Overloaded, PitviperError, Unreachable
from pitviper.proto.discovery import Discovery
from pitviper.proto.links import Cancel, Deliver, Link, RemoteLink, outcome_of
from pitviper.proto.security import Security
from pitviper.proto.transport import contract_of
from pitviper.telemetry.metrics import PEERS

BEAT_SECONDS = 0.5
SILENCE_SECONDS = 2.0
_LOOKUP_SECONDS = 1.0
_PROBE_SECONDS = 0.1
_UNHEARD = "it has not answered yet"
_log = logging.getLogger(__name__)


@dataclass(eq=False)
class Peer:
    address: str
    link: Link
    name: str = ""
    """Its own, which outlasts a change of address."""
    report: Any = None
    fault: str = _UNHEARD
    """Why it gets no calls. Empty while it is up."""
    is_slow: bool = False
    """It has kept a call waiting since its last report."""
    is_silent: bool = False
    """Its last report never came. One that is finishing its calls refuses at once, and is not silent."""
    is_being_asked: bool = False
    calls: set[object] = field(default_factory=set)

    def start(self, method: str, request: Any, seconds: float, deliver: Deliver) -> Cancel:
        def finish(outcome: Any) -> None:
            self.calls.discard(finish)
            if isinstance(outcome, Unreachable):
                self.fail(str(outcome))
            deliver(outcome)

        self.calls.add(finish)
        return self.link.start(method, request, seconds, finish)

    def try_briefly(self, method: str, request: Any, seconds: float) -> Any:
        """The outcome. Running out of so short a time does not mean that the peer is down."""
        self.calls.add(token := object())
        try:
            outcome = outcome_of(self.link, method, request, seconds)
        finally:
            self.calls.discard(token)
        if isinstance(outcome, Unreachable) and not isinstance(outcome, Late):
            self.fail(str(outcome))
        return outcome

    def is_still_up(self, method: str, question: Any) -> bool:
        """Peers may die together, and a connection that has died is noticed only when it is next used."""
        self.try_briefly(method, question, _PROBE_SECONDS)
        return not self.fault

    def fail(self, fault: str) -> None:
        if not self.fault:
            _log.warning("%s is down: %s", self.name, fault)
        self.fault = fault


class Peers:
    def __init__(self, service: ServiceDescriptor) -> None:
        self._service, self._contract = service, contract_of(service)
        self.all: list[Peer] = []
        """Replaced and never changed, so that it can be read without a lock."""
        self._stopping, self._due = threading.Event(), threading.Event()
        self._listed: Collection[str] = ()

    def add_local(self, links: Mapping[str, Link]) -> None:
        """By name. They are up from the start."""
        self.all = [*self.all, *(Peer(name, link, name, fault="") for name, link in links.items())]

    def follow(
        self,
        discovery: Discovery,
        security: Security,
        question: Callable[[Peer], tuple[str, Any]],
        on_report: Callable[[Peer], None] = lambda _: None,
    ) -> None:
        """`question` gives the call that asks a peer for its report, which has a `name` and a `contract`."""
        self._question, self._on_report = question, on_report
        # Apart, because a name server may be slow.
        threading.Thread(
            target=self._keep_looking, args=(discovery, security), name="lookup", daemon=True
        ).start()
        threading.Thread(target=self._keep_asking, name="heartbeat", daemon=True).start()

    def up(self) -> list[Peer]:
        return [peer for peer in self.all if not peer.fault]

    def are_all_heard(self) -> bool:
        """Whether each has answered, or failed to."""
        return all(peer.fault != _UNHEARD for peer in self.all)

    def why_none_is_up(self) -> str:
        """Empty if one is."""
        if self.up():
            return ""
        faults = "; ".join(dict.fromkeys(peer.fault for peer in self.all[:3]))
        return f"no {self._service.name.lower()} is up: {faults or 'none has been found'}"

    def ask_now(self) -> None:
        self._due.set()

    def close(self) -> None:
        self._stopping.set()
        self._due.set()
        for peer in self.all:
            peer.fault = "this process is stopping"
            peer.link.close()

    def _keep_looking(self, discovery: Discovery, security: Security) -> None:
        while not self._stopping.is_set():
            hosts, known = discovery.addresses(), {peer.address for peer in self.all}
            joining = [
                Peer(address, RemoteLink(self._service, address, security, host))
                for address, host in hosts.items()
                if address not in known
            ]
            # One that is no longer listed may still be finishing calls.
            for peer in self.all:
                if peer.address not in hosts:
                    peer.fail("it is no longer listed")
            leaving = [peer for peer in self.all if peer.address not in hosts and not peer.calls]
            self._listed = hosts.keys()
            self.all = [peer for peer in (*self.all, *joining) if peer not in leaving]
            for peer in leaving:
                peer.link.close()
            if joining:
                self.ask_now()
            self._stopping.wait(_LOOKUP_SECONDS)

    def _keep_asking(self) -> None:
        role = self._service.name.lower()
        while not self._stopping.is_set():
            self._due.clear()
            for peer in self.all:
                if not peer.is_being_asked and peer.address in self._listed:
                    peer.is_being_asked = True
                    peer.link.start(*self._question(peer), SILENCE_SECONDS, partial(self._hear, peer))
            up = len(self.up())
            PEERS.labels(role, "up").set(up)
            PEERS.labels(role, "down").set(len(self.all) - up)
            # With none up, queries are waiting.
            self._due.wait(BEAT_SECONDS if up else BEAT_SECONDS / 10)

    def _hear(self, peer: Peer, outcome: Any) -> None:
        peer.is_being_asked, peer.is_silent = False, isinstance(outcome, Unreachable) and outcome.was_sent
        if isinstance(outcome, Overloaded) or peer.address not in self._listed or self._stopping.is_set():
            return
        if isinstance(outcome, PitviperError):
            self._refuse(peer, str(outcome), is_worth_saying=not isinstance(outcome, Unreachable))
            return
        peer.name = outcome.name
        if outcome.contract != self._contract:
            cause = f"{peer.name} runs another version of Pitviper, whose contract is {outcome.contract}"
            self._refuse(peer, f"{cause} and not {self._contract}", is_worth_saying=True)
        elif any(other is not peer and other.name == peer.name for other in self.up()):
            self._refuse(
                peer, f"{peer.address} has the name {peer.name}, and so has another", is_worth_saying=True
            )
        else:
            if peer.fault:
                _log.info("%s is up at %s", peer.name, peer.address)
            peer.report, peer.fault, peer.is_slow = outcome, "", False
            self._on_report(peer)

    @staticmethod
    def _refuse(peer: Peer, fault: str, *, is_worth_saying: bool) -> None:
        if is_worth_saying and peer.fault not in ("", fault):
            _log.warning("%s", fault)
        peer.fail(fault)
