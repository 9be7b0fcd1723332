"""Answer an MRML message with the search service. Nothing here touches a socket.

Requests run in order. One that fails is answered by an `error` and changes nothing, and the rest
still run. Unknown elements and attributes are skipped.
"""

from collections.abc import Callable, Iterator

from pitviper.errors import InvalidRequest, PitviperError
from pitviper.gateway.locations import example_at
from pitviper.gateway.mrml import replies
from pitviper.gateway.mrml.framing import Element
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Example, Query, is_neutral
from pitviper.gateway.service import SearchService
from pitviper.gateway.sessions import Session, Sessions

MAX_REQUESTS = 100
MAX_ID_LENGTH = 200

_DEFAULTS = SearchOptions()
_TRUE = ("yes", "y", "true", "t")
# Clients send 0 to mean "no cutoff", although scores can be negative.
_NO_CUTOFF = 0.0001
_SPELLINGS = {"algorithm": "algorithm-id", "top": "result-size", "cutoff": "result-cutoff"}


class Responder:
    def __init__(self, service: SearchService, origin: str) -> None:
        """`origin` is where this gateway serves pictures, such as `http://127.0.0.1:8080`."""
        self.service, self.origin, self.sessions = service, origin, Sessions()

    def answer(self, root: Element) -> bytes:
        exchange = _Exchange(self, root.get("session-id"))
        answers = list(exchange.run(root))
        return replies.message(exchange.session_id, answers)


class _Exchange:
    def __init__(self, responder: Responder, session_id: str | None) -> None:
        self._service, self._origin, self._sessions = responder.service, responder.origin, responder.sessions
        self.session_id = session_id

    def run(self, root: Element) -> Iterator[bytes]:
        requests = [request for request in root if request.tag in _HANDLERS]
        if len(requests) > MAX_REQUESTS:
            yield replies.error(f"the message is past the limit of {MAX_REQUESTS} requests")
            return
        for request in requests:
            try:
                yield _HANDLERS[request.tag](self, request)
            except PitviperError as error:
                yield replies.error(str(error))

    def open_session(self, request: Element) -> bytes:
        self.session_id = self._sessions.open()
        names = {name: request.get(name, "") for name in ("session-name", "user-name")}
        return replies.acknowledgement(self.session_id, names)

    def configure_session(self, request: Element) -> bytes:
        session_id = self.session_id or request.get("session-id")
        if not session_id:
            raise InvalidRequest("configure-session needs a session-id: send open-session first")
        session = self._sessions.get(session_id)
        # All are checked before any is applied.
        for algorithm_id, options, collection in list(
            map(self._configuration, request.iterchildren("algorithm"))
        ):
            session.configure(algorithm_id, options)
            session.collection = collection or session.collection
        self.session_id = session_id
        return replies.acknowledgement(session_id, {})

    def get_collections(self, _: Element) -> bytes:
        return replies.collection_list(self._service.collections())

    def get_algorithms(self, request: Element) -> bytes:
        collection = request.get("collection-id") or self._service.default_collection()
        return replies.algorithm_list(self._service.collection(collection).name)

    def query_step(self, request: Element) -> bytes:
        session = self._sessions.get(self.session_id) if self.session_id else Session()
        named = request.get("collection-id") or request.get("collection") or session.collection
        collection = named or self._service.default_collection()
        algorithm_id = _algorithm_id(request.get("algorithm-id"))
        configured = session.algorithms.get(algorithm_id)
        changes = {
            "algorithm": None if configured else algorithm_id,
            "top": request.get("result-size") or request.get("resultsize") or None,
            "cutoff": request.get("result-cutoff") or None,
        }
        options = (configured or _DEFAULTS).changed(changes, _SPELLINGS)
        if options.cutoff is not None and options.cutoff <= _NO_CUTOFF:
            options = options.model_copy(update={"cutoff": None})
        results = self._service.search(
            Query([collection], list(self._examples(request, collection))), options
        ).results
        return replies.query_result(self._origin, collection, results)

    def _configuration(self, algorithm: Element) -> tuple[str, SearchOptions, str | None]:
        template = algorithm.get("algorithm-type")
        algorithm_id = _algorithm_id(algorithm.get("algorithm-id") or template)
        exact = algorithm.get("pv-exact", "").lower() in _TRUE
        changes = {"algorithm": _algorithm_id(template or algorithm_id), "exact": exact}
        options = _DEFAULTS.changed(changes, {"algorithm": "algorithm-type" if template else "algorithm-id"})
        collection = algorithm.get("collection-id")
        return algorithm_id, options, collection and self._service.collection(collection).name

    def _examples(self, step: Element, collection: str) -> Iterator[Example]:
        for marks in step.iterchildren("user-relevance-element-list", "user-relevance-list"):
            for mark in marks.iterchildren("user-relevance-element"):
                stated = mark.get("user-relevance", "")
                try:
                    relevance = float(stated)
                except ValueError:
                    raise InvalidRequest(f"user-relevance must be a number, not {stated[:100]!r}") from None
                if not is_neutral(relevance):
                    yield Example(
                        example_at(mark.get("image-location", ""), collection, self._folder), relevance
                    )

    def _folder(self, collection: str) -> bytes:
        return self._service.collection(collection).folder


def _algorithm_id(stated: str | None) -> str:
    if stated and len(stated) > MAX_ID_LENGTH:
        raise InvalidRequest(f"an algorithm's id is past the limit of {MAX_ID_LENGTH} characters")
    return stated if stated and stated != "algorithm-default" else _DEFAULTS.algorithm


_HANDLERS: dict[object, Callable[[_Exchange, Element], bytes]] = {
    "open-session": _Exchange.open_session,
    "configure-session": _Exchange.configure_session,
    "get-collections": _Exchange.get_collections,
    "get-algorithms": _Exchange.get_algorithms,
    "query-step": _Exchange.query_step,
}
