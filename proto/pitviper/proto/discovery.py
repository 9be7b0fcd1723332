"""From names, as an operator lists them, to the addresses that they stand for now."""

import logging
import socket
from collections.abc import Sequence
from urllib.parse import urlsplit

from pitviper.errors import InvalidRequest
from pitviper.proto.security import joined

_log = logging.getLogger(__name__)


class Discovery:
    """A name may stand for many addresses, as a headless service's does. gRPC would look it up only once."""

    def __init__(self, targets: Sequence[str], default_port: int) -> None:
        self._known: dict[tuple[str, int], list[str] | None] = {
            _parse(t, default_port): None for t in targets
        }

    def addresses(self) -> dict[str, str]:
        """Each with the host name that it came from. While a name server fails, its last answer stands."""
        for (host, port), known in self._known.items():
            try:
                found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
                self._known[host, port] = sorted(
                    {joined(str(address[0]), int(address[1])) for *_, address in found}
                )
            except (OSError, UnicodeError) as error:
                is_gone = getattr(error, "errno", None) in (socket.EAI_NONAME, socket.EAI_NODATA)
                if known is None or (known and is_gone):
                    _log.warning("%s has no address yet: %s", host, error)
                    self._known[host, port] = []
        return {address: host for (host, _), known in self._known.items() for address in known or ()}


def _parse(target: str, default_port: int) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{target}")
        if parts.hostname and parts.netloc == target and not parts.username:
            return parts.hostname, parts.port or default_port
    except ValueError:
        pass
    raise InvalidRequest(f"{target!r} is not an address such as HOST or HOST:PORT")
