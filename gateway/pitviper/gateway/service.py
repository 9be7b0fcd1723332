"""The one search service. It reaches the index only through the calls of `coordinator.proto`."""

import threading
from collections.abc import Sequence
from typing import IO, NamedTuple, Protocol

from pitviper.cores import CORES
from pitviper.errors import InvalidRequest, NotFound, UnreadablePicture
from pitviper.features.groups import PictureGroup, groups_of
from pitviper.gateway.options import SearchOptions
from pitviper.printable import printable
from pitviper.proto.v1 import coordinator_pb2 as wire

MAX_EXAMPLES = 1000
MAX_UPLOADED_PIXELS = 2_000_000_000
_NEUTRAL = 0.001


class CoordinatorCalls(Protocol):
    def search(self, request: wire.SearchRequest) -> wire.SearchResponse: ...
    def list_collections(self, request: wire.ListCollectionsRequest) -> wire.ListCollectionsResponse: ...
    def get_thumbnail(self, request: wire.ImageName) -> wire.Thumbnail: ...


class Indexed(NamedTuple):
    collection: str
    path: bytes


class Upload(NamedTuple):
    label: str
    """What an error calls it."""
    file: IO[bytes]


class Example(NamedTuple):
    picture: Indexed | Upload
    relevance: float = 1.0


class Result(NamedTuple):
    path: bytes
    score: float


def is_neutral(relevance: float) -> bool:
    return abs(relevance) <= _NEUTRAL


class SearchService:
    def __init__(self, coordinator: CoordinatorCalls, default_collection: str | None = None) -> None:
        self._coordinator, self._default = coordinator, default_collection
        # A decoded picture can take gigabytes, and more at once than there are cores gains nothing.
        self._decoders = threading.Semaphore(CORES)

    def collections(self) -> list[wire.Collection]:
        """By name, but with the default first: clients take the first that they see."""
        listed = self._coordinator.list_collections(wire.ListCollectionsRequest()).collections
        return sorted(listed, key=lambda collection: collection.name != self._default)

    def collection(self, name: str) -> wire.Collection:
        # A message cannot carry stray bytes. Escaping them changes no valid name.
        request = wire.ListCollectionsRequest(name=printable(name))
        return self._coordinator.list_collections(request).collections[0]

    def default_collection(self) -> str:
        if self._default:
            return self._default
        for collection in self.collections():
            return collection.name
        raise NotFound("the store has no collections: add one with `pitviper index FOLDER`")

    def thumbnail(self, image: Indexed) -> bytes:
        return self._coordinator.get_thumbnail(
            wire.ImageName(collection=image.collection, path=image.path)
        ).jpeg

    def search(self, collection: str, examples: Sequence[Example], options: SearchOptions) -> list[Result]:
        """Best first. With no examples, or only neutral ones, a random sample."""
        marked = [example for example in examples if not is_neutral(example.relevance)]
        if len(marked) > MAX_EXAMPLES:
            raise InvalidRequest(f"{len(marked):,} examples are past the limit of {MAX_EXAMPLES:,}")
        request = wire.SearchRequest(collection=collection, top=options.top, exact=options.exact)
        pixels = 0
        for picture, relevance in marked:
            if not -1 <= relevance <= 1:
                raise InvalidRequest(f"a relevance must be from -1 to 1, not {relevance}")
            if isinstance(picture, Indexed):
                name = wire.ImageName(collection=picture.collection, path=picture.path)
                request.examples.add(relevance=relevance, indexed=name)
            else:
                features, (width, height) = self._extract(picture, collection)
                request.examples.add(relevance=relevance, extracted=features)
                # A tiny file can take seconds to decode, so bytes are no bound on the work.
                if (pixels := pixels + width * height) > MAX_UPLOADED_PIXELS:
                    raise InvalidRequest(f"the examples are past the limit of {MAX_UPLOADED_PIXELS:,} pixels")
        response = self._coordinator.search(request)
        results = list(map(Result, response.paths, response.scores))
        if options.cutoff is None:
            return results
        # Scores are shown to six places, and one shown as 1.000000 must pass a cutoff of 1.
        return [result for result in results if round(result.score, 6) >= options.cutoff]

    def _extract(self, upload: Upload, collection: str) -> tuple[wire.Features, tuple[int, int]]:
        # Imported here, so that a search by indexed images does not load the decoders.
        from pitviper.features.picture import decode

        groups = [g for g in groups_of(self.collection(collection).features) if isinstance(g, PictureGroup)]
        with self._decoders:
            try:
                picture = decode(upload.file)
            except UnreadablePicture as error:
                raise UnreadablePicture(f"cannot read {upload.label}: {error}") from error
            rows = {g.name: wire.Row(version=g.version, content=g.extract(picture)) for g in groups}
        return wire.Features(groups=rows), picture.size
