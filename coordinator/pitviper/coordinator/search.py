"""One search, on the generations that it has pinned: from the request to a page of results."""

import random
import time
from collections.abc import Sequence
from functools import partial

from pitviper.annotations.fields import THUMBNAIL_LOCATION, decode_annotations, merged
from pitviper.coordinator.cursors import seal
from pitviper.coordinator.examples import Marked, absence_of, read_examples
from pitviper.coordinator.explanations import explain
from pitviper.coordinator.fanout import Fanout
from pitviper.coordinator.filters import Filter
from pitviper.coordinator.generations import Pins
from pitviper.coordinator.plans import Leaf, plan
from pitviper.coordinator.ranking import Hit, Ranking, rank, rank_in_time
from pitviper.coordinator.sampling import draw
from pitviper.coordinator.schemes import DEFAULT_SCHEME
from pitviper.coordinator.scopes import Listed, Scope
from pitviper.errors import InvalidRequest, NotFound
from pitviper.index.snapshot import Place
from pitviper.proto.hits import FIRST_GROUP, IMAGE_ID, ROW, SEGMENT, TOTAL
from pitviper.proto.v1 import coordinator_pb2 as wire

DEFAULT_METHOD = wire.Method(weight=1, weighting=DEFAULT_SCHEME, percentage=100)
_THUMBNAIL_FIELD = THUMBNAIL_LOCATION.encode()


class Search:
    def __init__(self, request: wire.SearchRequest, after: wire.Cursor | None, pins: Pins) -> None:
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
        self._scopes = self._scopes_in(sorted({name for names in homes for name in names}))

    def run(self, fanout: Fanout) -> wire.SearchResponse:
        request, response = self._request, self._response
        has_words = any(words.typed for words in request.words)
        examples, notices = read_examples(request.examples, self._pins, has_words=has_words)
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
            absent = [image for image in request.only if image.collection not in scopes]
            for name in names:
                listed = [image for image in request.only if image.collection == name]
                places = self._pins[name].snapshot.locate([image.path for image in listed])
                absent += [image for image, place in zip(listed, places, strict=True) if not place]
                scopes[name] = Listed(self._pins[name].scope(kept), filter(None, places))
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
        places = draw(self._scopes, cursor.seed, cursor.drawn, end)
        self._list(places, [1.0] * len(places))
        if self._request.explain:
            self._response.explanations.extend(wire.Explanation() for _ in places)
        is_last = end >= sum(scope.count for scope in self._scopes.values())
        return None if is_last else wire.Cursor(seed=cursor.seed, drawn=end)

    def _rank(self, fanout: Fanout, examples: Sequence[Marked], has_words: bool) -> wire.Cursor | None:
        request, notices = self._request, self._response.notices
        planned, hits, features = self._ranking(fanout, examples)
        if features:
            notices.append(
                f"the time limit allowed only the {features:,} heaviest features of each block group"
            )
        if has_words and not planned.by_words:
            notices.append("no image's annotations hold any of these words")
        if examples and not planned.by_examples and hits:
            notices.append("the examples have nothing to tell images apart by, in these feature groups")
        if not planned.by_examples and has_words and not request.only:
            hits = [hit for hit in hits if hit[1][TOTAL] > 0]
        if request.HasField("cutoff"):
            # Scores are shown to six places, and one shown as 1.000000 must pass a cutoff of 1.
            hits = [hit for hit in hits if round(hit[1][TOTAL] / planned.scale, 6) >= request.cutoff]
        page = hits[: request.top]
        places = [(name, Place(hit[SEGMENT], hit[ROW])) for name, hit in page]
        self._list(places, [hit[TOTAL] / planned.scale for _, hit in page])
        if request.explain:
            self._response.explanations.extend(
                explain(
                    self._pins[name].snapshot, place, planned.queries[name], hit[FIRST_GROUP:], planned.scale
                )
                for (name, hit), (_, place) in zip(page, places, strict=True)
            )
        return _cursor_at(page[-1], features) if 0 < len(page) < len(hits) else None

    def _ranking(self, fanout: Fanout, examples: Sequence[Marked]) -> Ranking:
        request, after = self._request, self._after
        plan_for = partial(plan, self._leaves, examples, request.words)
        # One more than is asked for tells whether there is another page.
        score = partial(rank, fanout, scopes=self._scopes, top=request.top + 1, after=after)
        features = after.features if after else 0
        planned = plan_for(features)
        if request.time_limit and not after:
            return rank_in_time(planned, plan_for, score, self._started + request.time_limit)
        return Ranking(planned, score(planned), features)

    def _list(self, places: Sequence[tuple[str, Place]], scores: Sequence[float]) -> None:
        response, snapshots = self._response, {name: scope.snapshot for name, scope in self._scopes.items()}
        response.collections.extend([name for name, _ in places])
        response.paths.extend([snapshots[name].path(place) for name, place in places])
        response.scores.extend(scores)
        annotations = [snapshots[name].encoded_annotations(place) for name, place in places]
        if self._request.annotations:
            response.annotations.extend(annotations)
        for number, encoded in enumerate(annotations):
            if _THUMBNAIL_FIELD in encoded and (
                found := merged(decode_annotations(encoded)).get(THUMBNAIL_LOCATION)
            ):
                response.thumbnail_locations[number] = found[0]


def _cursor_at(last: Hit, features: int) -> wire.Cursor:
    collection, hit = last
    return wire.Cursor(total=hit[TOTAL], collection=collection, image_id=hit[IMAGE_ID], features=features)
