"""What every request passes before its route, and what every reply carries. It is the only middleware.

A body is counted as it is read, so one that lies about its length is refused at the same limit.
"""

import asyncio
import time

from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pitviper.errors import Denied, InvalidRequest, Unavailable
from pitviper.gateway.admission.limits import Limits
from pitviper.gateway.admission.memory import Reserve, SharedMemory
from pitviper.gateway.http.replies import refusal
from pitviper.gateway.origins import Origins
from pitviper.telemetry.metrics import REFUSALS

MAX_BODY_BYTES = 4 << 20

_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; connect-src 'self' data: blob:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_ON_EVERY_REPLY = [
    (b"content-security-policy", _POLICY.encode()),
    # A file that only claims to be a picture must not run as a page.
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
]
_UNLESS_STATED = b"cache-control", b"private, no-cache"
_BODY = "pitviper.body"
# A body that keeps up this pace may take longer than the limit, as a large picture does from a phone.
_SLOWEST_BYTES_PER_SECOND = 64 << 10


def allow_body(request: Request, size: int, *, is_trusted: bool = False) -> None:
    """For a route that takes more than MAX_BODY_BYTES, and reads its body itself.

    One that is trusted comes from an admin and goes to disk, so it takes none of the requests' shared memory.
    """
    request.scope[_BODY].size, request.scope[_BODY].is_trusted = size, is_trusted


def reserve_of(request: Request) -> Reserve:
    """Its body has been counted already."""
    body: _Body = request.scope[_BODY]
    return body.reserve


class _Body:
    """FastAPI passes on no other kind of error than HTTPException from reading one."""

    def __init__(self, receive: Receive, stated: int, limits: Limits, reserve: Reserve) -> None:
        self._receive, self._stated, self._limits, self.reserve = receive, stated, limits, reserve
        self.size, self._read, self._is_whole = MAX_BODY_BYTES, 0, False
        self._seconds_left, self.is_trusted = limits.transfer_seconds, False

    async def receive(self) -> Message:
        if self._is_whole:
            return await self._receive()
        self._check(self._stated)
        started = time.monotonic()
        try:
            async with asyncio.timeout(min(self._limits.idle_seconds, self._seconds_left)):
                message = await self._receive()
            size = len(message.get("body", b""))
            self.reserve(0 if self.is_trusted else size)
        except TimeoutError:
            raise HTTPException(408, "the request's body came too slowly, or stopped coming") from None
        except Unavailable as error:
            raise HTTPException(503, str(error)) from None
        self._seconds_left += size / _SLOWEST_BYTES_PER_SECOND - (time.monotonic() - started)
        self._read += size
        self._is_whole = not message.get("more_body")
        self._check(self._read)
        return message

    def _check(self, size: int) -> None:
        if size > self.size:
            REFUSALS.labels("size").inc()
            raise HTTPException(413, f"the request is past the limit of {self.size >> 20:,} MiB")


def gate(app: ASGIApp, origins: Origins, limits: Limits) -> ASGIApp:
    memory = SharedMemory(limits.memory)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = message.get("headers", [])
                caching = [] if any(name == _UNLESS_STATED[0] for name, _ in own) else [_UNLESS_STATED]
                message["headers"] = [*own, *_ON_EVERY_REPLY, *caching]
            await send(message)

        headers = dict(scope["headers"])
        stated = int(headers.get(b"content-length", 0))
        host, origin = (headers.get(name, b"").decode("latin-1") for name in (b"host", b"origin"))
        # Without a body, only the end of the connection is waited for, and that may take any time.
        has_body = stated or b"transfer-encoding" in headers
        answer = _refusal_of(host, origin, origins) or app
        with memory.account() as reserve:
            body = scope[_BODY] = _Body(receive, stated, limits, reserve)
            await answer(scope, body.receive if has_body else receive, send_with_policy)

    return guarded


def _refusal_of(host: str, origin: str, origins: Origins) -> ASGIApp | None:
    # Otherwise any web page could read the pictures, by pointing its own name at this machine.
    if not origins.is_own_host(host):
        REFUSALS.labels("host").inc()
        cause = "the server does not go by this host name, which --public-url could give it"
        return refusal(InvalidRequest(cause), 400)
    # Otherwise any web page could act with its visitor's rights, which on loopback are an admin's.
    if origin and not origins.is_own_origin(origin, host):
        REFUSALS.labels("origin").inc()
        return refusal(Denied(f"a page at {origin[:100]!r} may not use this server"), 403)
    return None
