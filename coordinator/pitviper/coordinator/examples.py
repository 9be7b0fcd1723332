"""The rows of a request's examples. A marked image that has left its collection does not end a search."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pitviper.coordinator.collections.generations import Pins
from pitviper.coordinator.workers.stored_rows import Image, RowReader, Rows
from pitviper.errors import InvalidRequest, NotFound
from pitviper.features.kinds import Words
from pitviper.index.snapshot import Place
from pitviper.proto.v1 import coordinator_pb2 as wire

_NAMED = 3


class Marked(NamedTuple):
    relevance: float
    rows: Mapping[str, tuple[str, bytes]]
    """For each group, its version and the row."""


def read_examples(
    examples: Sequence[wire.Example], pins: Pins, read_rows: RowReader, *, has_words: bool
) -> tuple[list[Marked], list[str]]:
    """The examples, and notices. Raises NotFound only if nothing is left to search by."""
    found: list[tuple[wire.Example, Image | None]] = []
    departed, unknown = [], []
    names = [e.indexed if e.HasField("indexed") else e.extracted.words_of for e in examples]
    places = locate_all([name for name in names if name.collection], pins)
    for example, name in zip(examples, names, strict=True):
        if not 0 < abs(example.relevance) <= 1:
            raise InvalidRequest(f"a relevance must be from -1 to 1, and not {example.relevance}")
        place = places.get((name.collection, name.path))
        if place or not example.HasField("indexed"):
            found.append((example, (pins[name.collection].snapshot, place) if place else None))
        elif former := pins[name.collection].history.find(name.path):
            found.append((example, former))
            departed.append(name)
        else:
            unknown.append(name)
    if unknown and not found and not has_words:
        raise NotFound(absence_of(unknown))
    stored = iter(read_rows([image for _, image in found if image]))
    marked = [_marked(example, image, next(stored) if image else {}) for example, image in found]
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


def _marked(example: wire.Example, image: Image | None, stored: Rows) -> Marked:
    rows = {group: (row.version, row.content) for group, row in example.extracted.groups.items()}
    for name, group in image[0].manifest.searchable.groups.items() if image else ():
        if example.HasField("indexed") or isinstance(group.kind, Words):
            rows[name] = group.version, stored[name]
    return Marked(example.relevance, rows)


def absence_of(images: Sequence[wire.ImageName]) -> str:
    paths = ", ".join(repr(os.fsdecode(image.path[:500])) for image in images[:_NAMED])
    others = f" and {len(images) - _NAMED:,} more" if len(images) > _NAMED else ""
    homes = " or ".join(dict.fromkeys(repr(image.collection) for image in images))
    return f"{paths}{others} {'is' if len(images) == 1 else 'are'} not in collection {homes}"
