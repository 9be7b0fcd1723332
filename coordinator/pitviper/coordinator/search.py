"""One search, on the generations that it has pinned: from the request to a page of results."""

import random
import time
from collections.abc import Sequence
from functools import partial

from pitviper.coordinator.collections.filters import Filter
from pitviper.coordinator.collections.generations import Pins
from pitviper.coordinator.collections.scopes import Scope
from pitviper.coordinator.examples import Marked, absence_of, locate_all, read_examples
from pitviper.coordinator.learning.lessons import Taught
from pitviper.coordinator.paging import Pager
from pitviper.coordinator.passes import rank_in_passes
from pitviper.coordinator.plans import Plan, plan
from pitviper.coordinator.ranking import HOME, Ranking, rank_in_time
from pitviper.coordinator.responses.cursors import seal, search_digest
from pitviper.coordinator.responses.explanations import explain
from pitviper.coordinator.responses.listing import list_images
from pitviper.coordinator.responses.object_reports import report_scene
from pitviper.coordinator.sampling import draw
from pitviper.coordinator.schemes import DEFAULT_SCHEME
from pitviper.coordinator.voices import Leaf
from pitviper.coordinator.workers.fanout import Fanout
from pitviper.coordinator.workers.stored_rows import RowReader
from pitviper.errors import InvalidRequest, NotFound
from pitviper.index.snapshot import Place
from pitviper.proto.hits import FIRST_GROUP, IMAGE_ID, ROW, SEGMENT, TOTAL, Hits
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.telemetry.metrics import Stage

DEFAULT_METHOD = wire.Method(weight=1, weighting=DEFAULT_SCHEME, percentage=100)
_BLANK = "the example is blank, so it has no objects to look for"


