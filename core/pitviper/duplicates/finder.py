"""Groups of copies in a collection.

Every member of a group was checked against one picture at its centre, so a chain of small
differences never joins two different pictures. The layout of the store changes no group.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from itertools import accumulate, groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.cores import CORES
from pitviper.duplicates.grouping import group
from pitviper.duplicates.matching import Matcher
from pitviper.duplicates.sketches import Sketches, sketch
from pitviper.duplicates.strictness import DEFAULT_STRICTNESS, IDENTICAL, STRICTNESSES, TOLERANCES
from pitviper.errors import InvalidRequest
from pitviper.index.snapshot import Snapshot

_AT_ONCE = 256
# More would only wait for the GIL, each with a tree in memory.
_THREADS = min(CORES, 4)

Progress = Callable[[int, int], None]
"""Takes how many thumbnails have been read, and how many there are to read."""


class Copy(NamedTuple):
    path: bytes
    size: int
    """Of the file, in bytes."""
    identical_to: bytes | None
    """The first file of its group with the same bytes, if that is another."""


def find_duplicates(
    snapshot: Snapshot, strictness: str = DEFAULT_STRICTNESS, progress: Progress = lambda *_: None
) -> list[list[Copy]]:
    """Each group has its best copy first. Those whose other copies take the most room come first."""
    if strictness not in STRICTNESSES:
        raise InvalidRequest(f"the strictness must be one of {', '.join(STRICTNESSES)}, not {strictness!r}")
    if snapshot.manifest.images < 2:
        return []
    numbers = np.arange(snapshot.manifest.images)
    hashes = b"".join(snapshot.catalogs[s].content_hash(row) for s, row in snapshot.live_places(numbers))
    # Of the files with the same bytes, one stands for all.
    _, distinct, contents = np.unique(np.frombuffer(hashes, "V16"), return_index=True, return_inverse=True)
    if strictness == IDENTICAL:
        labels, grades = np.arange(len(distinct)), np.zeros(len(distinct), np.int32)
    else:
        threads = ThreadPoolExecutor(_THREADS)
        try:
            sketches = _sketch_all(snapshot, distinct, threads, progress)
            thumbnail = partial(_thumbnail, snapshot, distinct)
            labels = group(Matcher(sketches, TOLERANCES[strictness], thumbnail), threads)
        finally:
            threads.shutdown(cancel_futures=True)
        grades = sketches.grade
    groups = _listed(snapshot, labels[contents], contents, grades[contents])
    return sorted(groups, key=lambda copies: (-sum(copy.size for copy in copies[1:]), copies[0].path))


def _thumbnail(snapshot: Snapshot, numbers: NDArray[np.int64], picture: int) -> bytes:
    return snapshot.thumbnail(snapshot.place(numbers[picture]))


def _sketch_all(
    snapshot: Snapshot, numbers: NDArray[np.int64], threads: Executor, progress: Progress
) -> Sketches:
    sketches, picture_of = Sketches.empty(len(numbers)), np.zeros(snapshot.manifest.images, np.int64)
    picture_of[numbers] = np.arange(len(numbers))

    def fill(batch: NDArray[np.int64]) -> int:
        thumbnails = [snapshot.thumbnail(place) for place in snapshot.live_places(batch)]
        sketches.put(picture_of[batch], sketch(thumbnails))
        return len(batch)

    batches = np.split(snapshot.in_stored_order(numbers), range(_AT_ONCE, len(numbers), _AT_ONCE))
    for done in accumulate(threads.map(fill, batches)):
        progress(done, len(numbers))
    return sketches


def _listed(
    snapshot: Snapshot, labels: NDArray[np.int64], contents: NDArray[np.int64], grades: NDArray[np.int32]
) -> Iterator[list[Copy]]:
    numbers = np.flatnonzero(np.bincount(labels)[labels] > 1)
    paths = [snapshot.path(place) for place in snapshot.live_places(numbers)]
    sizes = snapshot.column("size", numbers)
    # Among equals the shortest path is best, since `photo copy.jpg` is made from `photo.jpg`.
    columns = labels[numbers], -grades[numbers], -sizes, np.array([len(path) for path in paths])
    rows = sorted(zip(*(c.tolist() for c in columns), paths, contents[numbers].tolist(), strict=True))
    for _, members in groupby(rows, itemgetter(0)):
        firsts: dict[int, bytes] = {}
        copies = []
        for _, _, size, _, path, content in members:
            copies.append(Copy(path, -size, firsts.get(content)))
            firsts.setdefault(content, path)
        yield copies
