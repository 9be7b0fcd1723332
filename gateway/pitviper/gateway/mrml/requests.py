"""Answer an MRML message. Nothing here touches a socket.

Requests run in order. One that fails is answered by an `error` and changes nothing, and the rest
still run. Unknown elements and attributes are skipped, unless they are named as ours are.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from pitviper.errors import PitviperError
from pitviper.gateway.accounts.guard import told_to
from pitviper.gateway.admission.memory import Reserve
from pitviper.gateway.backend import Backend
from pitviper.gateway.mrml import catalog, replies
from pitviper.gateway.mrml.algorithms import algorithm_id_in, read_algorithm, template_named
from pitviper.gateway.mrml.attributes import name_in
from pitviper.gateway.mrml.browsing import (
    BrowsingStep,
    browsing_in,
    is_browsing,
    read_browsing,
    read_browsing_step,
)
from pitviper.gateway.mrml.sheets import browsing_sheet, property_sheet
from pitviper.gateway.mrml.spelling import check_spelling
from pitviper.gateway.mrml.steps import Step, read_step
from pitviper.gateway.mrml.trails import encode_trail
from pitviper.gateway.mrml.visit import Visit
from pitviper.gateway.pictures.sources import Allowance, Pictures
from pitviper.gateway.queries import Answer
from pitviper.gateway.records.settings import MAX_ALGORITHMS
from pitviper.gateway.requests import check_limit
from pitviper.gateway.service import SearchService
from pitviper.mrml.reader import Element
from pitviper.telemetry.metrics import Stage

MAX_REQUESTS = 100
MAX_REPLY_BYTES = 64 << 20


def answer(backend: Backend, root: Element, address: str, reserve: Reserve) -> bytes:
    exchange = _Exchange(backend, root, address, reserve)
    answers = exchange.run()
    return replies.message(exchange.visit.session_id, answers)


class _Exchange:
    def __init__(self, backend: Backend, root: Element, address: str, reserve: Reserve) -> None:
        self._backend, self._root, self._address, self._reserve = backend, root, address, reserve
        self.visit, self._allowance = Visit(backend, root, address), Allowance(reserve)

    def _service(self) -> SearchService:
        return self._backend.service.seen_by(self.visit.viewer())

    def _party_of(self, service: SearchService) -> str:
        return service.viewer.name or self._address

    @contextmanager
    def _turn(self) -> Iterator[SearchService]:
        """Listings call the coordinator too, so a flood of them would take its room from searches."""
        service = self._service()
        with self._backend.quick_turns.taken_by(self._party_of(service)):
            yield service

    def _groups(self) -> set[str]:
        with self._turn() as service:
            return {group for collection in service.collections() for group in collection.groups}

    def _handlers(self) -> dict[object, Callable[[Element], bytes]]:
        return {
            "open-session": self.visit.open_session,
            "rename-session": self.visit.rename_session,
            "close-session": self.visit.close_session,
            "delete-session": self.visit.delete_session,
            "get-sessions": self.visit.get_sessions,
            "configure-session": self.configure_session,
            "get-server-properties": self.get_server_properties,
            "get-configuration": self.get_server_properties,
            "get-collections": self.get_collections,
            "get-algorithms": self.get_algorithms,
            "get-property-sheet": self.get_property_sheet,
            "query-step": self.query_step,
            "cui-random-images": self.query_step,
            "begin-transaction": self.visit.begin_transaction,
            "end-transaction": self.visit.end_transaction,
            "user-data": self.visit.user_data,
        }

    def run(self) -> list[bytes]:
        handlers = self._handlers()
        requests = [request for request in self._root if request.tag in handlers]
        if len(requests) > MAX_REQUESTS:
            return [replies.error(f"the message is past the limit of {MAX_REQUESTS} requests")]
        answers: list[bytes] = []
        size, groups = 0, cache(self._groups)
        for request in requests:
            try:
                check_spelling(request, groups)
                answer = handlers[request.tag](request)
                if (size := size + len(answer)) > MAX_REPLY_BYTES:
                    cause = f"the reply is past the limit of {MAX_REPLY_BYTES >> 20} MiB, so it ends here"
                    return [*answers, replies.error(cause)]
                if len(answer) > replies.MAX_ACKNOWLEDGEMENT_BYTES:  # A change that was made is always told.
                    self._reserve(2 * len(answer))
            except PitviperError as error:
                answer = replies.error(told_to(self.visit.last_viewer, error))
            answers.append(answer)
        return answers

    def configure_session(self, request: Element) -> bytes:
        self.visit.session_id = self.visit.session_id or self.visit.target(request)
        session, elements = self.visit.current(), request.findall("algorithm")
        check_limit(len(elements), MAX_ALGORITHMS, "algorithms")
        with self._turn() as service:
            otherwise = session.settings.collections or [service.default_collection()]
            # All are checked before any is applied.
            algorithms = [
                (read_browsing if is_browsing(element) else read_algorithm)(
                    element, otherwise, service.collection
                )
                for element in elements
            ]
        self.visit.change(lambda settings: settings.configured(algorithms))
        return replies.acknowledgement(session.id)

    def get_server_properties(self, request: Element) -> bytes:
        # GIFTLib asks this to learn whether its stored session is still good. Placeholders are not numbers.
        if self.visit.session_id.isdecimal():
            self.visit.current()
        is_papers = request.tag == "get-server-properties"
        return catalog.server_properties("server-properties" if is_papers else "configuration-description")

    def get_collections(self, request: Element) -> bytes:
        with self._turn() as service:
            return catalog.collection_list(
                catalog.matching(service.collections(), request), service.engine_of
            )

    def get_algorithms(self, request: Element) -> bytes:
        name = name_in(request, "collection-id")
        with self._turn() as service:
            candidates = [service.collection(name)] if name else service.collections()
        return catalog.algorithm_list(next(iter(catalog.matching(candidates, request)), None))

    def get_property_sheet(self, request: Element) -> bytes:
        settings, algorithm_id = self.visit.current().settings, algorithm_id_in(request, "algorithm-id")
        if browsing_in(settings, algorithm_id):
            return replies.encode(browsing_sheet())
        if not (configured := settings.algorithms.get(algorithm_id)):
            template_named(algorithm_id)
        known = (configured and configured.collections) or settings.collections
        with self._turn() as service:
            name = name_in(request, "collection-id") or (known[0] if known else service.default_collection())
            return replies.encode(property_sheet(service.collection(name).groups))

    def query_step(self, request: Element) -> bytes:
        backend, session, service = self._backend, self.visit.current(), self._service()
        pictures, default = Pictures(service, backend.origins, backend.outside), service.default_collection
        if configured := browsing_in(session.settings, algorithm_id_in(request, "algorithm-id")):
            return self._browse(service, read_browsing_step(request, configured, session, default, pictures))
        return self._search(service, read_step(request, session.settings, default, pictures, self._allowance))

    def _search(self, service: SearchService, step: Step) -> bytes:
        with self._backend.turns_for(step.query, step.options).taken_by(self._party_of(service)):
            found = service.search(step.query, step.options)
            with Stage("reply"):
                reply = replies.query_result(found, partial(self._backend.urls_for, service.viewer))
        self.visit.log("query-step", step.details, step.marks)
        return reply

    def _browse(self, service: SearchService, step: BrowsingStep) -> bytes:
        with self._backend.quick_turns.taken_by(self._party_of(service)):
            results, notices, unseen, plausible = service.browse(step.asked)
        self.visit.keep_browsing(encode_trail(step.trail._replace(shown=[result.path for result in results])))
        # Picks say which image is least unlike the picture. As marks, they would teach what nobody meant.
        self.visit.log("query-step", step.details)
        return replies.query_result(
            Answer(results, [*step.notices, *notices], None, {}),
            partial(self._backend.urls_for, service.viewer),
            {"pv-steps": len(step.trail.steps), "pv-unseen": unseen, "pv-plausible": plausible},
        )
