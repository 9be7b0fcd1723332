"""Extract features on all cores, in processes whose crashes and hangs cost only the file at fault."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import IO, NamedTuple

import xxhash

from pitviper.annotations.fields import Fields
from pitviper.errors import PitviperError, UnreadablePicture
from pitviper.features.formats import MAX_BYTES
from pitviper.features.groups import LearnedGroup, PictureGroup, groups_of, learned_groups_of
from pitviper.features.isolation import ChildPool, cause_of_death, dying_after
from pitviper.index.address import StoreAddress
from pitviper.index.store import Store, StoredFile

SECONDS_PER_FILE = 300
# A batch ends at either, so that a few large files still spread over the cores.
_BATCH_FILES, _BATCH_BYTES = 16, 2 << 20
_BYTES_PER_MODEL = 1 << 30

Watch = Callable[[], AbstractContextManager[None]]


class InStore(NamedTuple):
    address: StoreAddress
    collection: str
    file: StoredFile


class Task(NamedTuple):
    path: bytes
    size: int
    known_hash: bytes = b""
    known_groups: Sequence[str] = ()
    """These need no extracting, if the content has the known hash."""
    upload: InStore | None = None
    """Where the file is, if not in the folder."""
    is_for_preview: bool = False
    """It then gets that in place of a thumbnail, and nothing else."""


class Extracted(NamedTuple):
    content_hash: bytes
    rows: dict[str, bytes]
    thumbnail: bytes
    embedded: Fields


class Unextracted(NamedTuple):
    reason: str
    is_lasting: bool = True
    """Whether the content is at fault, so that trying the same file again is of no use."""


Outcome = Extracted | Unextracted


def content_hash(file: IO[bytes]) -> bytes:
    digest = xxhash.xxh3_128()
    while chunk := file.read(1 << 16):
        digest.update(chunk)
    return digest.digest()


def extract_files(
    folder: bytes, tasks: Sequence[Task], features: Sequence[str], watch: Watch = nullcontext
) -> list[Outcome]:
    """One picture is in memory at a time. A model then runs on what it kept of them all."""
    outcomes, groups = [], [group for group in groups_of(features) if isinstance(group, PictureGroup)]
    waiting: dict[str, list[tuple[Extracted, object]]] = {group.name: [] for group in groups}
    for task in tasks:
        with watch():
            outcomes.append(_extract_file(folder, task, groups, waiting))
    for group in groups:
        if isinstance(group, LearnedGroup) and waiting[group.name]:
            unfinished, prepared = zip(*waiting[group.name], strict=True)
            with watch():
                for outcome, row in zip(unfinished, group.extract_batch(prepared), strict=True):
                    outcome.rows[group.name] = row
    return outcomes


def _extract_file(
    folder: bytes,
    task: Task,
    groups: Sequence[PictureGroup],
    waiting: dict[str, list[tuple[Extracted, object]]],
) -> Outcome:
    # Imported here, so that a rescan which finds nothing new does not load the decoders.
    from pitviper.features.picture import decode, preview_of

    if not task.size:
        return Unextracted("the file is empty")
    if task.size > MAX_BYTES:
        return Unextracted(f"{task.size:,} bytes is past the limit of {MAX_BYTES:,}")
    try:
        with open(_local_path(folder, task), "rb") as file:
            digest = content_hash(file)
            file.seek(0)
            if task.is_for_preview:
                return Extracted(digest, {}, preview_of(file), {})
            picture = decode(file)
    except OSError as error:
        return Unextracted(str(error.strerror), is_lasting=False)
    except UnreadablePicture as error:
        return Unextracted(str(error))
    except PitviperError as error:
        return Unextracted(str(error), is_lasting=False)
    known = task.known_groups if digest == task.known_hash else ()
    extracted = Extracted(digest, {}, picture.thumbnail(), picture.annotations)
    for group in (group for group in groups if group.name not in known):
        if isinstance(group, LearnedGroup):
            waiting[group.name].append((extracted, group.prepare(picture)))
        else:
            try:
                extracted.rows[group.name] = group.row_of(picture)
            except UnreadablePicture as error:
                return Unextracted(str(error))
    return extracted


def _local_path(folder: bytes, task: Task) -> bytes | str:
    if not task.upload:
        return os.path.join(folder, task.path)
    address, collection, file = task.upload
    return _store_at(address).local_path(collection, file)


_store_at = cache(Store)


class ExtractionPool[Label]:
    def __init__(self, folder: bytes, features: Sequence[str], processes: int) -> None:
        self._folder, self._features, self._learned = folder, features, learned_groups_of(features)
        self._processes = _fitting_in_memory(processes, len(self._learned))
        self._children = ChildPool(self._processes)
        self.close = self._children.close

    def extract(self, tasks: Iterable[tuple[Label, Task]]) -> Iterator[tuple[Label, Outcome]]:
        """In the order of the tasks, with only a few batches in memory at a time."""
        batches = in_batches(tasks, _BATCH_FILES, _BATCH_BYTES)
        running: deque[tuple[list[tuple[Label, Task]], Future[list[Outcome]]]] = deque()
        while True:
            while len(running) < 8 * self._processes and (batch := next(batches, None)):
                running.append((batch, self._submit([task for _, task in batch])))
            if not running:
                return
            try:
                batch, outcomes = running[0][0], running[0][1].result()
            except BrokenProcessPool:
                self._children.restart()
                while running:
                    yield from ((label, self._extract_alone(task)) for label, task in running.popleft()[0])
            else:
                running.popleft()
                yield from zip((label for label, _ in batch), outcomes, strict=True)

    def _extract_alone(self, task: Task) -> Outcome:
        try:
            return self._submit([task]).result()[0]
        except BrokenProcessPool:
            self._children.restart()
            return Unextracted(cause_of_death(SECONDS_PER_FILE))

    def _submit(self, batch: list[Task]) -> Future[list[Outcome]]:
        # Only now, so that a rescan which finds nothing new needs no model, and here, so that it comes once.
        for group in self._learned:
            group.fetch()
        watch = partial(dying_after, SECONDS_PER_FILE)
        return self._children.submit(extract_files, self._folder, batch, self._features, watch)


def in_batches[Label](
    tasks: Iterable[tuple[Label, Task]], most_files: int, most_bytes: int
) -> Iterator[list[tuple[Label, Task]]]:
    batch, size = [], 0
    for label, task in tasks:
        batch.append((label, task))
        size += task.size
        if len(batch) == most_files or size >= most_bytes:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _fitting_in_memory(processes: int, models: int) -> int:
    """Each process loads every model, and together they may take half of the machine's memory."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return max(1, min(processes, memory // 2 // (models * _BYTES_PER_MODEL))) if models else processes
