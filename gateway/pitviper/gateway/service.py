"""The one search service. It reaches the index only through the calls of `coordinator.proto`."""

import io
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from pitviper.errors import InvalidRequest, NotFound, PitviperError, UnreadablePicture
from pitviper.features.cropping import WHOLE, checked_region
from pitviper.features.groups import Box, FeatureGroup
from pitviper.gateway.accounts.guard import Guard, check_rights
from pitviper.gateway.accounts.viewer import OPERATOR, Viewer
from pitviper.gateway.answers import answer_of
from pitviper.gateway.browsing import Browse, Display, browse_request, display_of
from pitviper.gateway.calls import CoordinatorCalls, Learning
from pitviper.gateway.decoders import Caption, Extract, Source, caption_here, extract_here
from pitviper.gateway.definitions import OFF, USUAL
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Answer, Encoded, Example, Indexed, Learnt, Query, Upload, is_neutral
from pitviper.gateway.requests import check_limit, features_needed, request_for, searchable_groups
from pitviper.index.store import Store, StoredFile
from pitviper.printable import printable
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.telemetry.calls import answering
from pitviper.telemetry.metrics import Stage

if TYPE_CHECKING:
    from pitviper.gateway.meta.engines import Engines

MAX_EXAMPLES = 1000
MAX_UPLOADED_PIXELS = 2_000_000_000
_log = logging.getLogger(__name__)


