"""Uploads, their removal, and edits of annotations, for those who may make them.

A call that returns has committed, and has waited for searches to see that. One that is refused has changed
nothing.
"""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO

from pitviper.documents import Run
from pitviper.errors import Denied, PitviperError, StoreError
from pitviper.gateway.accounts.viewer import Viewer
from pitviper.gateway.admission.turns import Turns
from pitviper.gateway.curating.commits import Commits, Committed
from pitviper.gateway.curating.duplicates import DuplicateJobs
from pitviper.gateway.curating.names import check_collection_name, cleaned, upload_path
from pitviper.gateway.curating.tidying import Tidier
from pitviper.gateway.curating.uploads import Uploaded, Uploads
from pitviper.gateway.pictures.isolating import Isolate
from pitviper.gateway.queries import Indexed
from pitviper.gateway.service import SearchService
from pitviper.index.store import Store
from pitviper.indexing.amendments import Edit, Remove
from pitviper.indexing.notes import read_note
from pitviper.telemetry.logs import fields

MAX_UPLOAD_BYTES = 1 << 30
SECONDS_TO_BE_SEARCHED = 15.0
_AT_ONCE = 64
_FIRST_POLL_SECONDS, _POLL_SECONDS = 0.003, 0.05
_log = logging.getLogger(__name__)


class Curator:
    def __init__(self, service: SearchService, store: Callable[[], Store], isolate: Isolate) -> None:
        """The service sees everything."""
        self._service, self._open_store = service, store
        self._commits, self._tidier = Commits(store, self._announce), Tidier(store)
        self._uploads = Uploads(self.store, self._commits, isolate)
        self.duplicates = DuplicateJobs(self.store)
        # Many, because those that wait together share a commit.
        self.turns = Turns(_AT_ONCE, patience=120)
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
        viewer.require_admin("upload pictures")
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
            uploaded = self._uploads.add(collection, path, content, rename)
        _logged("uploaded", viewer, *uploaded)
        return uploaded

    def remove(self, viewer: Viewer, image: Indexed) -> Committed:
        viewer.require_admin("remove uploads")
        self._service.collection(image.collection)
        self._service.require_own(image.collection, "changed")
        with self._writing():
            return _logged(
                "removed", viewer, image, self._commits.commit(image.collection, Remove(image.path))
            )

    def edit(self, viewer: Viewer, image: Indexed, asked: Mapping[str, list[str] | None] | None) -> Committed:
        """None takes back the edit of a field, or in place of them all, every edit."""
        self._service.seen_by(viewer).collection(image.collection)
        if not viewer.may_edit(image.collection):
            raise Denied("only an admin, or an editor with a grant, may edit these")
        self._service.require_own(image.collection, "changed")
        edit = Edit(image.path, None if asked is None else cleaned(asked))
        with self._writing():
            return _logged("edited", viewer, image, self._commits.commit(image.collection, edit))

    def notes(self, viewer: Viewer) -> list[Run]:
        viewer.require_admin("see how indexing goes")
        store = self.store()
        return list(filter(None, (read_note(store, name) for name in store.noted())))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self.store()
        try:
            yield
        except (StoreError, OSError) as error:
            raise StoreError(f"this gateway could not change the store: {error}") from error

    def _announce(self, collection: str, generation: int) -> bool:
        self._tidier.note_commit(collection)
        started = time.monotonic()
        while (waited := time.monotonic() - started) < SECONDS_TO_BE_SEARCHED:
            with suppress(PitviperError):
                if self._service.is_searching(collection, generation):
                    return True
            time.sleep(min(_FIRST_POLL_SECONDS + waited / 8, _POLL_SECONDS))
        return False


def _logged(deed: str, viewer: Viewer, image: Indexed, committed: Committed) -> Committed:
    if committed.is_change:
        path = image.path.decode(errors="replace")
        _log.info(deed, extra=fields(user=viewer.name, collection=image.collection, path=path))
    return committed
