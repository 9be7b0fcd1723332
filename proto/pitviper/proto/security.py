"""Who may reach a port, and how its traffic is protected. Off loopback, nothing is open by default."""

import ipaddress
import socket
import ssl
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pitviper.errors import InvalidRequest

MIN_TOKEN_LENGTH = 16


@dataclass(frozen=True)
class Security:
    token: str = field(default="", repr=False)
    """The secret that the roles of one cluster share."""
    certificate: Path | None = None
    key: Path | None = None
    """With both, this role's ports take only TLS."""
    authority: Path | None = None
    """With it, calls to other roles use TLS, and trust these certificates alone."""

    def __post_init__(self) -> None:
        if self.token and not (
            len(self.token) >= MIN_TOKEN_LENGTH and self.token.isascii() and self.token.isprintable()
        ):
            raise InvalidRequest(
                f"--cluster-token needs at least {MIN_TOKEN_LENGTH} printable ASCII characters"
            )
        if bool(self.certificate) != bool(self.key):
            raise InvalidRequest("--tls-cert and --tls-key go together")
        self.server_context()
        if self.authority:
            try:
                ssl.create_default_context(cadata=(self.trusted or b"?").decode("ascii", "ignore"))
            except OSError as error:
                raise InvalidRequest(
                    f"cannot use --tls-ca {self.authority}: {error.strerror or error}"
                ) from error

    @cached_property
    def trusted(self) -> bytes | None:
        """Read once, so that a file which is being replaced keeps no peer from joining."""
        return self.authority.read_bytes() if self.authority else None

    def server_context(self) -> ssl.SSLContext | None:
        if not self.certificate:
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            # A key with a pass phrase fails, where it would otherwise wait for a terminal.
            context.load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            raise InvalidRequest(
                f"cannot use {self.certificate} with the key {self.key}: {error.strerror}"
            ) from error
        return context


def is_loopback(host: str) -> bool:
    """Whether every address of this host is."""
    try:
        addresses = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise InvalidRequest(f"--host {host!r} is not an address of this machine") from error
    return all(ipaddress.ip_address(address[0]).is_loopback for *_, address in addresses)


def joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
