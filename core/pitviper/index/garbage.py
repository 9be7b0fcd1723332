"""Delete the files that nothing needs, and whole collections.

A file that has left the manifest stays for a grace period, for the queries and page cursors that
still use it. A file that was never in one may be a stalled writer's, so a commit comes first that
bars all such files from later manifests. Safety thus rests on no clock and no lock. The file of a
removed upload goes the same way: no query needs it.
"""

import time
from contextlib import suppress
from itertools import pairwise

from pitviper.errors import CommitConflict, NotFound, StoreError
from pitviper.index.catalog import UPLOAD
from pitviper.index.history import manifests_on_record
from pitviper.index.manifest import publish_manifest, read_manifest
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import REMOVED, Store, is_valid_name


def collect_garbage(
    store: Store, collection: str, grace: float | None = None, *, forget_past: bool = False
) -> None:
    """The usual grace is the collection's own.

    With `forget_past`, earlier generations get none. Other writers' new files still do.
    """
    # Listed first, so that any file which the sweep below deletes was written before its commit.
    files = store.files(collection)
    try:
        latest = read_manifest(store, collection)
    except NotFound:
        return
    deadline = time.time() - (latest.origin.grace if grace is None else grace)
    record, kept = list(manifests_on_record(store, collection, latest)), [latest]
    for newer, older in pairwise(record):
        if forget_past or newer.committed_at <= deadline:
            break
        kept.append(older)
    needed = {file.name for manifest in kept for file in manifest.files}
    dead = {file.name for manifest in record[len(kept) :] for file in manifest.files} - needed
    store.expire_manifests(collection, kept[-1].generation - 1)
    for name in dead:
        store.delete(collection, name)
    unnamed = {name for name, written in files.items() if written <= deadline} - needed - dead
    if strays := _without_uploads(unnamed, Snapshot(store, collection, latest)):
        following = latest.generation + 1
        sweep = latest.changed(generation=following, swept_generation=following, committed_at=time.time())
        with suppress(CommitConflict):  # A writer is at work, and the next run will do.
            publish_manifest(store, collection, sweep)
            for name in strays:
                store.delete(collection, name)


def _without_uploads(names: set[str], latest: Snapshot) -> set[str]:
    uploads = {name for name in names if name.endswith(f".{UPLOAD}")}
    # An upload may be a picture's only copy, so all stay unless the catalogs can be read.
    with suppress(StoreError):
        uploads = {file.name for file in latest.uploads()} if uploads else uploads
    return names - uploads


def remove_collection(store: Store, collection: str) -> None:
    """It reads no manifest, so it also removes a damaged collection, or finishes an interrupted removal."""
    if not is_valid_name(collection) or not (store.holds(collection) or store.files(collection)):
        read_manifest(store, collection)
    store.check_room_for(collection)
    while True:
        generation, files = store.latest_generation(collection), store.files(collection)
        with suppress(CommitConflict):
            store.create_manifest(collection, generation + 1, REMOVED)
            break
    store.expire_manifests(collection, generation)
    store.delete_notes(collection)
    store.delete_previews(collection, store.previews(collection))
    for name in files:
        store.delete(collection, name)
