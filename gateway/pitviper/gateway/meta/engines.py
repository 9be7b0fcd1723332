"""The other engines, as the search service sees them. Each call checks the viewer's rights itself.

A collection named ENGINE:NAME is that engine's. Listings come from memory, and never wait for an engine.
"""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from pitviper.cores import CORES
from pitviper.errors import InvalidRequest
from pitviper.gateway.accounts.guard import check_rights, unknown_to
from pitviper.gateway.accounts.viewer import Viewer
from pitviper.gateway.admission.turns import Turns
from pitviper.gateway.meta.engine import SEPARATOR, Engine, RemoteCollection
from pitviper.gateway.meta.paths import Paths, Urls
from pitviper.gateway.meta.search import Local, MetaSearch
from pitviper.gateway.meta.settings import read_engines
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.pictures.decoders import Source
from pitviper.gateway.pictures.locations import unsigned_url
from pitviper.gateway.queries import Answer, Encoded, Indexed, Query
from pitviper.index.store import is_valid_name
from pitviper.proto.security import is_loopback
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.telemetry.metrics import ENGINES

_log = logging.getLogger(__name__)


class Engines:
    def __init__(
        self, stated: Sequence[str], secret: bytes, origin: str, is_open: Callable[[str], bool]
    ) -> None:
        """`is_open` says whether anyone may fetch a collection's pictures from `origin`."""
        self._engines = {settings.name: Engine(settings) for settings in read_engines(stated)}
        self.paths, self._origin, self._is_open = Paths(secret), origin, is_open
        self.local_turns = Turns(2 * CORES)
        """For this server's part of a search, whose own turn is mostly spent waiting."""

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Follows each engine's list of collections. Leaving the block waits for none of them."""
        stopping = threading.Event()
        for engine in self._engines.values():
            address = engine.settings.address
            if address.password and not address.tls and not is_loopback(address.host):
                _log.warning("the password of engine %r goes as plain text: mrmls:// uses TLS", engine.name)
            ENGINES.labels(engine.name).set_function(engine.is_up.is_set)
            threading.Thread(target=engine.follow, args=(stopping,), name="listing", daemon=True).start()
        try:
            yield
        finally:
            stopping.set()
            for engine in self._engines.values():
                engine.relay.close()

    def owner_of(self, collection: str) -> Engine | None:
        name, separator, _ = collection.partition(SEPARATOR)
        return self._engines.get(name) if separator else None

    def link_to(self, image: Indexed) -> str | None:
        """Never a signed one, which would lend an engine its user's rights."""
        return unsigned_url(self._origin, image) if self._is_open(image.collection) else None

    def concern(self, query: Query, options: SearchOptions) -> bool:
        """Whether it searches a collection of theirs, or names one of their images."""
        return any(map(self.owner_of, _named_in(query, options)))

    def collections(self, viewer: Viewer) -> list[wire.Collection]:
        return [
            _described(collection)
            for engine in self._engines.values()
            for collection in (engine.collections or {}).values()
            if viewer.may_see(collection.name)
        ]

    def collection(self, viewer: Viewer, name: str) -> wire.Collection:
        engine = self._permitted(viewer, name)
        if engine.collections is None:
            # It may well exist, and a search of it and others must cost only a notice.
            return wire.Collection(name=name)
        return _described(engine.collections[name])

    def descriptions(self, viewer: Viewer, images: Sequence[Indexed]) -> dict[Indexed, wire.Description]:
        """Of those that are remote. Standard MRML tells nothing of an image but its URLs."""
        remote = [image for image in images if self.owner_of(image.collection)]
        for image in remote:
            self._located(viewer, image)
        return {image: wire.Description(is_indexed=True) for image in remote}

    def thumbnail(self, viewer: Viewer, image: Indexed) -> bytes:
        engine, urls = self._located(viewer, image)
        return engine.relay.thumbnail(urls)

    def original(self, viewer: Viewer, image: Indexed) -> Encoded:
        engine, urls = self._located(viewer, image)
        return engine.relay.original(urls)

    def search(
        self,
        viewer: Viewer,
        query: Query,
        options: SearchOptions,
        search_here: Callable[[Query, SearchOptions], Answer],
        open_here: Callable[[Indexed], Source],
    ) -> Answer:
        for name in _named_in(query, options):
            check_rights(viewer, [name])
            if self.owner_of(name):
                self._permitted(viewer, name)
        searched = options.collections or query.collections
        for leaf in options.leaves():
            is_remote = any(map(self.owner_of, (*leaf.collections, *searched)))
            if is_remote and leaf.collections != options.collections:
                raise InvalidRequest(
                    "a nested algorithm cannot choose its own collections in a search of another engine: "
                    "name them all for the whole search"
                )
        return MetaSearch(self, Local(viewer, search_here, open_here), query, options).answer()

    def _located(self, viewer: Viewer, image: Indexed) -> tuple[Engine, Urls]:
        return self._permitted(viewer, image.collection), self.paths.urls_of(image)

    def _permitted(self, viewer: Viewer, name: str) -> Engine:
        check_rights(viewer, [name])
        engine = self.owner_of(name)
        if engine and (is_valid_name(name) if engine.collections is None else name in engine.collections):
            return engine
        raise unknown_to(viewer, [name])


def _named_in(query: Query, options: SearchOptions) -> dict[str, None]:
    images = [example.picture for example in query.examples if isinstance(example.picture, Indexed)]
    searched = (name for leaf in options.leaves() for name in leaf.collections)
    return dict.fromkeys(
        [*query.collections, *searched, *(image.collection for image in (*images, *query.only))]
    )


def _described(collection: RemoteCollection) -> wire.Collection:
    return wire.Collection(name=collection.name, images=collection.images, groups=collection.groups)
