"""A prefix of an S3 bucket as a medium for a store. Every call has a deadline.

A PUT whose reply was lost is sent again, and then meets its own object. So each object that is
raced for carries its writer's token, which alone says who won. A failed write leaves at most the
parts of an unfinished upload.
"""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain

from obstore.exceptions import AlreadyExistsError
from obstore.store import S3Store

from pitviper.errors import CommitConflict, StoreError, Unavailable
from pitviper.index.medium import Chunks
from pitviper.index.s3_client import connect, reaching, require_credentials

PART_BYTES = 8 << 20
_PARTS_AT_ONCE = 4
_SMALL_BYTES = 256 << 10
_WRITER = "pitviper-writer"
_CREATE_ATTEMPTS = 5


class Bucket:
    def __init__(self, url: str) -> None:
        require_credentials(url, os.environ)
        self._url, self._is_probed = url, False
        self._client = connect(url, for_uploads=False)

    def locate(self, key: str) -> str:
        return f"{self._url}/{key}"

    def folders(self) -> list[str]:
        with reaching(self._url):
            return list(self._client.list_with_delimiter()["common_prefixes"])

    def names(self, key: str) -> list[str]:
        with reaching(self._url):
            listed = self._client.list_with_delimiter(key)
        paths = chain(listed["common_prefixes"], (file["path"] for file in listed["objects"]))
        # Consoles make a folder by writing an object with the folder's own name.
        return [path.rpartition("/")[2] for path in paths if path != key]

    def times(self, key: str) -> dict[str, float]:
        with reaching(self._url):
            files = self._client.list_with_delimiter(key)["objects"]
        return {file["path"].rpartition("/")[2]: file["last_modified"].timestamp() for file in files}

    def size(self, key: str) -> int | None:
        with reaching(self._url), suppress(FileNotFoundError):
            return self._client.head(key)["size"]
        return None

    def read(self, key: str) -> bytes:
        with reaching(self._url), suppress(FileNotFoundError):
            return bytes(self._client.get(key).bytes())
        return b""

    def read_range(self, key: str, start: int, size: int) -> bytes:
        with reaching(self._url, self.locate(key)):
            return bytes(self._client.get_range(key, start=start, length=size)) if size else b""

    def stream(self, key: str) -> Iterator[bytes]:
        with reaching(self._url, self.locate(key)):
            yield from self._client.get(key).stream(1 << 20)

    def create(self, key: str, chunks: Chunks) -> None:
        self._require_conditional_writes()
        content, token = b"".join(chunks), secrets.token_hex(16)
        for attempt in range(_CREATE_ATTEMPTS):
            if self._put_if_absent(key, content, token) or (winner := self._writer_of(key)) == token:
                return
            if winner:
                raise CommitConflict(f"another writer came before {self.locate(key)}")
            # S3 also refuses while another PUT of the key is under way, which may be ours, or may fail.
            time.sleep(0.05 * 2**attempt)
        raise Unavailable(f"S3 refuses to create {self.locate(key)}, and does not say who has")

    def write(self, key: str, chunks: Chunks) -> None:
        self._require_conditional_writes()
        parts = _parts(chunks)
        first = next(parts)
        with reaching(self._url):
            if len(first) < PART_BYTES:
                self._client_for(first).put(key, first, use_multipart=False)
            else:
                whole = chain([first], parts)
                self._uploader.put(key, whole, chunk_size=PART_BYTES, max_concurrency=_PARTS_AT_ONCE)

    def replace(self, key: str, content: bytes) -> None:
        self.write(key, [content])

    def empty(self, key: str) -> None:
        # Its writer may yet ask who won.
        winner = self._writer_of(key) or "unknown"
        with reaching(self._url):
            self._client.put(key, b"", attributes={_WRITER: winner})

    def delete(self, key: str) -> None:
        with reaching(self._url), suppress(FileNotFoundError):
            self._client.delete(key)

    @cached_property
    def _uploader(self) -> S3Store:
        return connect(self._url, for_uploads=True)

    def _client_for(self, content: bytes) -> S3Store:
        return self._client if len(content) <= _SMALL_BYTES else self._uploader

    def _put_if_absent(self, key: str, content: bytes, token: str) -> bool:
        def put() -> bool:
            with reaching(self._url), suppress(AlreadyExistsError):
                self._client_for(content).put(key, content, mode="create", attributes={_WRITER: token})
                return True
            return False

        # The library does not repeat a conditional PUT that timed out. The token makes that safe.
        with suppress(Unavailable):
            return put()
        return put()

    def _writer_of(self, key: str) -> str | None:
        with reaching(self._url), suppress(FileNotFoundError):
            return self._client.get(key, options={"head": True}).attributes.get(_WRITER)
        return None

    def _require_conditional_writes(self) -> None:
        if self._is_probed:
            return
        # A key of its own, as some servers make those who share one wait for seconds.
        key = f".probe-{secrets.token_hex(10)}"
        is_overwritten = [self._put_if_absent(key, b"", "probe") for _ in range(2)][-1]
        self.delete(key)
        if is_overwritten:
            raise StoreError(
                f"the server of {self._url} ignores If-None-Match, so writers would overwrite each other's "
                "commits: upgrade it to a release with conditional writes"
            )
        self._is_probed = True


def _parts(chunks: Chunks) -> Iterator[bytes]:
    """All are of PART_BYTES but the last, which may be empty."""
    part = bytearray()
    for chunk in chunks:
        rest = memoryview(chunk)
        while len(rest) >= (room := PART_BYTES - len(part)):
            yield b"".join([part, rest[:room]])
            part, rest = bytearray(), rest[room:]
        part += rest
    yield bytes(part)
