"""`pitviper coordinator`."""

import logging
import socket
from collections.abc import Sequence
from contextlib import closing

from pitviper.cli.roles.process import ProcessOptions, process_for
from pitviper.coordinator.service import Coordinator
from pitviper.coordinator.warmup import compile_kernels
from pitviper.coordinator.workers.cluster import Cluster
from pitviper.coordinator.workers.placement import Layout
from pitviper.index.address import StoreAddress
from pitviper.index.store import Store
from pitviper.proto.discovery import Discovery
from pitviper.proto.ports import WORKER_PORT
from pitviper.proto.security import joined
from pitviper.proto.server import RoleServer
from pitviper.proto.v1 import coordinator_pb2
from pitviper.telemetry.logs import fields

_log = logging.getLogger(__name__)


def run_coordinator(
    options: ProcessOptions, store: StoreAddress, layout: Layout, *, port: int, workers: Sequence[str]
) -> None:
    with process_for("coordinator", options) as process:
        discovery, cluster = Discovery(workers, WORKER_PORT), Cluster(layout)
        server = RoleServer(process.host, port, process.security)
        name = f"{socket.gethostname()}:{server.port}"
        coordinator = Coordinator(Store(store), cluster, name, is_beside_workers=False)
        # In this order, so that calls in hand still have their workers while they drain.
        process.stack.enter_context(closing(coordinator))
        process.stack.enter_context(closing(server))
        cluster.follow(discovery, process.security)
        coordinator.follow_store()
        compile_kernels(layout)
        server.start(coordinator_pb2.DESCRIPTOR.services_by_name["Coordinator"], coordinator.handlers)
        listening = fields(name=name, address=joined(process.host, server.port))
        process.run(lambda: _log.info("listening", extra=listening), coordinator.why_not_ready)
