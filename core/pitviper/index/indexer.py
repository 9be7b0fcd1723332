"""Bring a collection up to date with its folder.

Each full segment is committed as it is finished, and so is the one in hand at an interrupt, so
the next run resumes. Images whose files are gone leave the collection last.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

from pitviper.errors import InvalidRequest, NotFound, StoreError
from pitviper.features.groups import groups_of
from pitviper.index.catalog import SourceFile
from pitviper.index.changes import Changes
from pitviper.index.extraction import ExtractionPool, content_hash
from pitviper.index.manifest import FeatureSet, Group
from pitviper.index.rows import MAX_ROWS
from pitviper.index.scan import Failure, Scan, describe_skipped
from pitviper.index.segment import IndexedImage, SegmentBuilder
from pitviper.index.snapshot import Place, Snapshot
from pitviper.index.spool import Spool
from pitviper.index.store import Store, check_name
from pitviper.index.writer import Writer

_MASS_REMOVAL = 20


@dataclass(frozen=True)
class IndexOptions:
    name: str | None = None
    """The default is the folder's own name."""
    features: Sequence[str] = ("viper",)
    processes: int = 1
    allow_mass_removal: bool = False
    segment_rows: int = MAX_ROWS


@dataclass
class IndexReport:
    collection: str
    added: int = 0
    """New files, and files whose content has changed."""
    unchanged: int = 0
    moved: int = 0
    removed: int = 0
    failed: list[Failure] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)


Progress = Callable[[int, int], None]
"""Told how many files are done, and how many there are to do."""


def index_folder(
    store: Store, folder: Path, options: IndexOptions, progress: Progress | None = None
) -> IndexReport:
    if not os.path.isdir(folder):
        raise NotFound(
            f"{folder} is not a folder" if os.path.exists(folder) else f"folder {folder} does not exist"
        )
    names = tuple(dict.fromkeys(options.features))
    groups = {group.name: Group(version=group.version, kind=group.kind) for group in groups_of(names)}
    collection = check_name(options.name or Path(os.path.abspath(folder)).name.lstrip("."))
    writer = Writer(store, collection, os.fsencode(folder.resolve()), FeatureSet(names=names, groups=groups))
    base = writer.latest()
    if base and base.manifest.folder != writer.folder and not options.name:
        raise InvalidRequest(
            f"collection {collection!r} belongs to {os.fsdecode(base.manifest.folder)}: pass another "
            f"--name, or --name {collection!r} if that folder has moved here"
        )
    scan = Scan(writer.folder)
    try:
        with closing(Spool[tuple[bytes, int, int]](store)) as spool:
            changes = Changes(scan, base, spool)
            if not base and not changes.to_read:
                cause = f": {scan.unreadable[0].reason}" if scan.unreadable else ""
                cause += f"; skipped {describe_skipped(scan.skipped)}" if scan.skipped else ""
                raise NotFound(f"found no pictures in {folder}{cause}")
            report = _Run(writer, base, changes, options, progress).apply()
    except OSError as error:
        raise StoreError(f"cannot write to {store.root}: {error.strerror}") from error
    report.failed = sorted(report.failed + scan.unreadable)
    report.skipped = scan.skipped
    return report


class _Run:
    def __init__(
        self,
        writer: Writer,
        base: Snapshot | None,
        changes: Changes,
        options: IndexOptions,
        progress: Progress | None,
    ) -> None:
        self._writer, self._base, self._changes, self._options = writer, base, changes, options
        self._progress = progress
        self._report = IndexReport(writer.collection, unchanged=changes.unchanged)
        self._builder: SegmentBuilder | None = None
        self._moved_from: list[bytes] = []
        # By size, so that only a file that could be one of them is read to find out.
        self._missing: dict[int, dict[bytes, list[Place]]] = defaultdict(lambda: defaultdict(list))
        for place in changes.missing:
            assert base
            entry = base.catalogs[place.segment].entry(place.row)
            self._missing[entry.source.size][entry.content_hash].append(place)

    def apply(self) -> IndexReport:
        self._refuse_mass_removal()
        try:
            with closing(self._outcomes()) as outcomes:
                for done, outcome in enumerate(outcomes, 1):
                    self._take(outcome)
                    if self._progress:
                        self._progress(done, self._changes.to_read)
        except KeyboardInterrupt:
            self._commit()
            raise
        gone: list[bytes] = []
        if self._base:
            places = (
                place for by_hash in self._missing.values() for same in by_hash.values() for place in same
            )
            gone = [self._base.path(place) for place in places]
        self._report.removed = len(gone)
        self._commit(gone)
        return self._report

    def _refuse_mass_removal(self) -> None:
        changes = self._changes
        if not self._base or not changes.missing or self._options.allow_mass_removal:
            return
        gone = len(changes.missing) - sum(source.size in self._missing for source in changes.sources())
        held = self._base.manifest.images
        if gone == held or gone > max(_MASS_REMOVAL, held / 2):
            raise InvalidRequest(
                f"{gone:,} of the {held:,} images of {self._writer.collection!r} are gone from its folder, "
                "so nothing was changed: reconnect the drive, or pass --allow-mass-removal"
            )

    def _outcomes(self) -> Generator[IndexedImage | Failure]:
        needs_extraction = bytearray()
        for source in self._changes.sources():
            known = self._reuse(self._base, source) if self._base else None
            needs_extraction.append(known is None)
            if known:
                yield known
        pool = ExtractionPool(self._writer.folder, self._writer.feature_set.names, self._options.processes)
        with closing(pool):
            for outcome in pool.extract(compress(self._changes.sources(), needs_extraction)):
                self._report.added += isinstance(outcome, IndexedImage)
                yield outcome

    def _reuse(self, base: Snapshot, source: SourceFile) -> IndexedImage | None:
        """The stored features of a file that was only moved or touched."""
        (place,) = base.locate([source.path])
        entry = base.catalogs[place.segment].entry(place.row) if place else None
        if source.size not in self._missing and not (entry and entry.source.size == source.size):
            return None
        try:
            with open(os.path.join(self._writer.folder, source.path), "rb") as file:
                digest = content_hash(file)
        except OSError:
            return None  # Extraction meets the same error, and reports it.
        if place and entry and entry.content_hash == digest:
            self._report.unchanged += 1
        elif same := self._missing.get(source.size, {}).get(digest):
            place = same.pop()
            self._moved_from.append(base.path(place))
            self._report.moved += 1
        else:
            return None
        rows = {group: base.row(group, place) for group in self._writer.feature_set.groups}
        return IndexedImage(source, digest, rows, base.thumbnail(place))

    def _take(self, outcome: IndexedImage | Failure) -> None:
        if isinstance(outcome, Failure):
            self._report.failed.append(outcome)
            return
        if self._builder is None:
            self._builder = SegmentBuilder(
                self._writer.store, self._writer.collection, self._writer.feature_set
            )
        self._builder.add(outcome)
        if len(self._builder) == self._options.segment_rows:
            self._commit()

    def _commit(self, gone: Sequence[bytes] = ()) -> None:
        builder, self._builder = self._builder, None
        moved_from, self._moved_from = self._moved_from, []
        relocated = self._base and self._base.manifest.folder != self._writer.folder
        if builder or gone or relocated:
            self._writer.commit(builder.finish() if builder else None, [*moved_from, *gone])
