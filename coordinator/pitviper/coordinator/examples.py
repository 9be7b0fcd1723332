"""The rows of a request's examples. A marked image that has left its collection does not end a search."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pitviper.coordinator.generations import Pins
from pitviper.errors import InvalidRequest, NotFound
from pitviper.features.kinds import Words
from pitviper.index.arrays import Arrays
from pitviper.index.group_file import read_row
from pitviper.index.manifest import Group
from pitviper.index.snapshot import Place, Snapshot
from pitviper.proto.v1 import coordinator_pb2 as wire

_NAMED = 3


class Marked(NamedTuple):
    relevance: float
    rows: Mapping[str, tuple[str, bytes]]
    """For each group, its version and the row."""


class RowReader:
    """It opens a segment's files once, as opening costs more than reading a row."""

    def __init__(self) -> None:
        self._opened: dict[tuple[Snapshot, int], list[tuple[str, Group, Arrays]]] = {}

    def rows_at(self, snapshot: Snapshot, place: Place) -> dict[str, tuple[str, bytes]]:
        if (key := (snapshot, place.segment)) not in self._opened:
            files = snapshot.manifest.segments[place.segment].groups
            self._opened[key] = [
                (name, group, snapshot.store.read_arrays(snapshot.collection, files[name]))
                for name, group in snapshot.manifest.searchable.groups.items()
            ]
        return {name: (g.version, read_row(g.kind, file, place.row)) for name, g, file in self._opened[key]}


def read_examples(
    examples: Sequence[wire.Example], pins: Pins, *, has_words: bool
) -> tuple[list[Marked], list[str]]:
    """The examples, and notices. Raises NotFound only if nothing is left to search by."""
    marked, departed, unknown, reader = [], [], [], RowReader()
    places = locate_all([example.indexed for example in examples if example.HasField("indexed")], pins)
    for example in examples:
        if not 0 < abs(example.relevance) <= 1:
            raise InvalidRequest(f"a relevance must be from -1 to 1, and not {example.relevance}")
        if not example.HasField("indexed"):
            marked.append(Marked(example.relevance, _extracted_rows(example.extracted, pins)))
            continue
        name = example.indexed
        home = pins[name.collection]
        if place := places[name.collection, name.path]:
            marked.append(Marked(example.relevance, reader.rows_at(home.snapshot, place)))
        elif former := home.history.find(name.path):
            marked.append(Marked(example.relevance, reader.rows_at(*former)))
            departed.append(name)
        else:
            unknown.append(name)
    if unknown and not marked and not has_words:
        raise NotFound(absence_of(unknown))
    notices = [f"{absence_of(departed)} any more, and counted as last indexed"] if departed else []
    return marked, notices + ([f"{absence_of(unknown)}, and did not count"] if unknown else [])


def locate_all(images: Sequence[wire.ImageName], pins: Pins) -> dict[tuple[str, bytes], Place | None]:
    paths = defaultdict(list)
    for image in images:
        paths[image.collection].append(image.path)
    return {
        (name, path): place
        for name, listed in paths.items()
        for path, place in zip(listed, pins[name].snapshot.locate(listed), strict=True)
    }


def _extracted_rows(features: wire.Features, pins: Pins) -> dict[str, tuple[str, bytes]]:
    rows = {group: (row.version, row.content) for group, row in features.groups.items()}
    if features.HasField("words_of"):
        snapshot = pins[features.words_of.collection].snapshot
        if place := snapshot.locate([features.words_of.path])[0]:
            groups = snapshot.manifest.searchable.groups
            rows |= {
                g: row
                for g, row in RowReader().rows_at(snapshot, place).items()
                if isinstance(groups[g].kind, Words)
            }
    return rows


def absence_of(images: Sequence[wire.ImageName]) -> str:
    paths = ", ".join(repr(os.fsdecode(image.path[:500])) for image in images[:_NAMED])
    others = f" and {len(images) - _NAMED:,} more" if len(images) > _NAMED else ""
    homes = " or ".join(dict.fromkeys(repr(image.collection) for image in images))
    return f"{paths}{others} {'is' if len(images) == 1 else 'are'} not in collection {homes}"
