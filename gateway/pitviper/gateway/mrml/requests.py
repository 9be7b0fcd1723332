"""Answer an MRML message. Nothing here touches a socket.

Requests run in order. One that fails is answered by an `error` and changes nothing, and the rest
still run. Unknown elements and attributes are skipped.
"""

from collections.abc import Callable

from pitviper.cores import CORES
from pitviper.errors import PitviperError
from pitviper.gateway.memory import Reserve
from pitviper.gateway.mrml import catalog, replies
from pitviper.gateway.mrml.algorithms import algorithm_id_in, read_algorithm, template_named
from pitviper.gateway.mrml.attributes import name_in
from pitviper.gateway.mrml.framing import Element
from pitviper.gateway.mrml.sheets import property_sheet
from pitviper.gateway.mrml.steps import Step, read_step
from pitviper.gateway.mrml.visit import Visit
from pitviper.gateway.pictures import Allowance, Pictures
from pitviper.gateway.queries import Upload
from pitviper.gateway.records import Records
from pitviper.gateway.requests import check_limit
from pitviper.gateway.service import SearchService
from pitviper.gateway.settings import MAX_ALGORITHMS
from pitviper.gateway.turns import Turns

MAX_REQUESTS = 100
MAX_REPLY_BYTES = 64 << 20

_MANY_RESULTS = 1000


class Responder:
    def __init__(self, service: SearchService, pictures: Pictures, records: Records) -> None:
        self.service, self.pictures, self.records = service, pictures, records
        self._quick, self._slow = Turns(max(8, 2 * CORES)), Turns(2 * CORES)

    def answer(self, root: Element, reserve: Reserve) -> bytes:
        exchange = _Exchange(self, root, reserve)
        answers = exchange.run()
        return replies.message(exchange.visit.session_id, answers)

    def result_of(self, step: Step) -> bytes:
        # These take long, and many times the memory of their replies, so they queue apart.
        is_slow = step.options.top > _MANY_RESULTS or step.options.explain
        is_slow = is_slow or any(isinstance(picture, Upload) for picture, _ in step.query.examples)
        with self._slow if is_slow else self._quick:
            return replies.query_result(self.pictures.origin, self.service.search(step.query, step.options))


class _Exchange:
    def __init__(self, responder: Responder, root: Element, reserve: Reserve) -> None:
        self._responder, self._root, self._reserve = responder, root, reserve
        self._service, self.visit = responder.service, Visit(responder.records, root)
        self._allowance = Allowance(reserve)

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
        size = 0
        for request in requests:
            try:
                answer = handlers[request.tag](request)
                if (size := size + len(answer)) > MAX_REPLY_BYTES:
                    cause = f"the reply is past the limit of {MAX_REPLY_BYTES >> 20} MiB, so it ends here"
                    return [*answers, replies.error(cause)]
                if len(answer) > replies.MAX_ACKNOWLEDGEMENT_BYTES:  # A change that was made is always told.
                    self._reserve(2 * len(answer))
            except PitviperError as error:
                answer = replies.error(str(error))
            answers.append(answer)
        return answers

    def configure_session(self, request: Element) -> bytes:
        self.visit.session_id = self.visit.session_id or self.visit.target(request)
        session, elements = self.visit.current(), request.findall("algorithm")
        check_limit(len(elements), MAX_ALGORITHMS, "algorithms")
        otherwise = session.settings.collections or [self._service.default_collection()]
        # All are checked before any is applied.
        algorithms = [read_algorithm(element, otherwise, self._service.collection) for element in elements]
        self.visit.change(lambda settings: settings.configured(algorithms))
        return replies.acknowledgement(session.id)

    def get_server_properties(self, request: Element) -> bytes:
        # GIFTLib asks this to learn whether its stored session is still good. Placeholders are not numbers.
        if self.visit.session_id.isdecimal():
            self.visit.current()
        is_papers = request.tag == "get-server-properties"
        return catalog.server_properties("server-properties" if is_papers else "configuration-description")

    def get_collections(self, request: Element) -> bytes:
        return catalog.collection_list(catalog.matching(self._service.collections(), request))

    def get_algorithms(self, request: Element) -> bytes:
        name = name_in(request, "collection-id")
        candidates = [self._service.collection(name)] if name else self._service.collections()
        return catalog.algorithm_list(next(iter(catalog.matching(candidates, request)), None))

    def get_property_sheet(self, request: Element) -> bytes:
        settings, algorithm_id = self.visit.current().settings, algorithm_id_in(request, "algorithm-id")
        if not (configured := settings.algorithms.get(algorithm_id)):
            template_named(algorithm_id)
        known = (configured and configured.collections) or settings.collections
        name = name_in(request, "collection-id") or (
            known[0] if known else self._service.default_collection()
        )
        return replies.encode(property_sheet(self._service.collection(name).groups))

    def query_step(self, request: Element) -> bytes:
        pictures, settings = self._responder.pictures, self.visit.current().settings
        step = read_step(request, settings, self._service.default_collection, pictures, self._allowance)
        reply = self._responder.result_of(step)
        self.visit.log("query-step", step.details, step.marks)
        return reply
