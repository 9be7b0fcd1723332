"""What both ends of a call agree on: sizes, the metadata of a call, and errors as status codes."""

import hashlib
from typing import Any

import grpc
from google.protobuf.descriptor import ServiceDescriptor

from pitviper import errors
from pitviper.errors import (
    Denied,
    InvalidRequest,
    Late,
    NotFound,
    Overloaded,
    PitviperError,
    StoreError,
    Unreachable,
)

MAX_MESSAGE_BYTES = 256 << 20
SIZES = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
]
TOKEN_KEY, QUERY_KEY, ERROR_KEY = "authorization", "pitviper-query", "pitviper-error"

# A status travels in a header, whose size gRPC limits.
_LONGEST_DETAILS = 1500
_STATUS_CODES = {
    Denied: grpc.StatusCode.UNAUTHENTICATED,
    InvalidRequest: grpc.StatusCode.INVALID_ARGUMENT,
    NotFound: grpc.StatusCode.NOT_FOUND,
    StoreError: grpc.StatusCode.DATA_LOSS,
    Overloaded: grpc.StatusCode.RESOURCE_EXHAUSTED,
}


def contract_of(service: ServiceDescriptor) -> str:
    """Differs whenever the messages do. A peer would skip an unknown field, and answer wrongly."""
    return hashlib.sha256(service.file.serialized_pb).hexdigest()[:12]


def abort(context: grpc.ServicerContext, error: PitviperError) -> None:
    codes = (code for kind, code in _STATUS_CODES.items() if isinstance(error, kind))
    context.set_trailing_metadata(((ERROR_KEY, type(error).__name__),))
    details = str(error)[:_LONGEST_DETAILS].encode(errors="backslashreplace").decode()
    context.abort(next(codes, grpc.StatusCode.UNAVAILABLE), details)


def error_of(failure: grpc.RpcError, peer: str) -> PitviperError:
    """The error that the peer raised, or else what became of the call."""
    code, details = failure.code(), failure.details() or ""
    metadata: Any = failure.trailing_metadata() or ()
    name = dict(metadata).get(ERROR_KEY)
    # A peer's own lost call says nothing against that peer.
    if name in (Unreachable.__name__, Late.__name__):
        return errors.Unavailable(details)
    if name:
        kind: type[PitviperError] = getattr(errors, name, PitviperError)
        return kind(f"{peer} refused the call: {details}" if kind is Denied else details)
    if code == grpc.StatusCode.RESOURCE_EXHAUSTED:
        if "larger than max" in details:
            return InvalidRequest(f"a message for {peer} is past the limit of {MAX_MESSAGE_BYTES >> 20} MiB")
        return Overloaded(f"{peer} is overloaded: try again")
    if code == grpc.StatusCode.UNAVAILABLE:
        return Unreachable(f"{peer} did not answer: {details}", was_sent="failed to connect" not in details)
    if code == grpc.StatusCode.DEADLINE_EXCEEDED:
        return Late(f"{peer} did not answer in time", was_sent=True)
    return errors.Unavailable(f"{peer} failed: {details}")
