"""Channels and servers with the options that every role needs, and errors to and from status codes."""

import json
from concurrent.futures import ThreadPoolExecutor

import grpc

from pitviper.errors import InvalidRequest, NotFound, PitviperError, StoreError, Unavailable

LOOPBACK = "127.0.0.1"
MAX_MESSAGE_BYTES = 256 << 20

_SIZES = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
]
# A channel may learn that its peer has died only from the next call. Every call is safe to repeat.
_RETRY_POLICY = {
    "maxAttempts": 3,
    "initialBackoff": "0.05s",
    "maxBackoff": "0.2s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
_STATUS_CODES = {
    InvalidRequest: grpc.StatusCode.INVALID_ARGUMENT,
    NotFound: grpc.StatusCode.NOT_FOUND,
    StoreError: grpc.StatusCode.DATA_LOSS,
}


def open_channel(address: str) -> grpc.Channel:
    options = [
        # A proxy that is set for downloads must not carry calls between the roles.
        ("grpc.enable_http_proxy", 0),
        # By default a restarted peer could go unnoticed for two minutes.
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 1000),
        ("grpc.service_config", json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": _RETRY_POLICY}]})),
    ]
    return grpc.insecure_channel(address, _SIZES + options)


def bind_server(port: int, threads: int) -> tuple[grpc.Server, int]:
    """A server on loopback, not yet started, and its port. Port 0 takes any that is free."""
    # With port reuse, a second server would silently take half of the first one's calls.
    server = grpc.server(ThreadPoolExecutor(threads), options=[*_SIZES, ("grpc.so_reuseport", 0)])
    try:
        return server, server.add_insecure_port(f"{LOOPBACK}:{port}")
    except RuntimeError as error:
        raise Unavailable(f"port {port} is already in use") from error


def status_of(error: PitviperError) -> grpc.StatusCode:
    codes = (code for kind, code in _STATUS_CODES.items() if isinstance(error, kind))
    return next(codes, grpc.StatusCode.UNAVAILABLE)


def error_of(failure: grpc.RpcError, peer: str) -> PitviperError:
    for kind, code in _STATUS_CODES.items():
        if failure.code() == code:
            return kind(failure.details())
    return Unavailable(f"{peer} did not answer: {failure.details()}")
