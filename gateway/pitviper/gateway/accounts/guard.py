"""The one place where access to the index is enforced: between the search service and the coordinator.

Nothing reaches the index but by these calls. A name is refused before anyone looks whether it exists, so a
forbidden collection cannot be told from a missing one. Errors that tell of the server's insides end here.
"""

import logging
from collections.abc import Callable, Collection

from pitviper.errors import (
    Denied,
    InvalidRequest,
    NotFound,
    Overloaded,
    PitviperError,
    StoreError,
    Unavailable,
    UnknownCollection,
)
from pitviper.gateway.accounts.viewer import Viewer
from pitviper.gateway.calls import CoordinatorCalls
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.telemetry.metrics import REFUSALS

_log = logging.getLogger(__name__)


class Guard:
    def __init__(self, coordinator: CoordinatorCalls, viewer: Viewer) -> None:
        self._coordinator, self._viewer = coordinator, viewer

    def search(self, request: wire.SearchRequest) -> wire.SearchResponse:
        return self._call(self._coordinator.search, request, _named_in(request))

    def browse(self, request: wire.BrowseRequest) -> wire.BrowseResponse:
        return self._call(self._coordinator.browse, request, _named_in(request.among))

    def list_collections(self, request: wire.ListCollectionsRequest) -> wire.ListCollectionsResponse:
        if request.HasField("name"):
            return self._call(self._coordinator.list_collections, request, [request.name])
        listed = self._call(self._coordinator.list_collections, request, ()).collections
        return wire.ListCollectionsResponse(collections=[c for c in listed if self._viewer.may_see(c.name)])

    def get_thumbnail(self, request: wire.ImageName) -> wire.Thumbnail:
        return self._call(self._coordinator.get_thumbnail, request, [request.collection])

    def describe_images(self, request: wire.ImageNames) -> wire.Descriptions:
        collections = dict.fromkeys(image.collection for image in request.images)
        return self._call(self._coordinator.describe_images, request, collections)

    def catch_up(self, commit: wire.Commit) -> wire.Commit:
        return self._call(self._coordinator.catch_up, commit, [commit.collection])

    def get_status(self, request: wire.StatusRequest) -> wire.ClusterStatus:
        raise Denied("the status is for admins: give an admin's token")

    def hidden_folders(self) -> list[bytes]:
        listed = self._call(self._coordinator.list_collections, wire.ListCollectionsRequest(), ()).collections
        return [c.folder for c in listed if c.folder and not self._viewer.may_see(c.name)]

    def _call[Request, Response](
        self, call: Callable[[Request], Response], request: Request, collections: Collection[str]
    ) -> Response:
        check_rights(self._viewer, collections)
        try:
            return call(request)
        except UnknownCollection:
            raise unknown_to(self._viewer, collections) from None
        except InvalidRequest, NotFound:
            raise
        except Overloaded as error:
            raise Overloaded("the server is overloaded: try again shortly") from error
        except PitviperError as error:
            raise Unavailable(_withheld(error)) from error


def check_rights(viewer: Viewer, collections: Collection[str]) -> None:
    for name in collections:
        if not viewer.may_see(name):
            REFUSALS.labels("collection").inc()
            raise unknown_to(viewer, [name])


def unknown_to(viewer: Viewer, names: Collection[str]) -> UnknownCollection:
    hint = (
        "" if viewer.name or viewer.sees_all else ": a private one needs a user name and password, or a token"
    )
    return UnknownCollection(f"unknown collection {' or '.join(repr(n[:300]) for n in names)}{hint}")


def told_to(viewer: Viewer, error: PitviperError) -> str:
    """The gateway's own database fails with its address in the message."""
    return _withheld(error) if isinstance(error, StoreError) and not viewer.is_admin else str(error)


def _withheld(error: PitviperError) -> str:
    _log.warning("a request failed: %s", error)
    return "the server cannot answer this now: its log has the cause"


def _named_in(request: wire.SearchRequest) -> Collection[str]:
    names = list(request.collections)
    for method in request.methods:
        names += method.collections
    for example in request.examples:
        if example.HasField("indexed"):
            names.append(example.indexed.collection)
        elif example.extracted.HasField("words_of"):
            names.append(example.extracted.words_of.collection)
    names += [image.collection for image in request.only]
    return dict.fromkeys(names)
