"""What people change in a collection by hand: uploads, their removal, and edits of annotations.

Any number of these become one commit, and each stands or falls alone. None replaces a picture with
another, or touches the folder.
"""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from pitviper.annotations.fields import Fields
from pitviper.errors import Conflict, InvalidRequest, NotFound, Outdated, PitviperError
from pitviper.features.groups import PictureGroup, groups_of
from pitviper.index.catalog import SourceFile
from pitviper.index.manifest import FeatureSet, Manifest, Origin
from pitviper.index.segment import Write, Written
from pitviper.index.snapshot import Place, Snapshot
from pitviper.index.store import Store, StoredFile
from pitviper.index.writer import Change, Writer
from pitviper.indexing.drafts import Draft, DraftBuilder
from pitviper.indexing.extraction import Extracted
from pitviper.indexing.feature_sets import installed
from pitviper.indexing.options import DEFAULT_FEATURES

MAX_EDITED_CHARACTERS = 32_000
MAX_EDITED_FIELDS = 100


class Add(NamedTuple):
    path: bytes
    found: Extracted
    file: StoredFile
    generation: int
    """The collection's latest, before the file was written."""


class Edit(NamedTuple):
    path: bytes
    fields: Mapping[str, list[str] | None] | None
    """None takes back the edit of a field, or in place of them all, every edit."""


class Remove(NamedTuple):
    path: bytes


Amendment = Add | Edit | Remove


class Amended(NamedTuple):
    generation: int
    """The collection is as asked from this one on."""
    is_change: bool


Result = Amended | PitviperError
"""An upload is Outdated if its file or its features must be made again."""


def features_for_uploads(manifest: Manifest | None) -> FeatureSet:
    held = manifest.feature_set if manifest else None
    return installed(held.names if held else DEFAULT_FEATURES, held)


def amend(store: Store, collection: str, amendments: Sequence[Amendment]) -> Iterator[tuple[int, Result]]:
    """Each one's position and result, once that is durable. Those of one path keep their order."""
    waiting = dict(enumerate(amendments))
    while waiting:
        results: dict[int, Result] = {}
        writer = Writer(store, collection)
        with suppress(Outdated), writer.reading_base(), closing(_Plan(writer)) as plan:
            results = plan.commit(waiting)
        for position, result in results.items():
            del waiting[position]
            yield position, result


class _Builder(DraftBuilder):
    oldest_upload: float = float("inf")

    def stored(self, write: Write, generation: int, swept: int) -> Written:
        if self.oldest_upload < swept:
            raise Outdated("an upload's file may have been collected")
        return Written(self.write(write), int(min(generation, self.oldest_upload)))


class _Plan:
    """One commit. It changes a path once, and its images all have the same features."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._base = writer, writer.base
        self._builder: _Builder | None = None
        self._removed: list[bytes] = []

    def commit(self, waiting: Mapping[int, Amendment]) -> dict[int, Result]:
        outcomes: dict[int, bool | PitviperError] = {}
        taken = set()
        for position, amendment in waiting.items():
            if amendment.path not in taken:
                try:
                    is_change = self._apply(amendment)
                except (InvalidRequest, NotFound, Outdated) as error:
                    outcomes[position] = error
                    continue
                if is_change is not None:
                    outcomes[position] = is_change
                if is_change is not False:
                    taken.add(amendment.path)
        if self._builder or self._removed:
            origin = None if self._base else Origin(quoted_folder="")
            self._writer.commit(Change(self._builder or None, self._removed, origin))
        generation = self._writer.last.generation if self._writer.last else 0
        return {at: Amended(generation, o) if isinstance(o, bool) else o for at, o in outcomes.items()}

    def close(self) -> None:
        if self._builder is not None:
            self._builder.close()

    def _apply(self, amendment: Amendment) -> bool | None:
        """Whether it changes anything, or None if it must wait for the next commit."""
        base, name = self._base, os.fsdecode(amendment.path)
        place = base.locate([amendment.path])[0] if base else None
        if isinstance(amendment, Add):
            if not base or not place:
                return self._add(amendment)
            if base.catalogs[place.segment].content_hash(place.row) != amendment.found.content_hash:
                raise Conflict(f"another picture is called {name!r}: choose another name, or remove that one")
            return False
        if not base or not place:
            raise NotFound(f"{name!r} is not in collection {self._writer.collection!r}")
        if isinstance(amendment, Edit):
            return self._edit(base, place, amendment)
        if not base.upload(place):
            raise Conflict(f"{name!r} is a file of the collection's folder, not an upload: delete it there")
        self._removed.append(amendment.path)
        return True

    def _add(self, upload: Add) -> bool | None:
        store, collection = self._writer.store, self._writer.collection
        feature_set = features_for_uploads(self._writer.last)
        needed = {group.name for group in groups_of(feature_set.names) if isinstance(group, PictureGroup)}
        swept = self._base.manifest.swept_generation if self._base else store.latest_generation(collection)
        if upload.generation < swept or not needed <= upload.found.rows.keys():
            raise Outdated(f"collection {collection!r} changed during the upload")
        if (builder := self._builder_of(feature_set)) is None:
            return None
        source = SourceFile(upload.path, upload.file.size, time.time_ns())
        builder.add_draft(
            Draft(source, {"embedded": upload.found.embedded}, upload.found, None), upload.file.name
        )
        builder.oldest_upload = min(builder.oldest_upload, upload.generation)
        return True

    def _edit(self, base: Snapshot, place: Place, edit: Edit) -> bool | None:
        annotations = base.annotations(place)
        before = annotations.get("edited", {})
        if (edited := _overlaid(before, edit)) == before:
            return False
        held, own = base.manifest.feature_set, base.manifest.segments[place.segment].groups
        held = held.without({group.feature for name, group in held.groups.items() if name not in own})
        if (builder := self._builder_of(installed(held.names, held))) is None:
            return None
        source = base.catalogs[place.segment].source(place.row)
        builder.add_draft(Draft(source, annotations | {"edited": edited}, None, place))
        return True

    def _builder_of(self, feature_set: FeatureSet) -> _Builder | None:
        if self._builder is None:
            self._builder = _Builder(self._writer.store, self._base, feature_set)
        return self._builder if self._builder.feature_set == feature_set else None


def _overlaid(before: Fields, edit: Edit) -> Fields:
    asked = {} if edit.fields is None else {**before, **edit.fields}
    edited = {name: values for name, values in asked.items() if values is not None}
    if len(edited) > MAX_EDITED_FIELDS:
        raise InvalidRequest(f"a picture's edits are past the limit of {MAX_EDITED_FIELDS} fields")
    if sum(len(value) for values in edited.values() for value in values) > MAX_EDITED_CHARACTERS:
        raise InvalidRequest(f"a picture's edits are past the limit of {MAX_EDITED_CHARACTERS:,} characters")
    return edited
