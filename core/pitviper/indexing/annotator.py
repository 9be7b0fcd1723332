"""Decide an image's annotations.

Most come from the folder, and are read again when it changes. Those from a table or an editor exist only
in the collection, so they go wherever the picture's content goes, and wait for it while it is away. New
content takes them over only where it is an edit: at the same path, with the old content nowhere else.
"""

import numpy as np
from numpy.typing import NDArray

from pitviper.annotations.fields import Fields, Source, combined, updated
from pitviper.index.catalog import SourceFile
from pitviper.index.snapshot import ABSENT, Snapshot
from pitviper.indexing.changes import Changes, Job
from pitviper.indexing.surroundings import UNREAD
from pitviper.indexing.table_file import Application
from pitviper.indexing.unclaimed import Given, Unclaimed, given_in


class Annotator:
    def __init__(self, base: Snapshot | None, changes: Changes, table: Application) -> None:
        self._base, self._changes, self._table = base, changes, table
        self.unclaimed = Unclaimed(base)
        self._departing: set[bytes] = set()
        self.is_any_displaced = False
        """Whether an image with given fields is about to be overwritten, perhaps before it has moved."""
        if base:
            gone, displaced = (base.live_places(np.flatnonzero(m)) for m in (changes.gone, changes.displaced))
            self._departing = set(filter(None, map(self.unclaimed.keep, gone)))
            self.is_any_displaced = bool(list(filter(None, map(self.unclaimed.keep, displaced))))
            # Should the run be cut short, one with no fields must not take those of its new path.
            for number in np.flatnonzero(changes.displaced & changes.moved & self.is_any_displaced).tolist():
                self.unclaimed.keep(base.place(number), even_if_none=True)

    def outdated(self) -> NDArray[np.bool_]:
        """For each indexed image, whether its table fields may be about to change."""
        outdated = np.zeros_like(self._changes.unchanged)
        if base := self._base:
            outdated[self._table.outdated] = True
            # A move by copying, then deleting, can fall across two runs.
            outdated[base.numbers_with_content(list(self._departing))] = True
        return outdated

    def annotate(
        self, job: Job, content_hash: bytes, embedded: Fields | None
    ) -> tuple[SourceFile, dict[Source, Fields]]:
        """With no `embedded`, the content is that of the job's twin."""
        own, source = self._stored(job.own), job.source
        twin = own if job.twin == job.own else self._stored(job.twin)
        given = self._inherited(job, content_hash)
        annotations: dict[Source, Fields] = {
            "embedded": twin.get("embedded", {}) if embedded is None else embedded,
            "table": updated(given.get("table", {}), self._table.fields_of(source.path)),
            "edited": given.get("edited", {}),
        }
        if job.own != ABSENT and self._changes.unchanged[job.own]:
            return source, annotations | {"sidecar": own.get("sidecar", {}), "pages": own.get("pages", {})}
        sidecars = self._changes.surroundings.sidecar_fields(job.sidecars)
        if None in sidecars:
            source = source._replace(surroundings=UNREAD)
            sidecars.append((own or twin).get("sidecar"))
        annotations["sidecar"] = combined(filter(None, sidecars))
        annotations["pages"] = self._changes.surroundings.page_fields(source.path)
        return source, annotations

    def _inherited(self, job: Job, content_hash: bytes) -> Given:
        if self._base and job.twin != ABSENT:
            if job.twin != job.own:
                self.unclaimed.claim(
                    content_hash, self._base.path(self._base.place(job.twin)), or_another=False
                )
            left = (
                self.unclaimed.claim(content_hash, job.source.path)
                if content_hash in self._departing
                else None
            )
            given = given_in(self._stored(job.twin))
            return given | {source: fields | given.get(source, {}) for source, fields in (left or {}).items()}
        if (returned := self.unclaimed.claim(content_hash, job.source.path)) is not None:
            return returned
        is_edit = job.own != ABSENT and not self._changes.moved[job.own]
        return given_in(self._stored(job.own)) if is_edit else {}

    def _stored(self, number: int) -> dict[Source, Fields]:
        return self._base.annotations(self._base.place(number)) if self._base and number != ABSENT else {}
