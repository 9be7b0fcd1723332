"""Uvicorn's HTTP, for a port that strangers reach.

Left to itself, it waits for ever for a request's head, keeps a head of any size, and at a stop drops a
request that is on its way.
"""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# Browsers open connections that they never use, and those must not hold up a stop for long.
_LAST_CALL_SECONDS = 2
MAX_HEAD_BYTES = 64 << 10


def protocol_with(head_seconds: float) -> type[asyncio.Protocol]:
    class Protocol(HttpToolsProtocol):
        _timer: asyncio.TimerHandle | None = None
        _unparsed = 0

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._expect_request(head_seconds)

        def data_received(self, data: bytes | memoryview) -> None:
            self._unparsed += len(data)
            super().data_received(data)
            if self._unparsed > MAX_HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response(f"the request's head is past the limit of {MAX_HEAD_BYTES >> 10} KiB")

        def on_headers_complete(self) -> None:
            self._unparsed = 0
            super().on_headers_complete()

        def on_body(self, body: bytes) -> None:
            self._unparsed = 0
            super().on_body(body)

        def on_response_complete(self) -> None:
            self._expect_request(head_seconds)
            super().on_response_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            if self._timer:
                self._timer.cancel()
            super().connection_lost(exc)

        def shutdown(self) -> None:
            if self.cycle:
                super().shutdown()
            else:
                self.retire(_LAST_CALL_SECONDS)
                self._expect_request(_LAST_CALL_SECONDS)

        def _expect_request(self, seconds: float) -> None:
            last = self.cycle

            def close_if_none_came() -> None:
                if self.cycle is last:
                    self.transport.close()

            if self._timer:
                self._timer.cancel()
            self._timer = self.loop.call_later(seconds, close_if_none_came)

    return Protocol
