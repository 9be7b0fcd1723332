"""The calls of `coordinator.proto`."""

import logging
from functools import partial

from pitviper.coordinator.browsing.browser import Browser
from pitviper.coordinator.collections.following import Follower
from pitviper.coordinator.collections.generations import Generations, Pins
from pitviper.coordinator.examples import absence_of
from pitviper.coordinator.learning.lessons import Lessons
from pitviper.coordinator.learning.study import study
from pitviper.coordinator.paging import Pager
from pitviper.coordinator.responses.cursors import unseal
from pitviper.coordinator.responses.descriptions import describe_images
from pitviper.coordinator.search import Search
from pitviper.coordinator.workers.cluster import Cluster
from pitviper.coordinator.workers.fanout import Fanout
from pitviper.coordinator.workers.status import status_of
from pitviper.coordinator.workers.stored_rows import RowsFromWorkers, read_mapped
from pitviper.errors import NotFound, PitviperError
from pitviper.index.store import Store
from pitviper.proto.links import Handlers
from pitviper.proto.transport import contract_of
from pitviper.proto.v1 import coordinator_pb2 as wire

_log = logging.getLogger(__name__)


class Coordinator:
    def __init__(
        self, store: Store, cluster: Cluster, name: str = "coordinator", *, is_beside_workers: bool = True
    ) -> None:
        self._cluster, self._name, self._fanout = cluster, name, Fanout(cluster)
        self._generations = Generations(store, cluster)
        self._read_rows = read_mapped if is_beside_workers else RowsFromWorkers(self._fanout)
        self._browser = Browser(self._fanout, self._read_rows)
        self._follower: Follower | None = None
        self._lessons, self._pager = Lessons(), Pager()
        self.handlers: Handlers = {
            "Search": self.search,
            "Browse": self.browse,
            "Study": self.study,
            "ListCollections": self.list_collections,
            "GetThumbnail": self.get_thumbnail,
            "DescribeImages": self.describe_images,
            "CatchUp": self.catch_up,
            "GetStatus": self.get_status,
            "Greet": self.greet,
        }

    def follow_store(self) -> None:
        self._generations.is_followed = True
        self._follower = Follower(self._generations, self._cluster)

    def close(self) -> None:
        if self._follower:
            self._follower.close()
        self._cluster.peers.close()

    def why_not_ready(self) -> str:
        """Empty if it is."""
        return (self._follower.why_not_ready if self._follower else "") or self._cluster.why_not_ready()

    def greet(self, _: wire.GreetRequest) -> wire.Greeting:
        contract = contract_of(wire.DESCRIPTOR.services_by_name["Coordinator"])
        return wire.Greeting(name=self._name, contract=contract, why_not_ready=self.why_not_ready())

    def get_status(self, _: wire.StatusRequest) -> wire.ClusterStatus:
        status = status_of(
            self._cluster,
            self._generations.manifests(),
            self._follower.faults.copy() if self._follower else {},
        )
        status.coordinator = self._name
        return status

    def search(self, request: wire.SearchRequest) -> wire.SearchResponse:
        taught = self._lessons.named_in(request) if request.lessons else None
        if taught and taught.lacking:
            return wire.SearchResponse(lacking_lessons=taught.lacking)
        after = unseal(request)
        return self._generations.read(
            lambda pins: Search(request, after, pins, self._read_rows, self._pager, taught).run(self._fanout),
            after.generations if after else {},
        )

    def browse(self, request: wire.BrowseRequest) -> wire.BrowseResponse:
        return self._generations.read(partial(self._browser.browse, request), {})

    def study(self, request: wire.StudyRequest) -> wire.StudyResponse:
        return self._generations.read(
            lambda pins: study(request, pins[request.collection], self._read_rows), {}
        )

    def list_collections(self, request: wire.ListCollectionsRequest) -> wire.ListCollectionsResponse:
        if request.HasField("name"):
            return wire.ListCollectionsResponse(collections=[self._describe(request.name)])
        response = wire.ListCollectionsResponse()
        for name in self._generations.names():
            try:
                response.collections.append(self._describe(name))
            except PitviperError as error:
                _log.warning("collection %r is left out: %s", name, error)
        return response

    def get_thumbnail(self, request: wire.ImageName) -> wire.Thumbnail:
        return self._generations.read(partial(_thumbnail, request), {})

    def describe_images(self, request: wire.ImageNames) -> wire.Descriptions:
        return self._generations.read(partial(describe_images, request), {})

    def catch_up(self, commit: wire.Commit) -> wire.Commit:
        name, generations = commit.collection, self._generations
        if self._follower:
            self._follower.expect(name, commit.generation)
        else:
            generations.forget([name])
        searched = generations.current(name).manifest.generation if name in generations.names() else 0
        return wire.Commit(collection=name, generation=searched)

    def _describe(self, name: str) -> wire.Collection:
        manifest = self._generations.current(name).manifest
        features = manifest.searchable
        return wire.Collection(
            name=name,
            images=manifest.images,
            folder=manifest.folder,
            features=features.names,
            groups=features.groups,
            follows_links=manifest.origin.follows_links,
        )


def _thumbnail(image: wire.ImageName, pins: Pins) -> wire.Thumbnail:
    snapshot = pins[image.collection].snapshot
    (place,) = snapshot.locate([image.path])
    if place is None:
        raise NotFound(absence_of([image]))
    return wire.Thumbnail(jpeg=snapshot.thumbnail(place))
