"""The addresses by which clients know this gateway."""

import re
from collections.abc import Sequence

from pitviper.errors import InvalidRequest

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
# Replies hold it as it is, so it has nothing that XML would need to escape.
_URL = re.compile(r"(https?://([\w.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?)((?:/[\w.~%-]+)*)/*", re.ASCII | re.I)


class Origins:
    def __init__(self, urls: Sequence[str] = ("http://127.0.0.1:8080",)) -> None:
        parsed = list(map(_parsed, urls))
        self.url = parsed[0][1].lower() + parsed[0][3]
        """How the URLs in replies begin."""
        self._hosts = {url[2].lower() for url in parsed}.union(_LOOPBACK)
        self._origins = {re.sub(r":(80|443)$", "", url[1].lower()) for url in parsed}
        self.is_local = self._hosts == set(_LOOPBACK)
        hosts = "|".join(map(re.escape, self._hosts))
        folders = "|".join(sorted((re.escape(url[3]) for url in parsed), key=len, reverse=True))
        # Any scheme and port, so that a client's saved marks outlive a move to another port or to TLS.
        self._own = re.compile(rf"(?i:https?://(?:{hosts}))(?::\d+)?(?:{folders}|)(?=/)")

    def path_in(self, url: str) -> str | None:
        """None for another server's URL."""
        return url[origin.end() :] if (origin := self._own.match(url)) else None

    def is_own_host(self, header: str) -> bool:
        return re.sub(r":\d*$", "", header).lower() in self._hosts

    def is_own_origin(self, header: str, host: str) -> bool:
        """Another port is another program's page. A proxy may have changed the host that was asked for."""
        return header.partition("://")[2] == host.lower() or header in self._origins


def _parsed(url: str) -> re.Match[str]:
    if not (match := _URL.fullmatch(url.strip())):
        raise InvalidRequest(
            "--public-url must be like https://HOST, http://HOST:PORT or https://HOST/FOLDER, in ASCII and "
            "with no user name or query"
        )
    return match
