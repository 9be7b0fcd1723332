"""The workers, the shards that each should hold, and the shards that each says it does."""

import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pitviper.coordinator.workers.placement import Layout, place
from pitviper.index.manifest import Manifest, Segment
from pitviper.proto.discovery import Discovery
from pitviper.proto.files import wire_file
from pitviper.proto.links import Link
from pitviper.proto.peers import Peer, Peers
from pitviper.proto.security import Security
from pitviper.proto.v1 import worker_pb2 as wire

# A worker keeps its shards through a restart, so that nobody else fetches them for nothing.
ABSENCE_SECONDS = 15


class Shard(NamedTuple):
    message: wire.Shard
    size: int
    workers: Sequence[str]


class Cluster:
    """Readers take no lock: what they read is replaced whole, and a stale view costs at most a retry."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.peers = layout, Peers(wire.DESCRIPTOR.services_by_name["Worker"])
        self.shards: dict[str, dict[str, Shard]] = {}
        """By collection and key."""
        self._manifests: dict[str, Sequence[Manifest]] = {}
        self._heard_at: dict[str, float] = {}
        self._named: dict[str, Peer] = {}
        self._placed_among: list[str] = []
        self._held: dict[str, frozenset[str]] = {}
        self._lock = threading.Lock()

    @classmethod
    def of(cls, links: Mapping[str, Link], layout: Layout | None = None) -> Cluster:
        """Of workers that are always there, and load a shard when a query needs it."""
        cluster = cls(layout or Layout())
        cluster.peers.add_local(links)
        cluster._named = {peer.name: peer for peer in cluster.peers.all}
        cluster._placed_among = list(links)
        return cluster

    def follow(self, discovery: Discovery, security: Security) -> None:
        self.peers.follow(discovery, security, self._question, self._hear)

    def want(self, collection: str, manifests: Sequence[Manifest]) -> None:
        """The generation that is searched, and the next if there is one. None for a removed collection."""
        with self._lock:
            if self._manifests.get(collection, []) != manifests:
                self._manifests = {c: m for c, m in (self._manifests | {collection: manifests}).items() if m}
                self._place([collection])
                self.peers.ask_now()

    def key_of(self, catalog: str, group: str) -> str:
        """A shard is known by its segment's catalog, whose name no other segment has."""
        return f"{catalog}/{group}" if self.layout.shard_by == "features" else catalog

    def warm(self, collection: str, key: str) -> list[Peer]:
        """Those that are meant to hold it, or else any that do while it is on its way to them."""
        return self._holding(key, self._placed(collection, key)) or self.all_warm(collection, key)

    def all_warm(self, collection: str, key: str) -> list[Peer]:
        return self._holding(key, self._admitted(collection))

    def meant(self, collection: str, key: str) -> list[Peer]:
        """Those that are up and should load it. With none, any that may."""
        return self._up(self._placed(collection, key)) or self.cold(collection, key)[:1]

    def cold(self, collection: str, key: str) -> list[Peer]:
        """Every worker that could load it, and first those that are meant to."""
        admitted = self._admitted(collection)
        names = dict.fromkeys(
            [*self._placed(collection, key), *place({key: 0}, admitted, len(admitted))[key]]
        )
        return self._up(names)

    def why_not_ready(self) -> str:
        reports = [peer.report for peer in self.peers.up() if peer.report]
        faults = (
            () if any(report.held for report in reports) else (f for r in reports for f in r.faults.values())
        )
        return self.peers.why_none_is_up() or next((f"no worker can load a shard: {f}" for f in faults), "")

    def is_ready_for(self, collection: str, manifest: Manifest) -> bool:
        """Whether no query would wait for a shard to be fetched. A damaged one is refused at once."""
        return all(
            self.warm(collection, key)
            or any(peer.report and key in peer.report.faults for peer in self.peers.up())
            for segment in manifest.segments
            for key, _ in self._shards_of(segment)
        )

    def _placed(self, collection: str, key: str) -> Sequence[str]:
        shard = self.shards.get(collection, {}).get(key)
        return shard.workers if shard else ()

    def _admitted(self, collection: str) -> list[str]:
        return [name for name in self._named if self.layout.admits(collection, name)]

    def _holding(self, key: str, names: Sequence[str]) -> list[Peer]:
        return self._up(name for name in names if key in self._held.get(name, ()))

    def _up(self, names: Iterable[str]) -> list[Peer]:
        return [peer for name in names if (peer := self._named.get(name)) and not peer.fault]

    def _question(self, peer: Peer) -> tuple[str, wire.HoldRequest]:
        held = self._held.get(peer.name, frozenset())
        # It keeps a shard that has moved away until the new holders have it.
        shards = (
            shard.message
            for collection in self.shards.values()
            for key, shard in collection.items()
            if peer.name in shard.workers
            or (key in held and len(self._holding(key, shard.workers)) < len(shard.workers))
        )
        return "Hold", wire.HoldRequest(shards=shards)

    def _hear(self, peer: Peer) -> None:
        with self._lock:
            now = self._heard_at[peer.name] = time.monotonic()
            self._heard_at = {name: at for name, at in self._heard_at.items() if now - at < ABSENCE_SECONDS}
            named = {
                name: peer if name == peer.name else self._named[name] for name in sorted(self._heard_at)
            }
            self._named = named
            self._held = {name: keys for name, keys in self._held.items() if name in named}
            self._held[peer.name] = frozenset(peer.report.held)
            # Otherwise the first to answer would be told to load everything.
            if list(named) != self._placed_among and self.peers.are_all_heard():
                self._placed_among = list(named)
                self._place(list(self._manifests))
                self.peers.ask_now()

    def _place(self, collections: Sequence[str]) -> None:
        placed = {collection: self._placement_of(collection) for collection in collections}
        self.shards = {collection: shards for collection, shards in (self.shards | placed).items() if shards}

    def _placement_of(self, collection: str) -> dict[str, Shard]:
        workers = [name for name in self._placed_among if self.layout.admits(collection, name)]
        shards: dict[str, Shard] = {}
        for manifest in self._manifests.get(collection, ()):
            files = {key: files for segment in manifest.segments for key, files in self._shards_of(segment)}
            sizes = {key: sum(file.size for file in own) for key, own in files.items()}
            copies = self.layout.copies(len(files), manifest.images, len(workers))
            for key, names in place(sizes, workers, copies).items():
                earlier = shards[key].workers if key in shards else ()
                message = wire.Shard(key=key, collection=collection, files=files[key])
                shards[key] = Shard(message, sizes[key], sorted({*earlier, *names}))
        return shards

    def _shards_of(self, segment: Segment) -> Iterator[tuple[str, list[wire.File]]]:
        files: dict[str, list[wire.File]] = {}
        for group, file in segment.groups.items():
            key = self.key_of(segment.catalog.name, group)
            files.setdefault(key, [wire_file(segment.catalog)]).append(wire_file(file))
        return iter(files.items())
