"""`pitviper worker`."""

import logging
import socket
from contextlib import closing

from pitviper.cli.children import end_with_parent
from pitviper.cli.roles.process import ProcessOptions, process_for
from pitviper.index.address import StoreAddress
from pitviper.index.store import Store
from pitviper.proto.security import joined
from pitviper.proto.server import RoleServer
from pitviper.proto.v1 import worker_pb2
from pitviper.telemetry.logs import fields
from pitviper.worker.browsing.warmup import compile_browsing
from pitviper.worker.service import Worker
from pitviper.worker.warmup import compile_kernels

_log = logging.getLogger(__name__)


def run_worker(
    options: ProcessOptions, store: StoreAddress, *, port: int, worker_name: str | None, for_server: bool
) -> None:
    if for_server:
        end_with_parent()
    with process_for("worker", options) as process:
        server = process.stack.enter_context(closing(RoleServer(process.host, port, process.security)))
        name = worker_name or f"{socket.gethostname()}:{server.port}"
        compile_kernels()
        compile_browsing()
        server.start(worker_pb2.DESCRIPTOR.services_by_name["Worker"], Worker(Store(store), name).handlers)

        def announce() -> None:
            if for_server:
                print(server.port, flush=True)
            _log.info("listening", extra=fields(name=name, address=joined(process.host, server.port)))

        process.run(announce)
