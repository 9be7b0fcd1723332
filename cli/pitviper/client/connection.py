"""Requests to one gateway. A refusal is raised as the same class of `pitviper.errors` as there."""

import os
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import httpx

from pitviper import documents, errors
from pitviper.errors import InvalidRequest, Late, PitviperError, Unreachable

# Under the server's 5 s, so that no request is sent on a connection just as the server closes it.
_LIMITS = httpx.Limits(keepalive_expiry=3)


class Connection:
    def __init__(
        self, url: str, token: str | None, authority: str | os.PathLike[str] | None, timeout: float
    ) -> None:
        self.url = _checked(url)
        if token and not re.fullmatch("[!-~]+", token.strip()):
            raise InvalidRequest("the token is not one that `pitviper users token add` gave")
        try:
            self._http = httpx.Client(
                base_url=self.url,
                headers={"Authorization": f"Bearer {token.strip()}"} if token else {},
                # Loading the authorities is slow, and no redirect is followed from HTTP to HTTPS.
                verify=_trusting(authority) if self.url.lower().startswith("https:") else False,
                timeout=timeout,
                limits=_LIMITS,
                # A proxy that is set for downloads must not see the token.
                trust_env=False,
            )
        except (httpx.InvalidURL, UnicodeError) as error:
            raise InvalidRequest(f"the server's URL is malformed: {error}") from None

    def json(self, method: str, path: str, **content: Any) -> Any:
        reply = self.request(method, path, **content)
        try:
            return reply.json()
        except ValueError:
            raise InvalidRequest(f"{self.url} is not a Pitviper gateway's HTTP address") from None

    def request(self, method: str, path: str, **content: Any) -> httpx.Response:
        with self.stream(method, path, **content) as reply:
            reply.read()
        return reply

    @contextmanager
    def stream(self, method: str, path: str, **content: Any) -> Iterator[httpx.Response]:
        if self._http.is_closed:
            raise Unreachable("the client has been closed")
        try:
            with self._http.stream(method, path, **content) as reply:
                if not reply.is_success:
                    reply.read()
                    raise self._error_in(reply)
                yield reply
        except UnicodeEncodeError as error:
            raise InvalidRequest(
                f"{error.object[:300]!r} cannot be sent, as it is not valid Unicode"
            ) from None
        except httpx.ReadTimeout as error:
            raise Late(f"{self.url} did not answer within {self._http.timeout.read:g} s") from error
        except httpx.RemoteProtocolError as error:
            raise Unreachable(
                f"{self.url} broke off, or is an MRML port and not a gateway's HTTP port ({error})"
            ) from error
        except httpx.HTTPError as error:
            raise Unreachable(
                f"no server answers at {self.url} ({error}): start one, or give its URL"
            ) from error

    def resolve(self, image: documents.Image) -> None:
        """The server's URLs begin at its root, wherever a proxy has put that."""
        image["url"] = self.url + image["url"].removeprefix(".")
        image["thumbnail"] = self.url + image["thumbnail"].removeprefix(".")

    def close(self) -> None:
        self._http.close()

    def _error_in(self, reply: httpx.Response) -> PitviperError:
        try:
            cause, kind = reply.json()["error"], getattr(errors, reply.json()["kind"], PitviperError)
        except ValueError, LookupError, TypeError:
            status = f"{reply.status_code} {reply.reason_phrase}"
            return Unreachable(f"{self.url} answered {status}, and not as a Pitviper gateway does")
        return (
            kind(cause)
            if isinstance(kind, type) and issubclass(kind, PitviperError)
            else PitviperError(cause)
        )


def _checked(url: str) -> str:
    """httpx would look up almost any text as a host's name. No message quotes it: it may hold a password."""
    url = url.strip()
    url = (url if "://" in url else f"http://{url}").rstrip("/")
    with suppress(ValueError):
        parts = urlsplit(url)
        has_host = re.fullmatch(r"[\w.:%-]+", parts.hostname or "") and parts.port != 0
        if parts.scheme in ("http", "https") and has_host and not re.search("[?#]", url):
            return url
    raise InvalidRequest(
        "the server's URL must be like http://HOST:PORT, https://HOST or https://HOST/FOLDER"
    )


def _trusting(authority: str | os.PathLike[str] | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise InvalidRequest(f"cannot read the certificate {authority}: {error.strerror}") from None
