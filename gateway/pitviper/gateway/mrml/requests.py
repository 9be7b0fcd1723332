"""Answer an MRML message. Nothing here touches a socket.

Requests run in order. One that fails is answered by an `error` and changes nothing, and the rest
still run. Unknown elements and attributes are skipped.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from pitviper.cores import CORES
from pitviper.errors import InvalidRequest, NotFound, PitviperError
from pitviper.gateway.log.entries import Entry, Mark
from pitviper.gateway.memory import Reserve
from pitviper.gateway.mrml import catalog, replies
from pitviper.gateway.mrml.algorithms import algorithm_id_in, read_algorithm, template_named
from pitviper.gateway.mrml.attributes import name_in
from pitviper.gateway.mrml.framing import Element
from pitviper.gateway.mrml.sheets import property_sheet
from pitviper.gateway.mrml.steps import Step, read_step
from pitviper.gateway.pictures import Allowance, Pictures
from pitviper.gateway.queries import Upload
from pitviper.gateway.records import Records
from pitviper.gateway.requests import check_limit
from pitviper.gateway.service import SearchService
from pitviper.gateway.sessions import Credentials, Session
from pitviper.gateway.settings import MAX_ALGORITHMS, Settings
from pitviper.gateway.turns import Turns

MAX_REQUESTS = 100
MAX_REPLY_BYTES = 64 << 20

_MANY_RESULTS = 1000
_NO_SESSION = Session("", "", "", Settings())


class Responder:
    def __init__(self, service: SearchService, pictures: Pictures, records: Records) -> None:
        self.service, self.pictures, self.records = service, pictures, records
        self._quick, self._slow = Turns(max(8, 2 * CORES)), Turns(2 * CORES)

    def answer(self, root: Element, reserve: Reserve) -> bytes:
        exchange = _Exchange(self, root, reserve)
        answers = exchange.run()
        return replies.message(exchange.session_id, answers)

    def result_of(self, step: Step) -> bytes:
        # These take long, and many times the memory of their replies, so they queue apart.
        is_slow = step.options.top > _MANY_RESULTS or step.options.explain
        is_slow = is_slow or any(isinstance(picture, Upload) for picture, _ in step.query.examples)
        with self._slow if is_slow else self._quick:
            return replies.query_result(self.pictures.origin, self.service.search(step.query, step.options))


class _Exchange:
    def __init__(self, responder: Responder, root: Element, reserve: Reserve) -> None:
        self._responder, self._root, self._reserve = responder, root, reserve
        self._service, self._sessions = responder.service, responder.records.sessions
        self._allowance = Allowance(reserve)
        # Read once, so that a step runs as this message configured it, whatever another one does.
        self._session: Session | None = None
        self._transaction: str | None = None
        self.session_id = root.get("session-id", "")

    def run(self) -> list[bytes]:
        requests = [request for request in self._root if request.tag in _HANDLERS]
        if len(requests) > MAX_REQUESTS:
            return [replies.error(f"the message is past the limit of {MAX_REQUESTS} requests")]
        answers: list[bytes] = []
        size = 0
        for request in requests:
            try:
                answer = _HANDLERS[request.tag](self, request)
                if (size := size + len(answer)) > MAX_REPLY_BYTES:
                    cause = f"the reply is past the limit of {MAX_REPLY_BYTES >> 20} MiB, so it ends here"
                    return [*answers, replies.error(cause)]
                if len(answer) > replies.MAX_ACKNOWLEDGEMENT_BYTES:  # A change that was made is always told.
                    self._reserve(2 * len(answer))
            except PitviperError as error:
                answer = replies.error(str(error))
            answers.append(answer)
        return answers

    def open_session(self, request: Element) -> bytes:
        credentials, name = _credentials(request), name_in(request, "session-name")
        try:
            session = self._sessions.resume(request.get("session-id", ""), credentials)
        except NotFound:  # Most clients send a placeholder, or none.
            session = self._sessions.open(credentials, name)
        self._session, self.session_id, self._transaction = session, session.id, None
        return replies.acknowledgement(
            session.id, {"session-name": session.name, "user-name": session.user_name}
        )

    def rename_session(self, request: Element) -> bytes:
        session_id, self._session = self._target(request), None
        self._sessions.rename(session_id, name_in(request, "session-name"))
        return replies.acknowledgement(session_id)

    def close_session(self, request: Element) -> bytes:
        session_id, self._session = self._target(request), None
        self._sessions.close(session_id)
        return replies.acknowledgement(session_id)

    def delete_session(self, request: Element) -> bytes:
        session_id, self._session = self._target(request), None
        self._sessions.delete(session_id)
        return replies.acknowledgement(session_id)

    def get_sessions(self, request: Element) -> bytes:
        credentials = _credentials(request)
        names = self._sessions.owned_by(credentials)
        with suppress(NotFound):
            # The client has this id already, so it needs no password.
            if (own := self._current()).id and credentials.user_name in ("", own.user_name):
                names.setdefault(own.id, own.name)
        return replies.session_list(names)

    def configure_session(self, request: Element) -> bytes:
        self.session_id = self.session_id or self._target(request)
        session, elements = self._current(), request.findall("algorithm")
        check_limit(len(elements), MAX_ALGORITHMS, "algorithms")
        otherwise = session.settings.collections or [self._service.default_collection()]
        # All are checked before any is applied.
        algorithms = [read_algorithm(element, otherwise, self._service.collection) for element in elements]
        self._session = self._sessions.change(session, lambda settings: settings.configured(algorithms))
        return replies.acknowledgement(session.id)

    def get_server_properties(self, request: Element) -> bytes:
        # GIFTLib asks this to learn whether its stored session is still good. Placeholders are not numbers.
        if self.session_id.isdecimal():
            self._current()
        is_papers = request.tag == "get-server-properties"
        return catalog.server_properties("server-properties" if is_papers else "configuration-description")

    def get_collections(self, request: Element) -> bytes:
        return catalog.collection_list(catalog.matching(self._service.collections(), request))

    def get_algorithms(self, request: Element) -> bytes:
        name = name_in(request, "collection-id")
        candidates = [self._service.collection(name)] if name else self._service.collections()
        return catalog.algorithm_list(next(iter(catalog.matching(candidates, request)), None))

    def get_property_sheet(self, request: Element) -> bytes:
        settings, algorithm_id = self._current().settings, algorithm_id_in(request, "algorithm-id")
        if not (configured := settings.algorithms.get(algorithm_id)):
            template_named(algorithm_id)
        known = (configured and configured.collections) or settings.collections
        name = name_in(request, "collection-id") or (
            known[0] if known else self._service.default_collection()
        )
        return replies.encode(property_sheet(self._service.collection(name).groups))

    def query_step(self, request: Element) -> bytes:
        pictures, settings = self._responder.pictures, self._current().settings
        step = read_step(request, settings, self._service.default_collection, pictures, self._allowance)
        reply = self._responder.result_of(step)
        self._log("query-step", step.details, step.marks)
        return reply

    def begin_transaction(self, request: Element) -> bytes:
        self._enter(name_in(request, "transaction-id") or name_in(self._root, "transaction-id"))
        self._log("begin-transaction", {})
        return b""

    def end_transaction(self, request: Element) -> bytes:
        self._transaction = name_in(request, "transaction-id") or self._transaction
        self._log("end-transaction", {})
        self._enter("")
        return b""

    def user_data(self, request: Element) -> bytes:
        # Only these two: any other attribute could hold a password.
        self._log(
            "user-data", {name: text for name in ("command", "steps") if (text := name_in(request, name))}
        )
        return b""

    def _current(self) -> Session:
        if not self.session_id:
            return _NO_SESSION
        if self._session is None:
            self._session = self._sessions.get(self.session_id)
        return self._session

    def _target(self, request: Element) -> str:
        if session_id := request.get("session-id") or self.session_id:
            return session_id
        raise InvalidRequest(f"{request.tag!s} needs a session-id: send open-session first")

    def _enter(self, transaction: str) -> None:
        if (session := self._current()).id:
            update = {"transaction": transaction}
            self._session = self._sessions.change(
                session, lambda settings: settings.model_copy(update=update)
            )
        self._transaction = transaction

    def _log(self, kind: str, details: Mapping[str, str], marks: Sequence[Mark] = ()) -> None:
        session = self._current()
        transaction = (
            self._transaction or name_in(self._root, "transaction-id") or session.settings.transaction
        )
        entry = Entry(time.time(), kind, session.user_name, session.id, transaction, details, marks)
        self._responder.records.log(entry)


def _credentials(request: Element) -> Credentials:
    # GIFT's Perl client says `user-id`.
    return Credentials(name_in(request, "user-name", "user-id"), name_in(request, "password"))


_HANDLERS: dict[object, Callable[[_Exchange, Element], bytes]] = {
    "open-session": _Exchange.open_session,
    "rename-session": _Exchange.rename_session,
    "close-session": _Exchange.close_session,
    "delete-session": _Exchange.delete_session,
    "get-sessions": _Exchange.get_sessions,
    "configure-session": _Exchange.configure_session,
    "get-server-properties": _Exchange.get_server_properties,
    "get-configuration": _Exchange.get_server_properties,
    "get-collections": _Exchange.get_collections,
    "get-algorithms": _Exchange.get_algorithms,
    "get-property-sheet": _Exchange.get_property_sheet,
    "query-step": _Exchange.query_step,
    "cui-random-images": _Exchange.query_step,
    "begin-transaction": _Exchange.begin_transaction,
    "end-transaction": _Exchange.end_transaction,
    "user-data": _Exchange.user_data,
}
