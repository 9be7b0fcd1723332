"""Calls to a peer that return at once and deliver their outcome later, so one thread can await many."""

from collections.abc import Callable, Mapping
from queue import SimpleQueue
from typing import Any, Protocol

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass

from pitviper.errors import PitviperError, Unavailable, Unreachable
from pitviper.proto.security import Security
from pitviper.proto.transport import QUERY_KEY, SIZES, TOKEN_KEY, error_of
from pitviper.telemetry.logs import query_id

Deliver = Callable[[Any], object]
"""Takes the reply or a PitviperError, exactly once, on any thread."""

Cancel = Callable[[], object]

Handlers = Mapping[str, Callable[[Any], Any]]
"""A role's calls, by the names that its `.proto` file gives them."""


class Link(Protocol):
    def start(self, method: str, request: Any, seconds: float, deliver: Deliver) -> Cancel: ...
    def close(self) -> None: ...


class RemoteLink:
    def __init__(self, service: ServiceDescriptor, address: str, security: Security, host: str = "") -> None:
        """`host` is the name that the peer's certificate must bear, if not the address's."""
        self._label = f"the {service.name.lower()} at {address}"
        self._metadata = ((TOKEN_KEY, f"Bearer {security.token}"),) if security.token else ()
        self._channel = open_channel(address, security, host)
        self._methods = {
            method.name: self._channel.unary_unary(
                f"/{service.full_name}/{method.name}",
                GetMessageClass(method.input_type).SerializeToString,
                GetMessageClass(method.output_type).FromString,
            )
            for method in service.methods
        }

    def start(self, method: str, request: Any, seconds: float, deliver: Deliver) -> Cancel:
        def finish(call: Any) -> None:
            if call.cancelled():
                deliver(Unavailable(f"the call to {self._label} was given up"))
            else:
                deliver(error_of(call, self._label) if call.exception() else call.result())

        metadata = (*self._metadata, (QUERY_KEY, query)) if (query := query_id.get()) else self._metadata
        try:
            call = self._methods[method].future(request, seconds, metadata)
        except ValueError:  # The peer has just left, and its channel is closed.
            deliver(Unreachable(f"{self._label} has left", was_sent=False))
            return _nothing
        call.add_done_callback(finish)
        return call.cancel

    def close(self) -> None:
        self._channel.close()


class LocalLink:
    """To a role in this process. The call is over when `start` returns."""

    def __init__(self, handlers: Handlers) -> None:
        self._handlers = handlers

    def start(self, method: str, request: Any, seconds: float, deliver: Deliver) -> Cancel:
        try:
            outcome = self._handlers[method](request)
        except PitviperError as error:
            outcome = error
        deliver(outcome)
        return _nothing

    def close(self) -> None:
        pass


def call(link: Link, method: str, request: Any, seconds: float) -> Any:
    outcomes: SimpleQueue[Any] = SimpleQueue()
    link.start(method, request, seconds, outcomes.put)
    if isinstance(outcome := outcomes.get(), PitviperError):
        raise outcome
    return outcome


def open_channel(address: str, security: Security, host: str = "") -> grpc.Channel:
    options: list[tuple[str, int | str]] = [
        *SIZES,
        # A proxy that is set for downloads must not carry calls between the roles.
        ("grpc.enable_http_proxy", 0),
        # By default a restarted peer could go unnoticed for two minutes.
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 500),
        # A connection that the network has cut would otherwise be kept for a quarter of an hour.
        ("grpc.keepalive_time_ms", 300_000),
        ("grpc.keepalive_timeout_ms", 10_000),
    ]
    if not security.authority:
        return grpc.insecure_channel(address, options)
    options += [("grpc.ssl_target_name_override", host)] if host else []
    return grpc.secure_channel(
        address, grpc.ssl_channel_credentials(security.authority.read_bytes()), options
    )


def _nothing() -> None:
    pass
