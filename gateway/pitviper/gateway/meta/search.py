"""One query, to this server and to other engines at once. One that fails costs a notice, unless all do."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from pitviper.annotations.fields import Fields
from pitviper.errors import InvalidRequest, PitviperError, Unavailable
from pitviper.gateway.accounts.guard import unknown_to
from pitviper.gateway.accounts.viewer import Viewer
from pitviper.gateway.meta.examples import Examples, Plan
from pitviper.gateway.meta.fusion import WINDOW, Cursor, Ranked, fused, side_by_side
from pitviper.gateway.meta.lanes import Call
from pitviper.gateway.meta.notices import Notices
from pitviper.gateway.meta.remote import MAX_DEPTH, Found, Part
from pitviper.gateway.options import MAX_COLLECTIONS, SearchOptions
from pitviper.gateway.pictures.decoders import Source
from pitviper.gateway.queries import Answer, Column, Example, Indexed, Query, Result
from pitviper.gateway.requests import check_limit, check_words

if TYPE_CHECKING:
    from pitviper.gateway.meta.engines import Engines

MAX_REMOTE = 16
_NOTHING = Answer([], (), None, {})


class Local(NamedTuple):
    """This server, as one viewer sees it."""

    viewer: Viewer
    search: Callable[[Query, SearchOptions], Answer]
    open: Callable[[Indexed], Source]


class MetaSearch:
    def __init__(self, engines: Engines, local: Local, query: Query, options: SearchOptions) -> None:
        """The query's examples are checked, and none is neutral."""
        names = list(dict.fromkeys(options.collections or query.collections))
        self._engines, self._local, self._query = engines, local, query
        self._options = options.model_copy(update={"collections": ()})
        self._here = [name for name in names if not engines.owner_of(name)]
        self._there = [name for name in names if engines.owner_of(name)]
        check_limit(len(names), MAX_COLLECTIONS, "collections")
        check_limit(len(self._there), MAX_REMOTE, "collections of other engines")
        check_words(query)
        self._notices = Notices(local.viewer)
        self._examples = Examples(query.examples, engines, local.open, self._notices)
        self._rankings: dict[tuple[str, ...], Ranked] = {}
        self._has_failed = False

    def answer(self) -> Answer:
        query, top = self._query, self._options.top
        after = Cursor.read(query.cursor) if self._there else Cursor()
        # One more than is shown tells whether there is a next page.
        depth = min(after.shown + top + 1, MAX_DEPTH)
        plans = [(part, self._examples.plan_for(*part)) for part in self._parts()]
        is_here = self._here and (not query.only or self._listed_here())
        plan_here = self._examples.plan_here() if is_here else None
        self._examples.gather()
        is_fused = not self._options.side_by_side and bool(self._here) + len(self._there) > 1
        remote_depth = max(depth, WINDOW) if is_fused and len(self._there) > 1 else depth
        calls = [(part.collection.name, self._start(part, plan, remote_depth)) for part, plan in plans]
        answer = (plan_here is not None and self._search_here(plan_here, depth)) or _NOTHING
        for name, call in calls:
            self._collect(name, call)
        if not self._rankings:
            kind = Unavailable if self._has_failed else InvalidRequest
            raise kind("; ".join(self._notices.told) or "none of the listed images is in these collections")
        if self._there:
            if after.shown + top > MAX_DEPTH:
                self._notices.add(f"no engine is asked for more than {MAX_DEPTH:,} results")
            answer = self._paged(answer, after, is_fused)
        return answer._replace(notices=[*answer.notices, *self._notices.told])

    def _parts(self) -> list[Part]:
        parts = []
        for name in self._there:
            engine = self._engines.owner_of(name)
            if engine is None or engine.collections is None:
                self._has_failed = True
                self._leave_out([name], "its engine has not answered since this server started")
            elif name not in engine.collections:
                raise unknown_to(self._local.viewer, [name])
            elif self._is_to_be_asked(part := Part(engine, engine.collections[name])):
                parts.append(part)
        return parts

    def _is_to_be_asked(self, part: Part) -> bool:
        query, name = self._query, part.collection.name
        listed = [image for image in dict.fromkeys(query.only) if image.collection == name]
        if query.only and not listed:
            return False
        if listed and self._is_random() and not (query.folders or query.keywords):
            annotations: Fields | None = {} if self._options.annotations else None
            self._rankings[name,] = [
                (self._engines.paths.urls_of(image).image, Result(*image, 1.0, None, annotations))
                for image in listed
            ]
            return False
        if obstacle := part.obstacle(query):
            self._leave_out([name], obstacle)
        return not obstacle

    def _start(self, part: Part, plan: Plan, depth: int) -> Call[Found] | None:
        query, plan = self._query, self._examples.gathered(plan)
        if not self._can_rank([part.collection.name], plan, part.words_of(query)):
            return None
        marks = partial(self._examples.marks, plan, part.engine)
        work = partial(part.search, query, self._options, marks, depth, self._engines.paths)
        return part.engine.lane.start(work, part.engine.settings.seconds)

    def _collect(self, name: str, call: Call[Found] | None) -> None:
        if call is None:
            return
        try:
            self._rankings[name,], notices = call.result()
        except InvalidRequest:
            raise
        except PitviperError as error:
            self._fail([name], error)
        else:
            for notice in notices:
                self._notices.add(notice)

    def _search_here(self, plan: Sequence[Example], depth: int) -> Answer | None:
        examples = self._examples.here(plan)
        if not self._can_rank(self._here, examples, self._query.text.strip()):
            return None
        query = self._query._replace(collections=self._here, examples=examples, only=self._listed_here())
        options = self._options
        if self._there:
            query, options = query._replace(cursor=""), options.model_copy(update={"top": depth})
        try:
            with self._engines.local_turns.taken_by(self._local.viewer.name):
                answer = self._local.search(query, options)
        except Unavailable as error:
            self._fail(self._here, error)
            return None
        self._rankings[tuple(self._here)] = [(result[:2], result) for result in answer.results]
        return answer

    def _paged(self, answer: Answer, after: Cursor, is_fused: bool) -> Answer:
        columns = [names for names in (tuple(self._here), *zip(self._there)) if names]
        rankings, top = [self._rankings.get(names, ()) for names in columns], self._options.top
        if is_fused:
            results, cursor = fused(rankings, after, top)
        else:
            pages, cursor = side_by_side(rankings, after, top)
            results = list(chain(*pages))
            if self._options.side_by_side:
                answer = answer._replace(columns=list(map(Column, columns, map(len, pages), strict=True)))
        return answer._replace(
            results=results, cursor=str(cursor) if cursor and not self._is_random() else None
        )

    def _listed_here(self) -> list[Indexed]:
        return [image for image in self._query.only if not self._engines.owner_of(image.collection)]

    def _is_random(self) -> bool:
        return not (self._query.examples or self._query.text.strip())

    def _can_rank(self, names: Sequence[str], usable: Plan, words: str) -> bool:
        """With only the negative examples, or none, it would add unrelated images to the others' results."""
        is_sought = self._query.text.strip() or any(e.relevance > 0 for e in self._query.examples)
        if words or any(e.relevance > 0 or not is_sought for e in usable) or self._is_random():
            return True
        wordless = "it has no words, and " if self._query.text.strip() else ""
        self._leave_out(names, f"{wordless}it has no example to search by")
        return False

    def _leave_out(self, names: Sequence[str], reason: str) -> None:
        self._notices.add(f"{_left_out(names)}: {reason}")

    def _fail(self, names: Sequence[str], error: PitviperError) -> None:
        self._has_failed = True
        self._notices.add_failure(_left_out(names), error)


def _left_out(names: Sequence[str]) -> str:
    return f"collection {' and '.join(repr(name[:300]) for name in names)} is left out"
