"""Uploads, their removal, and edits of annotations, for those who may make them.

A call that returns has committed, and has waited for searches to see that. One that is refused has changed
nothing. A file that a crash leaves behind is in no catalog, and is collected.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, NamedTuple

from pitviper.cores import CORES
from pitviper.documents import Run
from pitviper.errors import (
    Conflict,
    Denied,
    InvalidRequest,
    Outdated,
    PitviperError,
    StoreError,
    Unavailable,
    UnreadablePicture,
)
from pitviper.gateway.accounts.viewer import Viewer
from pitviper.gateway.admission.turns import Turns
from pitviper.gateway.curating.commits import Commits, Committed
from pitviper.gateway.curating.duplicates import DuplicateJobs
from pitviper.gateway.curating.names import check_collection_name, cleaned, other_path, upload_path
from pitviper.gateway.curating.tidying import Tidier
from pitviper.gateway.pictures.isolating import Isolate
from pitviper.gateway.queries import Indexed
from pitviper.gateway.service import SearchService
from pitviper.index.catalog import UPLOAD
from pitviper.index.manifest import read_manifest
from pitviper.index.store import Store
from pitviper.indexing.amendments import Add, Edit, Remove, features_for_uploads
from pitviper.indexing.extraction import Extracted, InStore, Task, Unextracted, extract_files
from pitviper.indexing.notes import read_note
from pitviper.telemetry.logs import fields

MAX_UPLOAD_BYTES = 1 << 30
SECONDS_TO_BE_SEARCHED = 15.0
_AT_ONCE = 64
_CHUNK_BYTES = 1 << 20
_FIRST_GLANCE_SECONDS, _GLANCE_SECONDS = 0.003, 0.05
_log = logging.getLogger(__name__)


class Uploaded(NamedTuple):
    image: Indexed
    committed: Committed


class Curator:
    def __init__(self, service: SearchService, store: Callable[[], Store], isolate: Isolate) -> None:
        """The service sees everything."""
        self._service, self._open_store, self._isolate = service, store, isolate
        self._commits, self._tidier = Commits(store, self._announce), Tidier(store)
        self.duplicates = DuplicateJobs(self.store)
        # Many, because those that wait together share a commit.
        self.turns = Turns(_AT_ONCE, patience=120)
        # The other decoders stay free for searches by picture.
        self._decoding = threading.Semaphore(max(1, CORES // 2))
        self._is_their_store = False

    def close(self) -> None:
        self._tidier.close()
        self.duplicates.close()

    def store(self) -> Store:
        """Refused if it is not the one that is searched: what went there would never be found."""
        store = self._open_store()
        if not self._is_their_store:
            searched = [c.name for c in self._service.collections() if not self._service.engine_of(c.name)]
            if searched and not any(map(store.holds, searched)):
                raise StoreError(
                    f"this gateway's store, {store.address}, is not the cluster's: give it the same --store"
                )
            self._is_their_store = bool(searched)
        return store

    def check_upload(self, viewer: Viewer, collection: str, name: str) -> bytes:
        """All that can be refused before the file has come. Returns the image's path."""
        _require(viewer.is_admin, "only an admin may upload pictures")
        check_collection_name(collection)
        self._service.require_own(collection, "changed")
        return upload_path(name)

    def scratch_file(self) -> IO[bytes]:
        with self._writing():
            return self.store().scratch_file()

    def upload(
        self, viewer: Viewer, collection: str, name: str, content: IO[bytes], *, rename: bool
    ) -> Uploaded:
        """With `rename`, a picture whose name another has gets a name of its own."""
        path = self.check_upload(viewer, collection, name)
        with self._writing():
            self.store().check_room_for(collection)
            while True:
                with suppress(Outdated):
                    uploaded = self._upload(collection, path, content, rename)
                    return uploaded._replace(committed=_logged("uploaded", viewer, *uploaded))

    def remove(self, viewer: Viewer, image: Indexed) -> Committed:
        _require(viewer.is_admin, "only an admin may remove uploads")
        self._service.collection(image.collection)
        self._service.require_own(image.collection, "changed")
        with self._writing():
            return _logged(
                "removed", viewer, image, self._commits.commit(image.collection, Remove(image.path))
            )

    def edit(self, viewer: Viewer, image: Indexed, asked: Mapping[str, list[str] | None] | None) -> Committed:
        """None takes back the edit of a field, or in place of them all, every edit."""
        self._service.seen_by(viewer).collection(image.collection)
        _require(
            viewer.may_edit(image.collection), "only an admin, or an editor with a grant, may edit these"
        )
        self._service.require_own(image.collection, "changed")
        edit = Edit(image.path, None if asked is None else cleaned(asked))
        with self._writing():
            return _logged("edited", viewer, image, self._commits.commit(image.collection, edit))

    def notes(self, viewer: Viewer) -> list[Run]:
        _require(viewer.is_admin, "only an admin may see how indexing goes")
        store = self.store()
        return list(filter(None, (read_note(store, name) for name in store.noted())))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self.store()
        try:
            yield
        except (StoreError, OSError) as error:
            raise StoreError(f"this gateway could not change the store: {error}") from error

    def _upload(self, collection: str, path: bytes, content: IO[bytes], rename: bool) -> Uploaded:
        store = self.store()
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
        except (InvalidRequest, Outdated):
            # After any other error, the commit may have been made.
            is_unused = True
            raise
        finally:
            if is_unused:
                with suppress(PitviperError):
                    store.delete(collection, file.name)

    def _extract(self, path: bytes, upload: InStore, generation: int) -> Extracted:
        store, collection = self.store(), upload.collection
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

    def _announce(self, collection: str, generation: int) -> bool:
        self._tidier.note_commit(collection)
        started = time.monotonic()
        while (waited := time.monotonic() - started) < SECONDS_TO_BE_SEARCHED:
            with suppress(PitviperError):
                if self._service.is_searching(collection, generation):
                    return True
            time.sleep(min(_FIRST_GLANCE_SECONDS + waited / 8, _GLANCE_SECONDS))
        return False


def _require(is_allowed: bool, otherwise: str) -> None:
    if not is_allowed:
        raise Denied(otherwise)


def _logged(deed: str, viewer: Viewer, image: Indexed, committed: Committed) -> Committed:
    if committed.is_change:
        path = image.path.decode(errors="replace")
        _log.info(deed, extra=fields(user=viewer.name, collection=image.collection, path=path))
    return committed
