"""Bring a collection up to date with its folder.

Work is committed as it goes, so a run that is cut short resumes. A run that another writer
overtakes looks at the folder again, and so never undoes that writer's commit.
"""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pitviper.annotations.matching import Unmatched
from pitviper.errors import FolderUnavailable, InvalidRequest, NotFound, Outdated, StoreError
from pitviper.extras import require_extra
from pitviper.features.groups import learned_groups_of, unpinned
from pitviper.index import GRACE_SECONDS
from pitviper.index.catalog import SourceFile
from pitviper.index.garbage import collect_garbage
from pitviper.index.manifest import FeatureSet, Manifest, Origin, read_manifest
from pitviper.index.merging import merge_segments
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.index.writer import Writer
from pitviper.indexing.annotator import Annotator
from pitviper.indexing.changes import MANY_IMAGES, Changes
from pitviper.indexing.committer import Committer
from pitviper.indexing.crew import Crew, LocalCrew
from pitviper.indexing.feature_sets import installed
from pitviper.indexing.interrupts import Interrupts
from pitviper.indexing.notes import Notary
from pitviper.indexing.options import DEFAULT_FEATURES, IndexOptions
from pitviper.indexing.previews import Previewer
from pitviper.indexing.scan import Failure, Scan
from pitviper.indexing.table_file import TableFile
from pitviper.indexing.update import Progress, Reading, Update


@dataclass
class IndexReport:
    collection: str
    counts: Counter[str] = field(default_factory=Counter)
    """`added` is new and changed files. `annotated` and `extended` are among the `unchanged`."""
    failed: list[Failure] = field(default_factory=list)
    skipped: Mapping[str, list[bytes]] = field(default_factory=dict)
    unmatched: list[Unmatched] = field(default_factory=list)
    """The rows of the table that match no image."""
    incomplete: list[str] = field(default_factory=list)
    """The features that some images still lack."""

    @property
    def has_news(self) -> bool:
        changes = sum(count for kind, count in self.counts.items() if kind not in ("unchanged", "touched"))
        return bool(changes or self.failed or self.unmatched)

    def since(self, earlier: IndexReport) -> IndexReport:
        """Without the complaints that the earlier run made too."""
        failed, unmatched = set(earlier.failed), set(earlier.unmatched)
        return IndexReport(
            self.collection,
            self.counts,
            [failure for failure in self.failed if failure not in failed],
            unmatched=[row for row in self.unmatched if row not in unmatched],
        )


