"""The S3 client's settings, and its failures as one line each. The `AWS_*` variables give the rest."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from pitviper.errors import InvalidRequest, StoreError, Unavailable
from pitviper.index.address import S3_SCHEME

if TYPE_CHECKING:
    from obstore.store import ClientConfig, RetryConfig

SILENCE_SECONDS = 4.0
_CONNECT_SECONDS = 2
_PART_SECONDS = 120
_DOWNLOAD_SECONDS = 3600
_CREDENTIALS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_METADATA_ENDPOINT",
    "AWS_SKIP_SIGNATURE",
)


def require_credentials(url: str, environment: Mapping[str, str]) -> None:
    """With none, the client would ask a cloud's metadata address, and time out anywhere else."""
    if not any(map(environment.get, _CREDENTIALS)):
        raise InvalidRequest(
            f"there are no credentials for {url}: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
            "or AWS_METADATA_ENDPOINT for an instance's role"
        )


def connect(url: str, *, for_uploads: bool) -> S3Store:
    """A server is silent for all of an upload, so those need a longer deadline."""
    bucket, _, prefix = url.removeprefix(S3_SCHEME).partition("/")
    if not re.match(r"https?://[^\s/]+\S*$", _endpoint() or "https://aws"):
        raise InvalidRequest(f"AWS_ENDPOINT_URL must be an http:// or https:// URL, not {_endpoint()!r}")
    options: ClientConfig = {
        # Only an endpoint that the operator has written with http:// is reached without TLS.
        "allow_http": True,
        "connect_timeout": timedelta(seconds=_CONNECT_SECONDS),
        "read_timeout": timedelta(seconds=_PART_SECONDS if for_uploads else SILENCE_SECONDS),
        "timeout": timedelta(seconds=_PART_SECONDS if for_uploads else _DOWNLOAD_SECONDS),
    }
    retries: RetryConfig = {
        "max_retries": 7 if for_uploads else 4,
        "retry_timeout": timedelta(seconds=1.25 * (_PART_SECONDS if for_uploads else SILENCE_SECONDS)),
        "backoff": {"init_backoff": timedelta(seconds=0.05), "max_backoff": timedelta(seconds=2), "base": 3},
    }
    try:
        return S3Store(bucket, prefix=prefix or None, client_options=options, retry_config=retries)
    except (BaseError, ValueError) as error:
        raise InvalidRequest(f"cannot open {url}: {str(error).splitlines()[0]}") from error


@contextmanager
def reaching(url: str, file: str | None = None) -> Iterator[None]:
    """Only a `file` that S3 says it lacks is a fault of the store. A refusal ends when a key is renewed."""
    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        if file and isinstance(error, FileNotFoundError):
            raise StoreError(f"cannot read {file}: there is no such object") from error
        raise Unavailable(f"cannot use {url} at {_endpoint() or 'AWS'}: {_cause(error)}") from error


def _endpoint() -> str | None:
    names = "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"
    return next(filter(None, map(os.environ.get, names)), None)


def _cause(error: Exception) -> str:
    """The library's message runs to dozens of lines, and has the cause only as text."""
    text = str(error)
    if reply := re.search(r"<Code>(.*?)</Code>.*?<Message>(.*?)</Message>", text, re.DOTALL):
        return f"{reply[2].rstrip('.')} ({reply[1]})"
    if isinstance(error, PermissionDeniedError | UnauthenticatedError):
        return "access is denied"
    if "TimedOut" in text or "kind: Timeout" in text:
        return "it does not answer in time"
    if system := re.search(r'(?:message|error): "(.*?)"', text):
        return system[1]
    return text.splitlines()[0].rpartition(" - ")[2]
