"""One pass that writes a folder's changes to its collection, extracting only what is not there already."""

from collections.abc import Callable, Iterator, MutableMapping
from contextlib import closing
from typing import NamedTuple

import numpy as np

from pitviper.annotations.fields import encode_annotations, searchable_text
from pitviper.features.groups import PictureGroup, TextGroup, groups_of
from pitviper.index.annotator import UNCLAIMED, Annotator
from pitviper.index.catalog import SourceFile
from pitviper.index.changes import PAGES, Changes, Job
from pitviper.index.committer import Committer
from pitviper.index.extraction import Extracted, ExtractionPool, Task, Unextracted
from pitviper.index.manifest import FeatureSet
from pitviper.index.scan import Failure
from pitviper.index.segment import IndexedImage
from pitviper.index.snapshot import ABSENT, Snapshot

Progress = Callable[[int, int], None]
"""Told how many files are done, and how many there are to do."""


class Reading(NamedTuple):
    folder: bytes
    processes: int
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
    ) -> None:
        self.failed: list[Failure] = []
        self._base, self._feature_set, self._changes = base, feature_set, changes
        self._annotator, self._committer, self._progress = annotator, committer, progress
        groups = groups_of(feature_set.names)
        self._text_groups = [group for group in groups if isinstance(group, TextGroup)]
        self._picture_groups = {group.name for group in groups if isinstance(group, PictureGroup)}
        self._revisited = changes.unchanged & annotator.outdated()
        if base:
            self._revisited |= changes.unchanged & base.lacking(feature_set.groups)
        self._done, self._to_do = 0, len(changes) + int(self._revisited.sum())

    def run(self, reading: Reading) -> None:
        with self._committer.saving_on_interrupt():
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
        pool = ExtractionPool[Job](reading.folder, self._feature_set.names, reading.processes)
        with closing(pool):
            for job, outcome in pool.extract(self._tasks(reading)):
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
                yield job, Task(job.source.path, job.source.size, *known)
            else:
                yield job, Task(job.source.path, job.source.size)

    def _store(self, job: Job, extracted: Extracted | None) -> None:
        twin = self._base.image(self._base.place(job.twin)) if self._base and job.twin != ABSENT else None
        content = extracted or twin
        assert content
        source, annotations = self._annotator.annotate(
            job, content.content_hash, extracted and extracted.embedded
        )
        text = searchable_text(annotations)
        rows = {
            **(twin.rows if twin else {}),
            **content.rows,
            **{g.name: g.extract(text) for g in self._text_groups},
        }
        image = IndexedImage(
            source, content.content_hash, rows, content.thumbnail, encode_annotations(annotations)
        )
        if image != twin:
            has_left = twin and job.twin != job.own and self._changes.missing[job.twin]
            old_path = twin.source.path if twin and has_left else None
            self._committer.add(image, _kind_of_change(twin, image), old_path, may_wait=not extracted)
        self._step()

    def _fail(self, job: Job, reason: str) -> None:
        self.failed.append(Failure(job.source.path, reason))
        self._step()

    def _step(self) -> None:
        self._done += 1
        self._progress(self._done, self._to_do)

    def _finish(self) -> None:
        base, documents = (
            self._base,
            {PAGES: self._changes.surroundings.pages, UNCLAIMED: self._annotator.unclaimed},
        )
        gone = list(map(base.path, base.live_places(np.flatnonzero(self._changes.gone)))) if base else []
        changed = {
            label: new for label, new in documents.items() if new != (base.document(label) if base else {})
        }
        self._committer.finish(gone, changed)


def _kind_of_change(twin: IndexedImage | None, image: IndexedImage) -> str:
    if not twin or twin.content_hash != image.content_hash:
        return "added"
    if twin.source.path != image.source.path:
        return "moved"
    if twin.annotations != image.annotations:
        return "annotated"
    return "extended" if twin.rows.keys() != image.rows.keys() else "touched"
