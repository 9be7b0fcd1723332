"""What runs on Ray's nodes. A task can run twice: it only leaves files that no manifest names yet."""

import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache, lru_cache, partial
from importlib.metadata import version
from typing import Any, NamedTuple

import ray

from pitviper.annotations.fields import Fields
from pitviper.errors import Outdated, PitviperError, StoreError, Unavailable
from pitviper.features.groups import groups_of
from pitviper.index.address import StoreAddress
from pitviper.index.manifest import FORMAT_VERSION, FeatureSet, Manifest
from pitviper.index.merging import merge_here
from pitviper.index.segment import NewSegment
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.indexing.drafts import Draft, DraftBuilder
from pitviper.indexing.extraction import Extracted, ExtractionPool, Outcome, Task, Unextracted

MARKER = ".ray"
"""A key that the driver creates, so that a node can tell the store from an empty mount point."""


class Order(NamedTuple):
    """What all tasks of a run share."""

    store: StoreAddress
    collection: str
    feature_set: FeatureSet
    release: str


class Held(NamedTuple):
    """A picture whose rows and thumbnail wait in Ray's object store."""

    content_hash: bytes
    embedded: Fields
    batch: Any
    position: int


def release() -> str:
    return f"{version('pitviper')} (format {FORMAT_VERSION})"


def extract(
    order: Order, folder: bytes, tasks: Sequence[Task]
) -> tuple[tuple[str, list[Held | Unextracted]], list[Outcome]]:
    """The first result is for the driver, and the second for `build`."""
    with _on_this_node(order):
        # In a child process, so that a decoder's crash is not taken for the loss of a Ray worker.
        pool = _pool(folder, order.feature_set.names)
        outcomes = [
            outcome if _is_as_scanned(folder, task) else Unextracted("it has changed", is_lasting=False)
            for task, outcome in pool.extract((task, task) for task in tasks)
        ]
    summary = [
        Held(outcome.content_hash, outcome.embedded, None, at) if isinstance(outcome, Extracted) else outcome
        for at, outcome in enumerate(outcomes)
    ]
    return (_node(), summary), outcomes


def build(order: Order, base: Manifest | None, drafts: Sequence[Draft[Held]]) -> tuple[str, NewSegment]:
    fetch = lru_cache(1)(ray.get)

    def whole(held: Held) -> Extracted:
        outcome = fetch(held.batch)[held.position]
        # A batch that is lost with its node is read again, from files that may have changed.
        if not isinstance(outcome, Extracted) or outcome.content_hash != held.content_hash:
            raise Outdated("a picture changed while it was being indexed")
        return outcome

    with _on_this_node(order) as store:
        snapshot = Snapshot(store, order.collection, base) if base else None
        with closing(DraftBuilder(store, snapshot, order.feature_set)) as builder:
            for source, annotations, held, twin in drafts:
                builder.add_draft(Draft(source, annotations, held and whole(held), twin))
            return _node(), builder.write(partial(store.write, order.collection))


def merge(order: Order, base: Manifest, segments: Sequence[int], most_rows: int) -> tuple[str, NewSegment]:
    with _on_this_node(order) as store:
        snapshot = Snapshot(store, order.collection, base)
        with closing(merge_here(snapshot, segments, most_rows)) as builder:
            return _node(), builder.write(partial(store.write, order.collection))


@contextmanager
def _on_this_node(order: Order) -> Iterator[Store]:
    """Refuses a node that would make another index than the driver's, and names it in every error."""
    try:
        if release() != order.release:
            raise Unavailable(f"it has Pitviper {release()}, not {order.release}")
        installed = {group.name: (group.version, group.kind) for group in groups_of(order.feature_set.names)}
        for name, group in order.feature_set.groups.items():
            if installed.get(name) != (group.version, group.kind):
                raise Unavailable(f"it lacks version {group.version} of the features {name}")
        yield _open(order.store)
    except PitviperError as error:
        raise type(error)(f"Ray node {_node()}: {error}") from None
    except OSError as error:
        raise StoreError(f"Ray node {_node()}: {error}") from None


@cache
def _open(address: StoreAddress) -> Store:
    store = Store(address)
    if store.medium.size(MARKER) is None:
        raise Unavailable(f"it does not see the store {address}, which every node must")
    return store


@lru_cache(1)
def _pool(folder: bytes, features: Sequence[str]) -> ExtractionPool[Task]:
    return ExtractionPool(folder, features, processes=1)


def _is_as_scanned(folder: bytes, task: Task) -> bool:
    """Another machine may have another file at the same path."""
    with suppress(OSError):
        return bool(task.upload) or os.stat(os.path.join(folder, task.path)).st_size == task.size
    return True  # Extraction has met the same error.


def _node() -> str:
    return f"{socket.gethostname()} ({ray.util.get_node_ip_address()})"
