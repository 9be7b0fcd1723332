"""The calls of `coordinator.proto`, by which alone a gateway reaches the index."""

from typing import Protocol

from pitviper.gateway.accounts.viewer import Viewer
from pitviper.gateway.queries import Learnt
from pitviper.proto.v1 import coordinator_pb2 as wire


class CoordinatorCalls(Protocol):
    def search(self, request: wire.SearchRequest) -> wire.SearchResponse: ...
    def browse(self, request: wire.BrowseRequest) -> wire.BrowseResponse: ...
    def list_collections(self, request: wire.ListCollectionsRequest) -> wire.ListCollectionsResponse: ...
    def get_thumbnail(self, request: wire.ImageName) -> wire.Thumbnail: ...
    def describe_images(self, request: wire.ImageNames) -> wire.Descriptions: ...
    def catch_up(self, commit: wire.Commit) -> wire.Commit: ...
    def get_status(self, request: wire.StatusRequest) -> wire.ClusterStatus: ...


class GatewayCalls(CoordinatorCalls, Protocol):
    """With the one that a gateway makes for itself, and never for a viewer."""

    def study(self, request: wire.StudyRequest) -> wire.StudyResponse: ...


class Learning(Protocol):
    """It spares a search that does not learn the import of a database's libraries."""

    usual_scope: str

    def search(
        self, coordinator: CoordinatorCalls, request: wire.SearchRequest, scope: str, viewer: Viewer
    ) -> tuple[wire.SearchResponse, Learnt]: ...
