"""Bring a collection up to date with its folder.

Each full segment is committed as it is finished, and so is the one in hand at an interrupt, so
the next run resumes. Images whose files are gone leave the collection last.
"""

import logging
import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from pitviper.errors import InvalidRequest, NotFound, StoreError
from pitviper.features.groups import groups_of
from pitviper.index.changes import Changes
from pitviper.index.extraction import ExtractionPool
from pitviper.index.interrupts import Interrupts
from pitviper.index.manifest import FeatureSet, Group
from pitviper.index.rows import MAX_ROWS
from pitviper.index.scan import Failure, Scan, describe_skipped
from pitviper.index.segment import IndexedImage, SegmentBuilder
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.index.writer import Writer

_MASS_REMOVAL = 20
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class IndexOptions:
    name: str | None = None
    """The default is the folder's own name."""
    features: Sequence[str] = ("viper",)
    processes: int = 1
    allow_mass_removal: bool = False
    segment_rows: int = MAX_ROWS


@dataclass(frozen=True)
class IndexReport:
    collection: str
    added: int
    """New files, and files whose content has changed."""
    unchanged: int
    moved: int
    removed: int
    failed: list[Failure]
    skipped: Counter[str]


Progress = Callable[[int, int], None]
"""Told how many files are done, and how many there are to do."""


def index_folder(
    store: Store, folder: Path, options: IndexOptions, progress: Progress = lambda *_: None
) -> IndexReport:
    if not os.path.isdir(folder):
        raise NotFound(
            f"{folder} is not a folder" if os.path.exists(folder) else f"folder {folder} does not exist"
        )
    names = tuple(dict.fromkeys(options.features))
    groups = {group.name: Group(version=group.version, kind=group.kind) for group in groups_of(names)}
    collection = options.name or Path(os.path.abspath(folder)).name.lstrip(".")
    store.check_room_for(collection)
    writer = Writer(store, collection, os.fsencode(folder.resolve()), FeatureSet(names=names, groups=groups))
    base = writer.latest()
    if base and base.manifest.folder != writer.folder and not options.name:
        raise InvalidRequest(
            f"collection {collection!r} belongs to {os.fsdecode(base.manifest.folder)}: pass another "
            f"--name, or --name {collection!r} if that folder has moved here"
        )
    scan = Scan(writer.folder)
    try:
        with closing(Changes(store, scan, base)) as changes:
            if base and not options.allow_mass_removal:
                _refuse_mass_removal(base, len(changes.gone))
            if not base and not changes:
                cause = f": {next(iter(scan.unreadable.values()))}" if scan.unreadable else ""
                cause += f"; skipped {describe_skipped(scan.skipped)}" if scan.skipped else ""
                raise NotFound(f"found no pictures in {folder}{cause}")
            run = _Run(writer, options, lambda done: progress(done, len(changes)))
            run.apply(changes, base)
    except OSError as error:
        raise StoreError(f"cannot write to {store.root}: {error.strerror}") from error
    failed = sorted([*run.failed, *map(Failure._make, scan.unreadable.items())])
    return IndexReport(
        collection, run.added, changes.unchanged, changes.moved, len(changes.gone), failed, scan.skipped
    )


def _refuse_mass_removal(base: Snapshot, gone: int) -> None:
    held = base.manifest.images
    if 0 < gone == held or gone > max(_MASS_REMOVAL, held / 2):
        raise InvalidRequest(
            f"{gone:,} of the {held:,} images of {base.collection!r} are gone from its folder, "
            "so nothing was changed: reconnect the drive, or pass --allow-mass-removal"
        )


class _Run:
    def __init__(self, writer: Writer, options: IndexOptions, progress: Callable[[int], None]) -> None:
        self.added = 0
        self.failed: list[Failure] = []
        self._writer, self._options, self._progress = writer, options, progress
        self._interrupts = Interrupts()
        self._builder: SegmentBuilder | None = None
        self._to_remove: list[bytes] = []
        self._done = 0

    def apply(self, changes: Changes, base: Snapshot | None) -> None:
        with self._interrupts:
            try:
                if base:
                    self._copy_known(changes, base)
                self._extract_new(changes)
                with self._interrupts.held():
                    self._to_remove += changes.gone
                    self._commit(even_if_empty=bool(base and base.manifest.folder != self._writer.folder))
            except KeyboardInterrupt:
                if self._builder:
                    _log.warning("saving the %s images in hand", f"{len(self._builder):,}")
                    self._commit()
                raise

    def _copy_known(self, changes: Changes, base: Snapshot) -> None:
        for source, place in changes.known():
            entry = base.entry(place)
            rows = {group: base.row(group, place) for group in self._writer.feature_set.groups}
            image = IndexedImage(source, entry.content_hash, rows, base.thumbnail(place))
            with self._interrupts.held():
                self._to_remove.append(entry.source.path)
                self._take(image)

    def _extract_new(self, changes: Changes) -> None:
        pool = ExtractionPool(self._writer.folder, self._writer.feature_set.names, self._options.processes)
        with closing(pool):
            for outcome in pool.extract(changes.new()):
                with self._interrupts.held():
                    self.added += isinstance(outcome, IndexedImage)
                    self._take(outcome)

    def _take(self, outcome: IndexedImage | Failure) -> None:
        if isinstance(outcome, Failure):
            self.failed.append(outcome)
        else:
            if self._builder is None:
                self._builder = SegmentBuilder(
                    self._writer.store, self._writer.collection, self._writer.feature_set
                )
            self._builder.add(outcome)
            if len(self._builder) == self._options.segment_rows:
                self._commit()
        self._done += 1
        self._progress(self._done)

    def _commit(self, *, even_if_empty: bool = False) -> None:
        if self._builder or self._to_remove or even_if_empty:
            self._writer.commit(self._builder.finish() if self._builder else None, self._to_remove)
            self._builder, self._to_remove = None, []
