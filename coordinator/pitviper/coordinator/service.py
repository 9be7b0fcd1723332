"""The calls of `coordinator.proto`."""

import logging
from collections.abc import Sequence
from functools import partial

from pitviper.coordinator.cursors import unseal
from pitviper.coordinator.examples import absence_of
from pitviper.coordinator.fanout import Fanout, Worker
from pitviper.coordinator.generations import Generations, Pins
from pitviper.coordinator.placement import ROWS_WORTH_A_CALL, divide
from pitviper.coordinator.search import Search
from pitviper.errors import NotFound, PitviperError
from pitviper.index.store import Store
from pitviper.proto.v1 import coordinator_pb2 as wire

_log = logging.getLogger(__name__)


class Coordinator:
    def __init__(
        self, store: Store, workers: Sequence[Worker], rows_worth_a_call: int = ROWS_WORTH_A_CALL
    ) -> None:
        self._fanout = Fanout(workers)
        placement = partial(divide, workers=len(workers), rows_worth_a_call=rows_worth_a_call)
        self._generations = Generations(store, placement)

    def search(self, request: wire.SearchRequest) -> wire.SearchResponse:
        after = unseal(request)
        return self._generations.read(
            lambda pins: Search(request, after, pins).run(self._fanout), after.generations if after else {}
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

    def _describe(self, name: str) -> wire.Collection:
        manifest = self._generations.current(name).manifest
        features = manifest.searchable
        return wire.Collection(
            name=name,
            images=manifest.images,
            folder=manifest.folder,
            features=features.names,
            groups=features.groups,
        )


def _thumbnail(image: wire.ImageName, pins: Pins) -> wire.Thumbnail:
    snapshot = pins[image.collection].snapshot
    (place,) = snapshot.locate([image.path])
    if place is None:
        raise NotFound(absence_of([image]))
    return wire.Thumbnail(jpeg=snapshot.thumbnail(place))
