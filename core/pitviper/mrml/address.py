"""Where an MRML server listens, and as whom to sign in. No message or representation shows the password."""

from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from pitviper.errors import InvalidRequest

MRML_PORT = 12789
_FORM = "write it as [mrml://][USER:PASSWORD@]HOST[:PORT], or with mrmls:// for TLS"


@dataclass(frozen=True)
class ServerAddress:
    host: str
    port: int = MRML_PORT
    tls: bool = False
    user: str = ""
    password: str = field(default="", repr=False)

    @classmethod
    def parse(cls, text: str) -> ServerAddress:
        try:
            parts = urlsplit(text if "://" in text else f"mrml://{text}")
            host, port = parts.hostname or "", parts.port
            host.encode("idna")
        except ValueError:
            raise InvalidRequest(f"an MRML server's host or port is malformed: {_FORM}") from None
        if parts.scheme not in ("mrml", "mrmls"):
            raise InvalidRequest(f"an MRML server's address cannot begin with {parts.scheme}://: {_FORM}")
        if not host or port == 0 or parts.path.strip("/") or parts.query or parts.fragment:
            raise InvalidRequest(
                f"an MRML server's address is malformed: {_FORM}, and percent-encode the password"
            )
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        return cls(host, port or MRML_PORT, parts.scheme == "mrmls", user, password)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