class SearchService:
    def __init__(
        self,
        coordinator: CoordinatorCalls,
        default_collection: str | None = None,
        extract: Extract = extract_here,
        caption: Caption = caption_here,
        viewer: Viewer = OPERATOR,
        *,
        store: Callable[[], Store] | None = None,
        engines: "Engines | None" = None,
        learning: Learning | None = None,
    ) -> None:
        """`store` opens the store, from which it reads only uploads and previews."""
        self._store, self._engines, self._learning = store, engines, learning
        self._guard = None if viewer.is_admin else Guard(coordinator, viewer)
        self._coordinator: CoordinatorCalls = self._guard or coordinator
        self._default = default_collection if viewer.may_see(default_collection or "") else None
        self._extract, self._caption, self.viewer = extract, caption, viewer

    def seen_by(self, viewer: Viewer) -> "SearchService":
        return SearchService(
            self._coordinator,
            self._default,
            self._extract,
            self._caption,
            viewer,
            store=self._store,
            engines=self._engines,
            learning=self._learning,
        )

    def engine_of(self, collection: str) -> str:
        """The name of the other engine whose it would be. Empty for one of this server's."""
        return engine.name if self._engines and (engine := self._engines.owner_of(collection)) else ""

    def require_own(self, collection: str, deed: str) -> None:
        if self.engine_of(collection):
            check_rights(self.viewer, [collection])
            raise InvalidRequest(
                f"collection {collection[:300]!r} is another engine's, so it cannot be {deed}"
            )

    def waits_for_engines(self, query: Query, options: SearchOptions) -> bool:
        return self._engines is not None and self._engines.concern(query, options)

    def conceals(self, file: bytes) -> bool:
        """Whether it lies in the folder of a collection that the viewer may not see."""
        hidden = self._guard.hidden_folders() if self._guard else ()
        return os.path.realpath(file).startswith(tuple(os.path.join(folder, b"") for folder in hidden))

    def collections(self) -> list[wire.Collection]:
        """By name, but with the default first: clients take the first that they see."""
        listed = list(self._coordinator.list_collections(wire.ListCollectionsRequest()).collections)
        if self._engines:
            listed = [c for c in listed if not self.engine_of(c.name)] + self._engines.collections(
                self.viewer
            )
        return sorted(listed, key=lambda collection: collection.name != self._default)

    def collection(self, name: str) -> wire.Collection:
        if self._engines and self.engine_of(name):
            return self._engines.collection(self.viewer, name)
        # A message cannot carry stray bytes. Escaping them changes no valid name.
        request = wire.ListCollectionsRequest(name=printable(name))
        return self._coordinator.list_collections(request).collections[0]

    def default_collection(self) -> str:
        if self._default:
            return self._default
        for collection in self.collections():
            return collection.name
        if not self.viewer.sees_all:
            remedy = "ask for a grant" if self.viewer.name else "give a user name and password"
            raise NotFound(f"no collection is open to you: {remedy}")
        raise NotFound("the store has no collections: add one with `pitviper index FOLDER`")

    def relayed(self, image: Indexed) -> Encoded | None:
        """The picture itself, if it is another engine's."""
        if self._engines and self.engine_of(image.collection):
            return self._engines.original(self.viewer, image)
        return None

    def thumbnail(self, image: Indexed) -> bytes:
        if self._engines and self.engine_of(image.collection):
            return self._engines.thumbnail(self.viewer, image)
        return self._coordinator.get_thumbnail(
            wire.ImageName(collection=image.collection, path=image.path)
        ).jpeg

    def description(self, image: Indexed) -> wire.Description:
        (described,) = self.descriptions([image])
        if not described.is_indexed:
            raise NotFound(f"{os.fsdecode(image.path[:500])!r} is not in collection {image.collection!r}")
        return described

    def descriptions(self, images: Iterable[Indexed]) -> Sequence[wire.Description]:
        asked = list(images)
        remote = self._engines.descriptions(self.viewer, asked) if self._engines else {}
        names = [
            wire.ImageName(collection=printable(i.collection), path=i.path) for i in asked if i not in remote
        ]
        local = iter(self._coordinator.describe_images(wire.ImageNames(images=names)).images)
        return [remote[image] if image in remote else next(local) for image in asked]

    def is_searching(self, collection: str, generation: int) -> bool:
        """Whether every search now sees this commit. Asking hurries that on."""
        commit = wire.Commit(collection=collection, generation=generation)
        return self._coordinator.catch_up(commit).generation >= generation

    def original(self, image: Indexed, described: wire.Description) -> bytes | None:
        """The path of its file, if this process may read that. Only what is in a catalog has one."""
        if described.upload:
            file = StoredFile(described.upload, described.size, described.checksum)
            try:
                return os.fsencode(self._store().local_path(image.collection, file)) if self._store else None
            except PitviperError as error:
                _log.warning("the original of an upload cannot be read: %s", error)
                return None
        collection = self.collection(image.collection)
        if not collection.folder:
            return None
        path = os.path.join(collection.folder, image.path)
        # A link put in the file's place since it was indexed could lead anywhere.
        is_in_place = collection.follows_links or os.path.realpath(path) == path
        return path if is_in_place and os.path.isfile(path) and os.access(path, os.R_OK) else None

    def preview(self, image: Indexed, described: wire.Description) -> bytes:
        """The one that `index --previews` has stored, or nothing."""
        try:
            return self._store().read_preview(image.collection, described.checksum) if self._store else b""
        except PitviperError:
            return b""

    def status(self) -> wire.ClusterStatus:
        return self._coordinator.get_status(wire.StatusRequest())

    def browse(self, asked: Browse) -> Display:
        self.require_own(asked.collection, "browsed")
        with answering("browse", user=self.viewer.name), Stage("browse"):
            return display_of(self._coordinator.browse(browse_request(asked, self.collection)), asked)

    def search(self, query: Query, options: SearchOptions) -> Answer:
        with answering("search", user=self.viewer.name), Stage("search"):
            query = query._replace(examples=_marked(query.examples))
            if self._engines and self._engines.concern(query, options):
                return self._engines.search(self.viewer, query, options, self._search, self._best_copy)
            return self._search(query, options)

    def _search(self, query: Query, options: SearchOptions) -> Answer:
        request = request_for(query, options, self.collection, self._caption)
        pixels = 0
        notices: list[str] = []
        for picture, relevance, region in query.examples:
            if region != WHOLE:
                picture = self._to_crop(picture, notices)
            if isinstance(picture, Indexed):
                name = wire.ImageName(collection=picture.collection, path=picture.path)
                request.examples.add(relevance=relevance, indexed=name)
            else:
                features, own_pixels = self._features_of(picture, region, request)
                if picture.indexed_as:
                    features.words_of.collection, features.words_of.path = picture.indexed_as
                request.examples.add(relevance=relevance, extracted=features)
                # A tiny file can take seconds to decode, so bytes are no bound on the work.
                if (pixels := pixels + own_pixels) > MAX_UPLOADED_PIXELS:
                    raise InvalidRequest(f"the examples are past the limit of {MAX_UPLOADED_PIXELS:,} pixels")
        with Stage("coordinator"):
            response, learnt = self._ask(request, options.learning)
        response.notices.extend(dict.fromkeys(notices))
        answer = answer_of(response, options, self._groups_in)
        return answer._replace(learnt=learnt) if learnt else answer

    def _ask(self, request: wire.SearchRequest, stated: str) -> tuple[wire.SearchResponse, Learnt | None]:
        if not self._learning or (scope := self._learning.usual_scope if stated == USUAL else stated) == OFF:
            return self._coordinator.search(request), None
        response, learnt = self._learning.search(self._coordinator, request, scope, self.viewer)
        if not learnt.version and stated != USUAL:
            own = "your marks, or " if scope == "user" and self.viewer.person else ""
            response.notices.append(f"nothing has been learnt yet: that takes {own}marks of two known users")
        return response, learnt

    def _best_copy(self, image: Indexed) -> Source:
        original = self.original(image, described := self.description(image))
        return original or io.BytesIO(self.preview(image, described) or self.thumbnail(image))

    def _to_crop(self, picture: Indexed | Upload, notices: list[str]) -> Indexed | Upload:
        if isinstance(picture, Upload):
            return picture._replace(indexed_as=None)
        label = repr(os.fsdecode(picture.path[:500]))
        try:
            if original := self.original(picture, described := self.description(picture)):
                return Upload(label, original)
            if preview := self.preview(picture, described):
                return Upload(label, io.BytesIO(preview))
            thumbnail = io.BytesIO(self.thumbnail(picture))
        except NotFound:
            # The coordinator knows whether it was deleted during the search, or never was there.
            notices.append(f"the region of {label} is ignored, as the picture is gone")
            return picture
        notices.append(f"the original of {label} cannot be read, so its region is cut from the thumbnail")
        return Upload(label, thumbnail)

    def _groups_in(self, *collections: str) -> list[FeatureGroup]:
        return searchable_groups(map(self.collection, collections))

    def _features_of(
        self, upload: Upload, region: Box, request: wire.SearchRequest
    ) -> tuple[wire.Features, int]:
        """And its number of pixels."""
        features = features_needed(request, self.collection)
        try:
            with Stage("decode"):
                rows, pixels = self._extract(upload.file, features, region)
        except UnreadablePicture as error:
            raise UnreadablePicture(f"cannot read {upload.label}: {error}") from error
        groups = {name: wire.Row(version=version, content=row) for name, (version, row) in rows.items()}
        return wire.Features(groups=groups), pixels


def _marked(examples: Iterable[Example]) -> list[Example]:
    marked = [example for example in examples if not is_neutral(example.relevance)]
    check_limit(len(marked), MAX_EXAMPLES, "examples")
    for _, relevance, region in marked:
        if not -1 <= relevance <= 1:
            raise InvalidRequest(f"a relevance must be from -1 to 1, not {relevance}")
        if region != WHOLE:
            checked_region(region, "the region")
    return marked
