"""Send a query's requests to the workers at once. One failure fails the query: no answer is partial."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

import grpc

from pitviper.proto.transport import error_of, open_channel
from pitviper.proto.v1.worker_pb2 import ScoreRequest, ScoreResponse
from pitviper.proto.v1.worker_pb2_grpc import WorkerStub

DEADLINE_SECONDS = 60
_CALLS_PER_WORKER = 16

Worker = Callable[[ScoreRequest], ScoreResponse]


class RemoteWorker:
    def __init__(self, address: str) -> None:
        self._address = address
        self._channel = open_channel(address)
        self._stub = WorkerStub(self._channel)

    def __call__(self, request: ScoreRequest) -> ScoreResponse:
        try:
            # Waiting for the connection carries a query across a worker's restart.
            return self._stub.Score(request, timeout=DEADLINE_SECONDS, wait_for_ready=True)
        except grpc.RpcError as failure:
            raise error_of(failure, f"the worker at {self._address}") from failure

    def close(self) -> None:
        self._channel.close()


class Fanout:
    def __init__(self, workers: Sequence[Worker]) -> None:
        self.workers = workers
        self._threads = ThreadPoolExecutor(_CALLS_PER_WORKER * len(workers), "fanout")
        self._calls_in_flight = [0] * len(workers)
        self._lock = threading.Lock()

    def score(self, requests: Sequence[ScoreRequest]) -> list[ScoreResponse]:
        """The least busy workers are chosen, and none gets two requests while another has none."""
        if not requests:
            return []
        with self._lock:
            by_load = sorted(range(len(self.workers)), key=self._calls_in_flight.__getitem__)
            chosen = list(islice(cycle(sorted(by_load[: len(requests)])), len(requests)))
            for worker in chosen:
                self._calls_in_flight[worker] += 1
        own, *others = zip(chosen, requests, strict=True)
        pending = [self._threads.submit(self._call, *call) for call in others]
        # This thread makes one call itself, which spares a small query two thread switches.
        return [self._call(*own), *(future.result() for future in pending)]

    def _call(self, worker: int, request: ScoreRequest) -> ScoreResponse:
        try:
            return self.workers[worker](request)
        finally:
            with self._lock:
                self._calls_in_flight[worker] -= 1
