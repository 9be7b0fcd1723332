"""Take images or features out of a collection, at the user's word. The folder is never touched."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from pitviper.errors import InvalidRequest, NotFound, Outdated
from pitviper.features.groups import unpinned
from pitviper.index.garbage import collect_garbage
from pitviper.index.manifest import read_manifest
from pitviper.index.merging import merge_segments
from pitviper.index.naming import relative_path
from pitviper.index.rows import MAX_ROWS
from pitviper.index.snapshot import ABSENT, Snapshot
from pitviper.index.store import Store
from pitviper.index.writer import Change, Writer
from pitviper.indexing.scan import folders_of
from pitviper.indexing.unclaimed import UNCLAIMED, Unclaimed


def remove_images(
    store: Store, collection: str, paths: Sequence[bytes], grace: float | None
) -> Sequence[bytes]:
    """A path may be a subfolder's. If one matches nothing, nothing is removed. Returns what was."""

    def change(base: Snapshot) -> Change:
        removed, unclaimed = _images_at(base, paths), Unclaimed(base)
        # A file that stays in the folder comes back, and must find what tables and editors said.
        staying = [path for path in removed if os.path.exists(os.path.join(base.manifest.folder, path))]
        kept = [unclaimed.keep(place) for place in base.locate(staying) if place and not base.upload(place)]
        return Change(removed=removed, documents={UNCLAIMED: unclaimed.document} if any(kept) else {})

    return _commit(store, collection, grace, change).removed


def remove_features(store: Store, collection: str, features: Sequence[str], grace: float | None) -> None:
    def change(base: Snapshot) -> Change:
        held = base.manifest.feature_set.names
        dropped = set()
        for feature in features:
            if not (
                named := [name for name in held if feature in (name, unpinned(name), name.partition(":")[0])]
            ):
                raise NotFound(
                    f"collection {collection!r} has no features {feature!r}, only {', '.join(held)}"
                )
            dropped.update(named)
        if dropped == set(held):
            raise InvalidRequest(f"that would leave {collection!r} with no features: add others first")
        return Change(dropped_features=dropped)

    _commit(store, collection, grace, change)


def _commit(store: Store, collection: str, grace: float | None, plan: Callable[[Snapshot], Change]) -> Change:
    while True:
        read_manifest(store, collection)
        with suppress(Outdated), (writer := Writer(store, collection)).reading_base():
            if writer.base:
                writer.commit(change := plan(writer.base))
                break
    merge_segments(store, collection, MAX_ROWS)
    collect_garbage(store, collection, grace)
    return change


def _images_at(base: Snapshot, given: Sequence[bytes]) -> list[bytes]:
    paths = [relative_path(path, base.manifest.folder) for path in given]
    known = base.numbers(paths) != ABSENT
    images = {path for path, is_image in zip(paths, known, strict=True) if is_image}
    if subfolders := {path + b"/" for path in paths if path not in images}:
        unused = set(subfolders)
        for segment, catalog in enumerate(base.catalogs):
            for path in map(catalog.path, np.flatnonzero(~base.deleted(segment)).tolist()):
                if holding := subfolders.intersection(folders_of(path)):
                    images.add(path)
                    unused -= holding
        if unused:
            name = os.fsdecode(min(unused)[:-1])
            raise NotFound(f"{name!r} is not in collection {base.collection!r}, so nothing was removed")
    return sorted(images)