class Search:
    def __init__(
        self,
        request: wire.SearchRequest,
        after: wire.Cursor | None,
        pins: Pins,
        read_rows: RowReader,
        pager: Pager,
        taught: Taught | None = None,
    ) -> None:
        self._read_rows, self._pager, self._taught = read_rows, pager, taught
        self._started, self._request, self._after, self._pins = time.monotonic(), request, after, pins
        self._response = wire.SearchResponse()
        methods = request.methods or [DEFAULT_METHOD]
        homes = [sorted(set(method.collections or request.collections)) for method in methods]
        if not all(homes):
            raise InvalidRequest("a search needs a collection")
        self._leaves = [
            Leaf(method, pins[first].pooled_with([pins[name] for name in others]))
            for method, (first, *others) in zip(methods, homes, strict=True)
        ]
        if taught:
            self._leaves = [Leaf(method, taught.groups(groups)) for method, groups in self._leaves]
        self._scopes = self._scopes_in(sorted({name for names in homes for name in names}))
        self._snapshots = [scope.snapshot for scope in self._scopes.values()]

    def run(self, fanout: Fanout) -> wire.SearchResponse:
        request, response = self._request, self._response
        has_words = any(words.typed for words in request.words)
        with Stage("examples"):
            companions = self._taught.companions(request, self._pins) if self._taught else ()
            examples, notices = read_examples(
                [*request.examples, *companions], self._pins, self._read_rows, has_words=has_words
            )
        response.notices.extend(notices)
        cursor = self._rank(fanout, examples, has_words) if examples or has_words else self._sample()
        for name, pinned in self._pins.items():
            response.generations[name] = pinned.manifest.generation
        if cursor and response.paths:
            cursor.generations.MergeFrom(response.generations)
            response.cursor = seal(cursor, request)
        return response

    def _scopes_in(self, names: Sequence[str]) -> dict[str, Scope]:
        request, kept = self._request, Filter.of(self._request)
        scopes: dict[str, Scope] = {name: self._pins[name].scope(kept) for name in names}
        if request.only:
            places = locate_all([image for image in request.only if image.collection in scopes], self._pins)
            absent = [image for image in request.only if not places.get((image.collection, image.path))]
            for name in names:
                listed = (place for (home, _), place in places.items() if place and home == name)
                scopes[name] = self._pins[name].scope(kept).only(listed)
            if len(absent) == len(request.only):
                raise NotFound(absence_of(absent))
            if absent:
                self._response.notices.append(absence_of(absent))
        if any(kept) and not any(scope.count for scope in scopes.values()):
            self._response.notices.append("no image passes the filters")
        return scopes

    def _sample(self) -> wire.Cursor | None:
        cursor = self._after or wire.Cursor(seed=random.getrandbits(32))
        end = cursor.drawn + self._request.top
        places = draw(list(self._scopes.values()), cursor.seed, cursor.drawn, end)
        self._list(list(zip(*places, strict=True)) or [[], [], []], [1.0] * len(places))
        if self._request.explain:
            self._response.explanations.extend(wire.Explanation() for _ in places)
        is_last = end >= sum(scope.count for scope in self._scopes.values())
        return None if is_last else wire.Cursor(seed=cursor.seed, drawn=end)

    def _rank(self, fanout: Fanout, examples: Sequence[Marked], has_words: bool) -> wire.Cursor | None:
        request, notices = self._request, self._response.notices
        planned, hits, features = self._ranking(fanout, examples)
        self._report_objects(planned)
        if features:
            notices.append(
                f"the time limit allowed only the {features:,} heaviest features of each block group"
            )
        if has_words and not planned.by_words:
            notices.append("no image's annotations hold any of these words")
        if examples and not planned.by_examples and len(hits):
            notices.append("the examples have nothing to tell images apart by, in these feature groups")
        if not planned.by_examples and has_words and not request.only:
            hits = hits[hits[:, TOTAL] > 0]
        if request.HasField("cutoff"):
            # Scores are shown to six places, and one shown as 1.000000 must pass a cutoff of 1.
            hits = hits[(hits[:, TOTAL] / planned.scale).round(6) >= request.cutoff]
        page = hits[: request.top]
        self._list(
            [page[:, column].tolist() for column in (SEGMENT, ROW, HOME)],
            (page[:, TOTAL] / planned.scale).tolist(),
        )
        explained = page.tolist() if request.explain else []
        images = [(self._snapshots[hit[HOME]], Place(hit[SEGMENT], hit[ROW])) for hit in explained]
        for hit, (snapshot, _), rows in zip(explained, images, self._read_rows(images), strict=True):
            scores = hit[FIRST_GROUP : FIRST_GROUP + len(planned.queries[snapshot.collection])]
            self._response.explanations.append(explain(snapshot, rows, scores, planned))
        if not 0 < len(page) < len(hits):
            return None
        last = page[-1].tolist()
        home = self._snapshots[last[HOME]].collection
        drawn = len(page) + (self._after.drawn if self._after else 0)
        return wire.Cursor(
            total=last[TOTAL], collection=home, image_id=last[IMAGE_ID], features=features, drawn=drawn
        )

    def _report_objects(self, planned: Plan) -> None:
        if scene := next(filter(None, planned.scenes), None):
            if self._request.explain:
                self._response.scene.CopyFrom(report_scene(scene))
        elif planned.scenes and (planned.by_examples or planned.by_words):
            self._response.notices.append(_BLANK)
        elif planned.scenes:
            raise InvalidRequest(f"{_BLANK}: draw something on it")

    def _ranking(self, fanout: Fanout, examples: Sequence[Marked]) -> Ranking:
        request, after = self._request, self._after
        plan_for = partial(plan, self._leaves, examples, request.words, request.objects)
        features = after.features if after else 0
        with Stage("weigh"):
            planned = plan_for(features)

        def rank(chosen: Plan, top: int, after: wire.Cursor | None = None) -> Hits:
            return rank_in_passes(fanout, chosen, self._scopes, top, after, request.exact)

        # One more than is asked for tells whether there is another page.
        top = request.top + 1
        if after:
            # The notices change if a deleted example's rows are collected between two pages.
            search = tuple(self._scopes), search_digest(after, request), tuple(self._response.notices)
            hits = self._pager.page(search, partial(rank, planned), top, after, list(self._scopes))
            return Ranking(planned, hits, features)
        if request.time_limit:
            return rank_in_time(planned, plan_for, partial(rank, top=top), self._started + request.time_limit)
        return Ranking(planned, rank(planned, top), features)

    def _list(self, columns: Sequence[Sequence[int]], scores: Sequence[float]) -> None:
        list_images(self._response, self._snapshots, columns, with_annotations=self._request.annotations)
        self._response.scores.extend(scores)
