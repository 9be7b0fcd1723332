"""The one search service. It reaches the index only through the calls of `coordinator.proto`."""

import threading
from collections.abc import Sequence
from typing import Protocol

from pitviper.annotations.fields import searchable_text
from pitviper.cores import CORES
from pitviper.errors import InvalidRequest, NotFound, UnreadablePicture
from pitviper.features.groups import FeatureGroup, TextGroup
from pitviper.gateway.answers import answer_of
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Answer, Indexed, Query, Upload, is_neutral
from pitviper.gateway.requests import check_limit, request_for, searchable_groups, searched_by
from pitviper.printable import printable
from pitviper.proto.v1 import coordinator_pb2 as wire

MAX_EXAMPLES = 1000
MAX_UPLOADED_PIXELS = 2_000_000_000


class CoordinatorCalls(Protocol):
    def search(self, request: wire.SearchRequest) -> wire.SearchResponse: ...
    def list_collections(self, request: wire.ListCollectionsRequest) -> wire.ListCollectionsResponse: ...
    def get_thumbnail(self, request: wire.ImageName) -> wire.Thumbnail: ...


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

    def search(self, query: Query, options: SearchOptions) -> Answer:
        marked = [example for example in query.examples if not is_neutral(example.relevance)]
        check_limit(len(marked), MAX_EXAMPLES, "examples")
        request = request_for(query, options, self.collection)
        pixels = 0
        for picture, relevance in marked:
            if not -1 <= relevance <= 1:
                raise InvalidRequest(f"a relevance must be from -1 to 1, not {relevance}")
            if isinstance(picture, Indexed):
                name = wire.ImageName(collection=picture.collection, path=picture.path)
                request.examples.add(relevance=relevance, indexed=name)
            else:
                features, (width, height) = self._extract(picture, self._groups_in(*searched_by(request)))
                if picture.indexed_as:
                    features.words_of.collection, features.words_of.path = picture.indexed_as
                request.examples.add(relevance=relevance, extracted=features)
                # A tiny file can take seconds to decode, so bytes are no bound on the work.
                if (pixels := pixels + width * height) > MAX_UPLOADED_PIXELS:
                    raise InvalidRequest(f"the examples are past the limit of {MAX_UPLOADED_PIXELS:,} pixels")
        return answer_of(self._coordinator.search(request), options, self._groups_in)

    def _groups_in(self, *collections: str) -> list[FeatureGroup]:
        return searchable_groups(map(self.collection, collections))

    def _extract(
        self, upload: Upload, groups: Sequence[FeatureGroup]
    ) -> tuple[wire.Features, tuple[int, int]]:
        # Imported here, so that a search by indexed images does not load the decoders.
        from pitviper.features.picture import decode

        with self._decoders:
            try:
                picture = decode(upload.file)
            except UnreadablePicture as error:
                raise UnreadablePicture(f"cannot read {upload.label}: {error}") from error
            texts = searchable_text({"embedded": picture.annotations})
            rows = {
                g.name: wire.Row(
                    version=g.version,
                    content=g.extract(texts) if isinstance(g, TextGroup) else g.extract(picture),
                )
                for g in groups
            }
        return wire.Features(groups=rows), picture.size
