"""From an uploaded file to its commit: it is stored, decoded from the store, and then added.

A file that is refused or changes nothing is deleted at once. One that a crash leaves behind is in no catalog,
and is collected.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, NamedTuple

from pitviper.cores import CORES
from pitviper.errors import (
    Conflict,
    InvalidRequest,
    Outdated,
    PitviperError,
    Unavailable,
    UnreadablePicture,
)
from pitviper.gateway.curating.commits import Commits, Committed
from pitviper.gateway.curating.names import other_path
from pitviper.gateway.pictures.isolating import Isolate
from pitviper.gateway.queries import Indexed
from pitviper.index.catalog import UPLOAD
from pitviper.index.manifest import read_manifest
from pitviper.index.store import Store
from pitviper.indexing.amendments import Add, features_for_uploads
from pitviper.indexing.extraction import Extracted, InStore, Task, Unextracted, extract_files

_CHUNK_BYTES = 1 << 20


class Uploaded(NamedTuple):
    image: Indexed
    committed: Committed


class Uploads:
    def __init__(self, store: Callable[[], Store], commits: Commits, isolate: Isolate) -> None:
        self._store, self._commits, self._isolate = store, commits, isolate
        # The other decoders stay free for searches by picture.
        self._decoding = threading.Semaphore(max(1, CORES // 2))

    def add(self, collection: str, path: bytes, content: IO[bytes], rename: bool) -> Uploaded:
        """It starts again if the collection changes so that the file or its rows must be made anew."""
        while True:
            with suppress(Outdated):
                return self._attempt(collection, path, content, rename)

    def _attempt(self, collection: str, path: bytes, content: IO[bytes], rename: bool) -> Uploaded:
        store = self._store()
        generation = store.latest_generation(collection)
        content.seek(0)
        file = store.write(collection, UPLOAD, iter(partial(content.read, _CHUNK_BYTES), b""))
        is_unused = False
        try:
            found = self._extract(path, InStore(store.address.anchored, collection, file), generation)
            add = Add(path, found, file, generation)
            try:
                committed = self._commits.commit(collection, add)
            except Conflict:
                if not rename:
                    raise
                add = add._replace(path=other_path(path, found.content_hash))
                committed = self._commits.commit(collection, add)
            is_unused = not committed.is_change
            return Uploaded(Indexed(collection, add.path), committed)
        except InvalidRequest, Outdated:
            # After any other error, the commit may have been made.
            is_unused = True
            raise
        finally:
            if is_unused:
                with suppress(PitviperError):
                    store.delete(collection, file.name)

    def _extract(self, path: bytes, upload: InStore, generation: int) -> Extracted:
        store, collection = self._store(), upload.collection
        manifest = read_manifest(store, collection) if store.holds(collection) else None
        features, task = features_for_uploads(manifest).names, Task(path, upload.file.size, upload=upload)
        try:
            with self._decoding:
                (outcome,) = self._isolate(features, partial(extract_files, b"", [task], features))
        except UnreadablePicture as error:
            outcome = Unextracted(str(error))
        if isinstance(outcome, Extracted):
            return outcome
        if outcome.is_lasting:
            raise UnreadablePicture(f"cannot read {path.decode()!r}: {outcome.reason}")
        if store.latest_generation(collection) != generation and not store.has(collection, upload.file):
            raise Outdated("the upload's file was collected")
        raise Unavailable(f"the upload cannot be read back from the store: {outcome.reason}")
