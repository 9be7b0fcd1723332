"""Which rows of a segment may be results: the live ones that lie in a folder and hold some words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.features.kinds import WORD
from pitviper.index.arrays import Arrays
from pitviper.index.catalog import Catalog
from pitviper.index.snapshot import Snapshot
from pitviper.proto.v1 import coordinator_pb2 as wire

Mask = NDArray[np.bool_]


class Filter(NamedTuple):
    folders: tuple[bytes, ...] = ()
    required: tuple[tuple[str, str, bytes], ...] = ()
    """For each text group, its name, its version and the row of words."""

    @classmethod
    def of(cls, request: wire.SearchRequest) -> Filter:
        required = ((words.group, words.version, words.required) for words in request.words if words.required)
        return cls(tuple(request.folders), tuple(required))

    def allowed(self, snapshot: Snapshot, segment: int) -> Mask:
        stored, allowed = snapshot.manifest.segments[segment], ~snapshot.deleted(segment)
        if self.folders:
            allowed &= _in_folders(snapshot.catalogs[segment], self.folders)
        if self.required:
            groups, holds = snapshot.manifest.searchable.groups, np.zeros_like(allowed)
            for name, version, row in self.required:
                if name in groups and groups[name].version == version:
                    holds |= _holding(
                        snapshot.store.read_arrays(snapshot.collection, stored.groups[name]), row
                    )
            allowed &= holds
        return allowed


def _in_folders(catalog: Catalog, folders: Sequence[bytes]) -> Mask:
    content, starts = catalog.path_bytes, catalog.path_starts
    sizes, inside = np.diff(starts), np.zeros(len(starts) - 1, np.bool_)
    for folder in folders:
        rows = np.flatnonzero(sizes > len(folder))
        for offset, byte in enumerate(folder):
            if not len(rows):
                break
            rows = rows[content[starts[rows] + offset] == byte]
        inside[rows] = True
    return inside


def _holding(file: Arrays, row: bytes) -> Mask:
    terms, starts = np.frombuffer(row, WORD)["term"], file["starts"]
    held = np.zeros(len(file["row_starts"]) - 1, np.int32)
    # The two lines are the same for a term that the segment lacks.
    for first, end in zip(
        file["terms"].searchsorted(terms), file["terms"].searchsorted(terms, "right"), strict=True
    ):
        held[file["postings"][starts[first] : starts[end]]] += 1
    return np.equal(held, len(terms))
