"""Those who do an indexer's heavy work: this machine's processes, or a Ray cluster. They never commit."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import Protocol

from pitviper.index.manifest import FeatureSet
from pitviper.index.merging import merge_here
from pitviper.index.segment import Addition
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.indexing.drafts import Draft, DraftBuilder, Findings
from pitviper.indexing.extraction import Extracted, ExtractionPool, Task, Unextracted


class Builder[Found: Findings](Addition, Protocol):
    def add_draft(self, draft: Draft[Found]) -> None: ...

    def start(self) -> None:
        """No more drafts will come."""

    @property
    def is_ready(self) -> bool:
        """Whether its commit would wait for nobody else."""


class Crew[Found: Findings](Protocol):
    def extract[Label](
        self, folder: bytes, feature_set: FeatureSet, tasks: Iterable[tuple[Label, Task]]
    ) -> Generator[tuple[Label, Found | Unextracted]]:
        """In the order of the tasks, with a bounded number in hand."""

    def builder(self, base: Snapshot | None, feature_set: FeatureSet) -> Builder[Found]: ...

    def merge(self, base: Snapshot, segments: Sequence[int], most_rows: int) -> Addition: ...

    def close(self) -> None: ...


class LocalCrew:
    merge = staticmethod(merge_here)

    def __init__(self, store: Store, processes: int) -> None:
        self._store, self._processes = store, processes

    def extract[Label](
        self, folder: bytes, feature_set: FeatureSet, tasks: Iterable[tuple[Label, Task]]
    ) -> Generator[tuple[Label, Extracted | Unextracted]]:
        with closing(ExtractionPool[Label](folder, feature_set.names, self._processes)) as pool:
            yield from pool.extract(tasks)

    def builder(self, base: Snapshot | None, feature_set: FeatureSet) -> DraftBuilder:
        return DraftBuilder(self._store, base, feature_set)

    def close(self) -> None:
        """Its processes end with each extraction."""
