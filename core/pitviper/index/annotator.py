"""Decide an image's annotations.

Most come from the folder, and are read again when it changes. Those from a table exist only in the
collection, so they go wherever the picture's content goes, and wait for it while it is away.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitviper.annotations.fields import Fields, Source
from pitviper.index.catalog import SourceFile
from pitviper.index.changes import Changes, Job
from pitviper.index.snapshot import ABSENT, Snapshot
from pitviper.index.surroundings import UNREAD

UNCLAIMED = "unclaimed"


class Annotator:
    def __init__(self, base: Snapshot | None, changes: Changes, table: Mapping[bytes, Fields]) -> None:
        """In `table`, a field with no values is to be cleared."""
        self._base, self._changes, self._table = base, changes, table
        self.unclaimed: dict[str, Any] = base.document(UNCLAIMED) if base else {}
        """The table fields of pictures that have left, by content hash."""
        self._departing: list[bytes] = []
        for number in np.flatnonzero(changes.gone).tolist():
            if base and (fields := self._stored(number).get("table")):
                segment, row = base.place(number)
                self._departing.append(base.catalogs[segment].content_hash(row))
                self.unclaimed[self._departing[-1].hex()] = fields

    def outdated(self) -> NDArray[np.bool_]:
        """For each indexed image, whether its table fields are to change."""
        outdated = np.zeros_like(self._changes.unchanged)
        if base := self._base:
            for path, number in zip(self._table, base.numbers(list(self._table)).tolist(), strict=True):
                if number != ABSENT:
                    stored = self._stored(number).get("table", {})
                    outdated[number] = self._updated(path, stored) != stored
            # A move by copying, then deleting, can fall across two runs.
            for number in base.numbers_with_content(self._departing).tolist():
                outdated[number] |= "table" not in self._stored(number)
        return outdated

    def annotate(
        self, job: Job, content_hash: bytes, embedded: Fields | None
    ) -> tuple[SourceFile, dict[Source, Fields]]:
        """With no `embedded`, the content is that of the job's twin."""
        own, twin, source = self._stored(job.own), self._stored(job.twin), job.source
        annotations: dict[Source, Fields] = {
            "embedded": twin.get("embedded", {}) if embedded is None else embedded
        }
        if job.own != ABSENT and self._changes.unchanged[job.own]:
            annotations |= {"sidecar": own.get("sidecar", {}), "pages": own.get("pages", {})}
        else:
            sidecar = self._changes.surroundings.sidecar_fields(job.sidecars)
            if sidecar is None:
                source, sidecar = source._replace(surroundings=UNREAD), (own or twin).get("sidecar", {})
            annotations |= {"sidecar": sidecar, "pages": self._changes.surroundings.page_fields(source.path)}
        has_swapped = job.twin not in (ABSENT, job.own) and job.own != ABSENT and self._changes.moved[job.own]
        stored = twin.get("table") or (None if has_swapped else own.get("table"))
        annotations["table"] = self._updated(
            source.path, stored or self.unclaimed.pop(content_hash.hex(), {})
        )
        return source, annotations

    def _updated(self, path: bytes, stored: Fields) -> Fields:
        return {name: values for name, values in (stored | self._table.get(path, {})).items() if values}

    def _stored(self, number: int) -> dict[Source, Fields]:
        return self._base.annotations(self._base.place(number)) if self._base and number != ABSENT else {}
