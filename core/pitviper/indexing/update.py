"""One pass that writes a folder's changes to its collection, extracting only what is not there already."""

from collections.abc import Callable, Iterator, MutableMapping
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from pitviper.annotations.fields import encode_annotations
from pitviper.features.groups import PictureGroup, groups_of
from pitviper.index.catalog import SourceFile
from pitviper.index.manifest import FeatureSet
from pitviper.index.snapshot import ABSENT, Snapshot
from pitviper.indexing.annotator import Annotator
from pitviper.indexing.changes import MOUNTS, PAGES, Changes, Job
from pitviper.indexing.committer import Committer
from pitviper.indexing.crew import Crew
from pitviper.indexing.drafts import Draft, Findings
from pitviper.indexing.extraction import InStore, Task, Unextracted
from pitviper.indexing.scan import Failure
from pitviper.indexing.unclaimed import UNCLAIMED

Progress = Callable[[int, int], None]
"""Told how many files are done, and how many there are to do."""


class Reading(NamedTuple):
    folder: bytes
    crew: Crew[Any]
    hopeless: MutableMapping[SourceFile, str]
    """Files that cannot be decoded, and why. They are not read again until they change."""


class Update:
    def __init__(
        self,
        base: Snapshot | None,
        feature_set: FeatureSet,
        changes: Changes,
        annotator: Annotator,
        committer: Committer,
        progress: Progress,
        failed: list[Failure],
    ) -> None:
        """`failed` gains each file as it fails."""
        self.failed = failed
        self._base, self._feature_set, self._changes = base, feature_set, changes
        self._annotator, self._committer, self._progress = annotator, committer, progress
        groups = groups_of(feature_set.names)
        self._picture_groups = {group.name for group in groups if isinstance(group, PictureGroup)}
        self._revisited = changes.unchanged & annotator.outdated()
        if base:
            self._revisited |= changes.unchanged & base.lacking(feature_set.groups)
        self._done, self._to_do = 0, len(changes) + int(self._revisited.sum())

    def run(self, reading: Reading) -> None:
        with self._committer.saving_on_interrupt():
            if self._annotator.is_any_displaced:
                self._committer.keep({UNCLAIMED: self._annotator.unclaimed.document})
            for job in self._jobs():
                if self._has_all_features(job):
                    self._store(job, None)
            self._extract(reading)
            self._finish()

    def _jobs(self) -> Iterator[Job]:
        yield from self._changes.jobs()
        if base := self._base:
            for number in base.in_stored_order(np.flatnonzero(self._revisited)).tolist():
                segment, row = base.place(number)
                yield Job(base.catalogs[segment].source(row), [], number, number)

    def _has_all_features(self, job: Job) -> bool:
        if not self._base or job.twin == ABSENT:
            return False
        return (
            self._picture_groups
            <= self._base.manifest.segments[self._base.place(job.twin).segment].groups.keys()
        )

    def _extract(self, reading: Reading) -> None:
        outcomes = reading.crew.extract(reading.folder, self._feature_set, self._tasks(reading))
        with closing(outcomes):
            for job, outcome in outcomes:
                if isinstance(outcome, Unextracted):
                    self._fail(job, outcome.reason)
                    if outcome.is_lasting:
                        reading.hopeless[job.source] = outcome.reason
                else:
                    self._store(job, outcome)

    def _tasks(self, reading: Reading) -> Iterator[tuple[Job, Task]]:
        for job in self._jobs():
            if self._has_all_features(job):
                continue
            if job.source in reading.hopeless:
                self._fail(job, reading.hopeless[job.source])
            elif self._base and job.twin != ABSENT:
                segment, row = self._base.place(job.twin)
                known = (
                    self._base.catalogs[segment].content_hash(row),
                    [*self._base.manifest.segments[segment].groups],
                )
                file, address = self._base.catalogs[segment].upload(row), self._base.store.address
                upload = InStore(address.anchored, self._base.collection, file) if file else None
                yield job, Task(job.source.path, job.source.size, *known, upload)
            else:
                yield job, Task(job.source.path, job.source.size)

    def _store(self, job: Job, found: Findings | None) -> None:
        twin, twin_source, twin_hash = None, None, b""
        if self._base and job.twin != ABSENT:
            twin = self._base.place(job.twin)
            catalog = self._base.catalogs[twin.segment]
            twin_source, twin_hash = catalog.source(twin.row), catalog.content_hash(twin.row)
        content_hash = found.content_hash if found else twin_hash
        source, annotations = self._annotator.annotate(job, content_hash, found.embedded if found else None)
        draft = Draft[Any](source, annotations, found, twin)
        if kind := self._kind_of_change(draft, twin_source, content_hash == twin_hash):
            has_left = twin_source and job.twin != job.own and self._changes.missing[job.twin]
            self._committer.add(draft, kind, twin_source.path if twin_source and has_left else None)
        self._step()

    def _kind_of_change(
        self, draft: Draft[Any], twin_source: SourceFile | None, is_same_content: bool
    ) -> str | None:
        """None if the image is just as it is stored."""
        if not (self._base and draft.twin and twin_source and is_same_content):
            return "added"
        if twin_source.path != draft.source.path:
            return "moved"
        if self._base.encoded_annotations(draft.twin) != encode_annotations(draft.annotations):
            return "annotated"
        if self._base.manifest.segments[draft.twin.segment].groups.keys() != self._feature_set.groups.keys():
            return "extended"
        return "touched" if twin_source != draft.source else None

    def _fail(self, job: Job, reason: str) -> None:
        self.failed.append(Failure(job.source.path, reason))
        self._step()

    def _step(self) -> None:
        self._done += 1
        self._progress(self._done, self._to_do)

    def _finish(self) -> None:
        base, changes, annotator = self._base, self._changes, self._annotator
        gone = list(map(base.path, base.live_places(np.flatnonzero(changes.gone)))) if base else []
        documents = {
            PAGES: changes.surroundings.pages,
            MOUNTS: changes.mounts,
            UNCLAIMED: annotator.unclaimed.document,
        }
        changed = {
            label: new
            for label, new in documents.items()
            if new != (base.document(label) if base else {})
            or (label == UNCLAIMED and annotator.is_any_displaced)
        }
        self._committer.finish(gone, changed)
