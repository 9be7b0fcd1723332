"""One remote collection's part in a search: what its engine is asked, and what is kept of the answer."""

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pitviper.annotations.fields import Fields
from pitviper.gateway.meta.engine import Engine, RemoteCollection
from pitviper.gateway.meta.fusion import Ranked
from pitviper.gateway.meta.paths import MAX_URL_BYTES, Paths, Urls
from pitviper.gateway.options import Method, SearchOptions
from pitviper.gateway.queries import Query, Result
from pitviper.mrml.client import Hit, Mark
from pitviper.printable import printable

MAX_DEPTH = 1000
MAX_NOTICES = 3
MAX_SCORE = 1e6
_TUNING = ("weighting", "descriptors", "percentage", "groups", "parts")
_UNTUNED = Method()
_log = logging.getLogger(__name__)


class Found(NamedTuple):
    ranked: Ranked
    notices: Sequence[str]


class Part(NamedTuple):
    engine: Engine
    collection: RemoteCollection

    def obstacle(self, query: Query) -> str:
        """Why it must be left out, if so. Its results would otherwise seem to have passed a filter."""
        if query.folders:
            return "another engine cannot search within folders"
        if query.keywords and "text" not in self.collection.groups:
            return "it has no words to filter by"
        return ""

    def words_of(self, query: Query) -> str:
        takes_words = any(group in self.collection.groups for group in ("text", "siglip"))
        return query.text.strip() if takes_words else ""

    def search(
        self,
        query: Query,
        options: SearchOptions,
        marks: Callable[[], Sequence[Mark]],
        depth: int,
        paths: Paths,
    ) -> Found:
        (engine, collection), who = self, f"engine {self.engine.name!r}"
        words = {"pv-text": self.words_of(query), "pv-keywords": " ".join(query.keywords)}
        algorithm, is_wanted = engine.algorithm_for(collection, options.algorithm)
        attributes = {name: printable(" ".join(text.split())) for name, text in words.items() if text}
        listed = {paths.urls_of(image).image for image in query.only if image.collection == collection.name}
        ranking = engine.query(collection, algorithm, marks(), MAX_DEPTH if listed else depth, attributes)
        notices = [f"{who} says: {notice}" for notice in ranking.notices[:MAX_NOTICES]]
        if not is_wanted:
            notices.append(f"{who} has no algorithm {options.algorithm!r}, so it uses its usual one")
        if query.text.strip() and not words["pv-text"]:
            notices.append(
                f"collection {collection.name!r} has no words, so it is searched by the examples alone"
            )
        if query.objects or any(getattr(options, name) != getattr(_UNTUNED, name) for name in _TUNING):
            notices.append(f"{who} searches by its own settings")
        located = [(hit, self._urls_of(hit)) for hit in ranking.hits if not listed or hit.image in listed]
        if len(located) < len(listed):
            notices.append(f"{who} scores only those listed images that are among its best {MAX_DEPTH:,}")
        if strays := [hit.image for hit, urls in located if urls is None]:
            _log.warning("%s gave a result outside its pictures=: %r", who, strays[0][:300])
            notices.append(
                f"{who} gave {len(strays):,} results whose pictures are not where the operator allows"
            )
        annotations: Fields | None = {} if options.annotations else None
        results = [
            (
                engine.identity_of(hit.image),
                Result(collection.name, paths.path_of(collection.name, urls), _score(hit), None, annotations),
            )
            for hit, urls in located
            if urls and (options.cutoff is None or _score(hit) >= options.cutoff)
        ]
        return Found(results, notices)

    def _urls_of(self, hit: Hit) -> Urls | None:
        """GIFT's images are often file: URLs, and a thumbnail may be a record's number. One URL will do."""
        covers = self.engine.settings.pictures.covers
        thumbnail = hit.thumbnail if _fits(hit.thumbnail) and covers(hit.thumbnail) else ""
        return Urls(hit.image, thumbnail) if _fits(hit.image) and (thumbnail or covers(hit.image)) else None


def _fits(url: str) -> bool:
    return len(url.encode()) <= MAX_URL_BYTES


def _score(hit: Hit) -> float:
    return max(-MAX_SCORE, min(hit.score or 0, MAX_SCORE))
