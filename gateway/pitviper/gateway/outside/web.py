"""Fetch pictures from under the URLs that the operator allows. Each redirect must stay under one too.

A URL is checked as the HTTP client itself parses it, so the two cannot disagree about its host.
"""

import asyncio
import re
import ssl
from collections.abc import Callable, Iterable
from urllib.parse import unquote_to_bytes

import httpx

from pitviper.errors import InvalidRequest, Unavailable

MAX_REDIRECTS = 5

# Web servers differ in what they take for a step up: after a backslash, before a `;`, or encoded twice.
_STEP_UP = re.compile(rb"(?:^|[/\\])\.\.[.\s]*(?:$|[/\\;?#\0])|%(?:25|2e|2f|5c)", re.IGNORECASE)
# A compressed body could unpack to any size.
_HEADERS = {"User-Agent": "Pitviper", "Accept": "image/*", "Accept-Encoding": "identity"}


class AllowedUrls:
    def __init__(self, prefixes: Iterable[str], spelling: str = "--allow-url") -> None:
        self._prefixes = []
        for prefix in prefixes:
            if not (parts := _parts(prefix)) or "?" in prefix or "#" in prefix or "*" in prefix:
                raise InvalidRequest(
                    f"{spelling} must be like https://HOST or https://HOST/FOLDER, with no user name, "
                    "query or wildcard"
                )
            self._prefixes.append(parts)
        self._tls = ssl.create_default_context()

    def covers(self, url: str) -> bool:
        parts = _parts(url)
        return any(parts[: len(prefix)] == prefix for prefix in self._prefixes)

    def fetch(self, url: str, seconds: float, count: Callable[[int], None]) -> bytes:
        """`count` is told the size of each piece, and may refuse it. Past `seconds`, TimeoutError."""
        try:
            # The client's own time limits are for each read, so a trickle would outlast them.
            return asyncio.run(asyncio.wait_for(self._follow(url, count), seconds))
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise Unavailable(f"cannot fetch {url[:300]!r}: {str(error) or type(error).__name__}") from None

    async def _follow(self, url: str, count: Callable[[int], None]) -> bytes:
        failure = f"cannot fetch {url[:300]!r}"
        # Without `trust_env`, no proxy variable or netrc file applies.
        client = httpx.AsyncClient(verify=self._tls, trust_env=False, timeout=None, headers=_HEADERS)
        async with client:
            for _ in range(1 + MAX_REDIRECTS):
                if not self.covers(url):
                    raise InvalidRequest(f"{failure}: it redirects to a URL that is not allowed")
                async with client.stream("GET", url) as response:
                    if response.next_request:
                        url = str(response.next_request.url)
                        continue
                    if response.status_code != httpx.codes.OK:
                        raise InvalidRequest(f"{failure}: its server answered {response.status_code}")
                    body = bytearray()
                    async for piece in response.aiter_raw():
                        count(len(piece))
                        body += piece
                    return bytes(body)
        raise InvalidRequest(f"{failure}: it is past the limit of {MAX_REDIRECTS} redirects")


def _parts(text: str) -> tuple[object, ...]:
    """The scheme, host, port and each part of the path. Empty for a URL that is never to be fetched."""
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL, UnicodeError:
        return ()
    path = [unquote_to_bytes(part) for part in url.raw_path.partition(b"?")[0].rstrip(b"/").split(b"/")]
    if (
        url.scheme not in ("http", "https")
        or not url.raw_host
        or url.userinfo
        or any(map(_STEP_UP.search, path))
    ):
        return ()
    return (url.scheme, url.raw_host, url.port, *path)
