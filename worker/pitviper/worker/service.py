"""The calls of `worker.proto`."""

import threading

from pitviper.cores import CORES
from pitviper.index.group_file import read_row
from pitviper.index.store import Store
from pitviper.proto.files import stored
from pitviper.proto.links import Handlers
from pitviper.proto.transport import contract_of
from pitviper.proto.v1 import worker_pb2 as wire
from pitviper.telemetry.metrics import Stage
from pitviper.worker.browsing.surveys import Surveyor
from pitviper.worker.checks import require
from pitviper.worker.holding import Holding
from pitviper.worker.scoring import score


class Worker:
    def __init__(self, store: Store, name: str = "worker") -> None:
        self._store, self._name, self._holding = store, name, Holding(store)
        self._contract = contract_of(wire.DESCRIPTOR.services_by_name["Worker"])
        # More queries at once would only push each other's scores out of the processor's cache.
        self._cores = threading.Semaphore(max(2, CORES))
        self._surveyor = Surveyor(store)
        self.handlers: Handlers = {
            "Survey": self.survey,
            "Score": self.score,
            "ReadRows": self.read_rows,
            "Hold": self.hold,
        }

    def score(self, request: wire.ScoreRequest) -> wire.ScoreResponse:
        with self._cores, Stage("score"):
            return score(self._store, request)

    def survey(self, request: wire.SurveyRequest) -> wire.SurveyResponse:
        with self._cores, Stage("survey"):
            return self._surveyor.survey(request)

    def read_rows(self, request: wire.ReadRowsRequest) -> wire.ReadRowsResponse:
        response = wire.ReadRowsResponse()
        for wanted in request.rows:
            file = self._store.read_arrays(request.collection, stored(wanted.file))
            try:
                response.rows.append(read_row(file, wanted.row))
            except LookupError, ValueError:
                require(False, "a row is not in its file")
        return response

    def hold(self, request: wire.HoldRequest) -> wire.HoldResponse:
        response = self._holding.hold(request)
        response.name, response.contract = self._name, self._contract
        return response
