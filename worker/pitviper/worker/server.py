"""The worker's gRPC shell."""

import grpc

from pitviper.cores import CORES
from pitviper.errors import PitviperError
from pitviper.index.store import Store
from pitviper.proto.transport import bind_server, status_of
from pitviper.proto.v1.worker_pb2 import ScoreRequest, ScoreResponse
from pitviper.proto.v1.worker_pb2_grpc import WorkerServicer, add_WorkerServicer_to_server
from pitviper.worker.scoring import score
from pitviper.worker.warmup import compile_kernels


class _Servicer(WorkerServicer):
    def __init__(self, store: Store) -> None:
        self._store = store

    def Score(self, request: ScoreRequest, context: grpc.ServicerContext) -> ScoreResponse:
        try:
            return score(self._store, request)
        except PitviperError as error:
            context.abort(status_of(error), str(error))


def start_worker(store: Store, port: int) -> tuple[grpc.Server, int]:
    """A running server that is ready to score at full speed, and its port."""
    compile_kernels()
    server, port = bind_server(port, threads=max(2, CORES))
    add_WorkerServicer_to_server(_Servicer(store), server)
    server.start()
    return server, port
