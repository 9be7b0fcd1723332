"""The way to one peer, over gRPC or within this process."""

from collections.abc import Callable, Mapping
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

_OPEN_SECONDS = 60


class Link(Protocol):
    def start(self, method: str, request: Any, seconds: float, deliver: Deliver) -> Cancel:
        """Returns at once, so that one thread can await many calls."""

    def call(self, method: str, request: Any, seconds: float) -> Any:
        """Waits, which spares gRPC starting a thread and handing the reply over."""

    def close(self) -> None: ...


class RemoteLink:
    def __init__(self, service: ServiceDescriptor, address: str, security: Security, host: str = "") -> None:
        """`host` is the name that the peer's certificate must bear, if not the address's."""
        self._label = f"the {service.name.lower()} at {address}"
        self._token = ((TOKEN_KEY, f"Bearer {security.token}"),) if security.token else ()
        self._channel = open_channel(address, security, host)
        self._methods = {
            method.name: self._channel.unary_unary(
                f"/{service.full_name}/{method.name}",
                GetMessageClass(method.input_type).SerializeToString,
                GetMessageClass(method.output_type).FromString,
            )
            for method in service.methods
        }
        self._watch: Any = self._channel.unary_stream("/grpc.health.v1.Health/Watch")
        self._open_call: Any = None

    def start(self, method: str, request: Any, seconds: float, deliver: Deliver) -> Cancel:
        def finish(call: Any) -> None:
            if call.cancelled():
                deliver(Unavailable(f"the call to {self._label} was given up"))
            else:
                deliver(error_of(call, self._label) if call.exception() else call.result())

        try:
            self._keep_a_call_open()
            call = self._methods[method].future(request, seconds, self._metadata())
        except ValueError:
            deliver(self._closed())
            return _nothing
        call.add_done_callback(finish)
        return call.cancel

    def call(self, method: str, request: Any, seconds: float) -> Any:
        try:
            return self._methods[method](request, seconds, self._metadata())
        except grpc.RpcError as failure:
            raise error_of(failure, self._label) from None
        except ValueError:
            raise self._closed() from None

    def close(self) -> None:
        self._channel.close()

    def _keep_a_call_open(self) -> None:
        """While a channel has none, gRPC starts a thread for each new one, and waits until that runs."""
        if not self._open_call or self._open_call.done():
            self._open_call = self._watch(b"", _OPEN_SECONDS)

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        return (*self._token, (QUERY_KEY, query)) if (query := query_id.get()) else self._token

    def _closed(self) -> Unreachable:
        return Unreachable(f"{self._label} has just left")


class LocalLink:
    """To a role in this process. Every call is over on return, however long it takes."""

    def __init__(self, handlers: Handlers) -> None:
        self._handlers = handlers

    def start(self, method: str, request: Any, seconds: float, deliver: Deliver) -> Cancel:
        deliver(outcome_of(self, method, request, seconds))
        return _nothing

    def call(self, method: str, request: Any, seconds: float) -> Any:
        return self._handlers[method](request)

    def close(self) -> None:
        pass


def outcome_of(link: Link, method: str, request: Any, seconds: float) -> Any:
    try:
        return link.call(method, request, seconds)
    except PitviperError as error:
        return error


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
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(security.trusted), options)


def _nothing() -> None:
    pass
