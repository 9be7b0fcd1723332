"""The one search service. It reaches the index only through the calls of `coordinator.proto`."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from pitviper.errors import InvalidRequest, NotFound
from pitviper.features.groups import FeatureGroup
from pitviper.gateway.accounts.guard import Guard, check_rights
from pitviper.gateway.accounts.viewer import OPERATOR, Viewer
from pitviper.gateway.answers import answer_of
from pitviper.gateway.browsing import Browse, Display, browse_request, display_of
from pitviper.gateway.calls import CoordinatorCalls, Learning
from pitviper.gateway.definitions import OFF, USUAL
from pitviper.gateway.examples import add_examples, checked_examples
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.pictures.decoders import Caption, Extract, caption_here, extract_here
from pitviper.gateway.pictures.images import Images
from pitviper.gateway.queries import Answer, Learnt, Query
from pitviper.gateway.requests import request_for, searchable_groups
from pitviper.index.store import Store
from pitviper.printable import printable
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.telemetry.calls import answering
from pitviper.telemetry.metrics import Stage

if TYPE_CHECKING:
    from pitviper.gateway.meta.engines import Engines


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
        engines: Engines | None = None,
        learning: Learning | None = None,
    ) -> None:
        """`store` opens the store, from which it reads only uploads and previews."""
        self._store, self._engines, self._learning = store, engines, learning
        self._guard = None if viewer.is_admin else Guard(coordinator, viewer)
        self._coordinator: CoordinatorCalls = self._guard or coordinator
        self._default = default_collection if viewer.may_see(default_collection or "") else None
        self._extract, self._caption, self.viewer = extract, caption, viewer

    @property
    def images(self) -> Images:
        return Images(self.viewer, self._coordinator, self.collection, self._store, self._engines)

    def seen_by(self, viewer: Viewer) -> SearchService:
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
        """The name of the other engine that has it. Empty for a collection of this server."""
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
            own = [collection for collection in listed if not self.engine_of(collection.name)]
            listed = own + self._engines.collections(self.viewer)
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

    def is_searching(self, collection: str, generation: int) -> bool:
        """Whether every search now sees this commit. Asking hurries that on."""
        commit = wire.Commit(collection=collection, generation=generation)
        return self._coordinator.catch_up(commit).generation >= generation

    def status(self) -> wire.ClusterStatus:
        return self._coordinator.get_status(wire.StatusRequest())

    def browse(self, asked: Browse) -> Display:
        self.require_own(asked.collection, "browsed")
        with answering("browse", user=self.viewer.name), Stage("browse"):
            return display_of(self._coordinator.browse(browse_request(asked, self.collection)), asked)

    def search(self, query: Query, options: SearchOptions) -> Answer:
        with answering("search", user=self.viewer.name), Stage("search"):
            query = query._replace(examples=checked_examples(query.examples))
            if self._engines and self._engines.concern(query, options):
                return self._engines.search(
                    self.viewer, query, options, self._search_here, self.images.best_copy
                )
            return self._search_here(query, options)

    def _search_here(self, query: Query, options: SearchOptions) -> Answer:
        request = request_for(query, options, self.collection, self._caption)
        notices = add_examples(request, query.examples, self.images, self._extract)
        with Stage("coordinator"):
            response, learnt = self._ask_with_learning(request, options.learning)
        response.notices.extend(notices)
        answer = answer_of(response, options, self._groups_in)
        return answer._replace(learnt=learnt) if learnt else answer

    def _ask_with_learning(
        self, request: wire.SearchRequest, stated: str
    ) -> tuple[wire.SearchResponse, Learnt | None]:
        if not self._learning or (scope := self._learning.usual_scope if stated == USUAL else stated) == OFF:
            return self._coordinator.search(request), None
        response, learnt = self._learning.search(self._coordinator, request, scope, self.viewer)
        if not learnt.version and stated != USUAL:
            own = "your marks, or " if scope == "user" and self.viewer.person else ""
            response.notices.append(f"nothing has been learnt yet: that takes {own}marks of two known users")
        return response, learnt

    def _groups_in(self, *collections: str) -> list[FeatureGroup]:
        return searchable_groups(map(self.collection, collections))
