"""A role's gRPC server, with health and reflection. Only health answers without the cluster's token."""

import hmac
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

from pitviper.errors import Denied, InvalidRequest, PitviperError, Unavailable
from pitviper.proto.links import Handlers
from pitviper.proto.security import Security, is_loopback, joined
from pitviper.proto.transport import QUERY_KEY, SIZES, TOKEN_KEY, abort
from pitviper.telemetry.calls import answering

MOST_CALLS = 128
DRAIN_SECONDS = 25
_log = logging.getLogger(__name__)


class _Health(health.HealthServicer):
    """A watch never ends by itself, and a server that stops would wait for it."""

    def __init__(self) -> None:
        super().__init__()
        self._watches: set[grpc.ServicerContext] = set()
        self._has_ended = False

    def Watch(self, request: Any, context: Any, send_response_callback: Any = None) -> Any:
        self._watches.add(context)
        if self._has_ended or not context.add_callback(partial(self._watches.discard, context)):
            self._watches.discard(context)
            context.abort(grpc.StatusCode.UNAVAILABLE, "the server is stopping")
        return super().Watch(request, context, send_response_callback)

    def end_watches(self) -> None:
        self._has_ended = True
        for context in self._watches.copy():
            context.cancel()


class RoleServer:
    """It holds its port from the start, and refuses a call past MOST_CALLS rather than queue it."""

    def __init__(self, host: str, port: int, security: Security) -> None:
        if not security.token and not is_loopback(host):
            raise InvalidRequest(f"listening on {host} needs --cluster-token, which all roles then share")
        self._secret = f"Bearer {security.token}".encode() if security.token else b""
        # With port reuse, a second server would silently take half of the first one's calls.
        options = [*SIZES, ("grpc.so_reuseport", 0)]
        self._server = grpc.server(
            ThreadPoolExecutor(MOST_CALLS), options=options, maximum_concurrent_rpcs=MOST_CALLS
        )
        self._health = _Health()
        try:
            if security.certificate and security.key:
                pair = security.key.read_bytes(), security.certificate.read_bytes()
                self.port = self._server.add_secure_port(
                    joined(host, port), grpc.ssl_server_credentials([pair])
                )
            else:
                self.port = self._server.add_insecure_port(joined(host, port))
        except RuntimeError as error:
            raise Unavailable(f"port {port} is already in use, or cannot be opened on {host}") from error

    def start(self, service: ServiceDescriptor, handlers: Handlers) -> None:
        calls = {
            method.name: grpc.unary_unary_rpc_method_handler(
                self._guarded(method.name, handlers[method.name]),
                GetMessageClass(method.input_type).FromString,
                GetMessageClass(method.output_type).SerializeToString,
            )
            for method in service.methods
        }
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(service.full_name, calls)]
        )
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        self._health.set(service.full_name, health_pb2.HealthCheckResponse.SERVING)
        self._add_reflection([service.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME])
        self._server.start()

    def close(self) -> None:
        """New calls are turned away, for their callers to take elsewhere. Those in hand are finished."""
        self._health.enter_graceful_shutdown()
        stopped = self._server.stop(DRAIN_SECONDS)
        self._health.end_watches()
        stopped.wait()

    def _guarded(
        self, name: str, handler: Callable[[Any], Any]
    ) -> Callable[[Any, grpc.ServicerContext], Any]:
        def call(request: Any, context: grpc.ServicerContext) -> Any:
            try:
                if not (query := self._admit(context).get(QUERY_KEY)):
                    return handler(request)
                with answering(name, str(query)[:64]):
                    return handler(request)
            except PitviperError as error:
                abort(context, error)
            except Exception:
                _log.exception("%s failed", name)
                abort(context, Unavailable(f"internal error in {name}: the log of that role has the cause"))

        return call

    def _admit(self, context: grpc.ServicerContext) -> dict[str, str | bytes]:
        metadata = dict(context.invocation_metadata())
        if self._secret and not hmac.compare_digest(str(metadata.get(TOKEN_KEY, "")).encode(), self._secret):
            raise Denied("the cluster token is missing or wrong")
        return metadata

    def _add_reflection(self, names: list[str]) -> None:
        admit = self._admit

        class Guarded(reflection.ReflectionServicer):
            def ServerReflectionInfo(self, requests: Any, context: Any) -> Any:
                try:
                    admit(context)
                except Denied as error:
                    abort(context, error)
                return super().ServerReflectionInfo(requests, context)

        reflection_pb2_grpc.add_ServerReflectionServicer_to_server(Guarded(names), self._server)  # type: ignore[no-untyped-call]