class Indexer:
    """It can run again and again, and then does not retry a picture that it could not decode."""

    def __init__(self, store: Store, folder: Path, options: IndexOptions) -> None:
        self.store, self.folder, self.options = store, folder, options
        self.collection = options.name or Path(os.path.abspath(folder)).name.lstrip(".")
        self._table = TableFile(store, self.collection, options.annotations, options.encoding)
        self._hopeless: dict[SourceFile, str] = {}
        self._previewer = Previewer(options.processes)
        self._notary = Notary(store, self.collection)

    def run(self, progress: Progress = lambda *_: None) -> IndexReport:
        def noted(done: int, total: int) -> None:
            self._notary.progress = done, total
            progress(done, total)

        with self._notary.running():
            report = self._run(noted)
            self._notary.failed = report.failed
            self._notary.skipped = {kind: len(paths) for kind, paths in report.skipped.items()}
        return report

    def _run(self, progress: Progress) -> IndexReport:
        if not os.path.isdir(self.folder):
            cause = "{} is not a folder" if os.path.exists(self.folder) else "folder {} does not exist"
            raise FolderUnavailable(cause.format(self.folder))
        store, collection, report = self.store, self.collection, IndexReport(self.collection)
        store.check_room_for(collection)
        is_new = not store.holds(collection)
        crew = self._hire(interrupts := Interrupts())
        try:
            # First, because the disk may be full.
            collect_garbage(store, collection, self.options.grace)
            while True:
                with suppress(Outdated), (writer := Writer(store, collection)).reading_base():
                    self._update(writer, crew, interrupts, report, progress)
                    break
            merge_segments(store, collection, self.options.segment_rows, merge=crew.merge)
        except OSError as error:
            raise StoreError(f"cannot write to {store.root}: {error.strerror}") from error
        finally:
            crew.close()
        # The steps on the way to a new collection would double its size until the next run.
        collect_garbage(store, collection, self.options.grace, forget_past=is_new)
        if store.holds(collection):
            manifest = read_manifest(store, collection)
            report.incomplete = [n for n in manifest.feature_set.names if n not in manifest.searchable.names]
            if manifest.origin.keeps_previews or self.options.previews is False:
                report.failed += self._previewer.run(Snapshot(store, collection, manifest), progress)
        return report

    def _hire(self, interrupts: Interrupts) -> Crew[Any]:
        if not self.options.ray:
            return LocalCrew(self.store, self.options.processes)
        require_extra("ray", "--ray")
        # Ray reads these as it is imported.
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
        from pitviper.indexing.ray_crew import RayCrew

        return RayCrew(self.options.ray, self.store, self.collection, interrupts)

    def _update(
        self, writer: Writer, crew: Crew[Any], interrupts: Interrupts, report: IndexReport, progress: Progress
    ) -> None:
        base, options, folder = writer.base, self.options, os.fsencode(self.folder.resolve())
        origin, feature_set = self._origin(folder, writer.last), self._feature_set(writer.last)
        scan = Scan(folder, origin.follows_links, self.store.root)
        # Before the scan, which may be long.
        self._table.refresh()
        with closing(
            Changes(self.store, scan, base, trust_empty_folders=options.allow_mass_removal)
        ) as changes:
            if not base and not changes:
                raise NotFound(f"found no pictures in {self.folder}{_why_none(scan)}")
            uploads = int(changes.uploaded.sum())
            if base and not options.allow_mass_removal:
                self._refuse_mass_removal(base.manifest.images - uploads, int(changes.gone.sum()))
            table = self._table.application(folder, changes, base)
            annotator = Annotator(base, changes, table)
            committer = Committer(writer, origin, feature_set, options, report.counts, crew, interrupts)
            self._notary.failed = []
            update = Update(base, feature_set, changes, annotator, committer, progress, self._notary.failed)
            update.run(Reading(folder, crew, self._hopeless))
            table.note_done()
        counts = report.counts
        readable = int(changes.unchanged.sum()) - uploads + len(changes) - len(update.failed)
        counts["unchanged"] = max(0, readable - counts["added"] - counts["moved"])
        report.failed = sorted([*update.failed, *map(Failure._make, scan.unreadable.items())])
        report.skipped, report.unmatched = scan.skipped, table.unmatched
        if self._table.fault:
            report.failed.append(Failure(os.fsencode(str(self._table.path)), self._table.fault))

    def _origin(self, folder: bytes, last: Manifest | None) -> Origin:
        if last and not last.folder and not self.options.name:
            raise InvalidRequest(
                f"collection {self.collection!r} is made of uploads: pass another --name, or --name "
                f"{self.collection!r} to add this folder to it"
            )
        if last and last.folder != folder and not self.options.name:
            raise InvalidRequest(
                f"collection {self.collection!r} belongs to {os.fsdecode(last.folder)}: pass another "
                f"--name, or --name {self.collection!r} if that folder has moved here"
            )
        asked = {"follows_links": self.options.follow_links, "keeps_previews": self.options.previews}
        stated = {name: value for name, value in asked.items() if value is not None}
        # A short one gets room back now. Kept, it would take files from under every later query.
        grace = self.options.grace or 0
        lasting = {"grace": grace} if grace >= GRACE_SECONDS else {}
        earlier = last.origin if last else Origin(quoted_folder="")
        return earlier.model_copy(update={**stated, **lasting, "quoted_folder": quote(folder)})

    def _feature_set(self, last: Manifest | None) -> FeatureSet:
        feature_set = last.feature_set if last else FeatureSet(names=(), groups={})
        asked = (_pinned(feature, feature_set.names) for feature in self.options.features)
        wanted = [*feature_set.names, *asked] or [*DEFAULT_FEATURES]
        if self.options.annotations and not any(name.partition(":")[0] == "text" for name in wanted):
            wanted.append("text")
        return installed(wanted, feature_set)

    def _refuse_mass_removal(self, held: int, gone: int) -> None:
        if 0 < gone == held or gone > max(MANY_IMAGES, held / 2):
            raise FolderUnavailable(
                f"{gone:,} of the {held:,} images of {self.collection!r} are gone from its folder, "
                "so nothing was changed: reconnect the drive, or pass --allow-mass-removal"
            )


def index_folder(
    store: Store, folder: Path, options: IndexOptions, progress: Progress = lambda *_: None
) -> IndexReport:
    return Indexer(store, folder, options).run(progress)


def _pinned(feature: str, held: Sequence[str]) -> str:
    """A collection keeps its model, whatever has become of the default or of the hub's latest revision."""
    for name in held:
        if learned_groups_of([name]) and feature in (name.partition(":")[0], unpinned(name)):
            return name
    return next((group.pinned for group in learned_groups_of([feature])), feature)


def _why_none(scan: Scan) -> str:
    cause = f": {next(iter(scan.unreadable.values()))}" if scan.unreadable else ""
    skipped = ", ".join(f"{kind} ({len(paths):,})" for kind, paths in scan.skipped.items())
    return cause + (f"; skipped {skipped}" if skipped else "")
