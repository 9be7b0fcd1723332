"""One step of browsing, on the generation that it has pinned."""

from pitviper.coordinator.filters import Filter
from pitviper.coordinator.generations import Pins
from pitviper.coordinator.listing import list_images
from pitviper.coordinator.sampling import draw
from pitviper.proto.v1 import coordinator_pb2 as wire


def browse(request: wire.BrowseRequest, pins: Pins) -> wire.BrowseResponse:
    among, response = request.among, wire.BrowseResponse()
    scope = pins[among.collections[0]].scope(Filter.of(among))
    paths = [path for step in request.steps for path in (*step.picked, *step.passed)]
    seen = {place for place in scope.snapshot.locate(paths) if place and scope.allowed[place[0]][place[1]]}
    drawn = [p for p in draw([scope], request.seed, 0, len(seen) + among.top) if p[:2] not in seen]
    columns = list(zip(*drawn[: among.top], strict=True)) or [(), (), ()]
    list_images(response.display, [scope.snapshot], columns, with_annotations=among.annotations)
    response.unseen = response.plausible = scope.count - len(seen)
    response.display.scores.extend(1 / response.unseen for _ in columns[0])
    return response
