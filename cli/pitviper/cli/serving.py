"""`pitviper serve`: a gateway and a coordinator in this process, and workers in child processes."""

import logging
import os
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from pitviper.cli.demo import write_demo_pictures
from pitviper.cli.indexing import indexer_for
from pitviper.cli.roles.gateway import Gateway, GatewayOptions
from pitviper.cli.roles.process import Process, ProcessOptions, process_for
from pitviper.cli.served_folder import index_before_serving, watching
from pitviper.cli.welcome import print_welcome
from pitviper.cli.workers import Workers
from pitviper.coordinator.service import Coordinator
from pitviper.coordinator.warmup import compile_kernels
from pitviper.coordinator.workers.cluster import Cluster
from pitviper.coordinator.workers.placement import Layout
from pitviper.errors import PitviperError
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Example, Indexed, Query
from pitviper.gateway.service import SearchService
from pitviper.index.address import StoreAddress
from pitviper.index.store import Store
from pitviper.printable import printable
from pitviper.proto.discovery import Discovery
from pitviper.proto.ports import WORKER_PORT
from pitviper.proto.security import Security
from pitviper.proto.v1.coordinator_pb2 import Collection

_log = logging.getLogger(__name__)


def run_serve(
    address: StoreAddress,
    folder: Path | None,
    options: ProcessOptions,
    gateway_options: GatewayOptions,
    layout: Layout,
    *,
    demo: bool,
    name: str | None,
    workers: Workers,
    rescan: float,
    **indexing: Any,
) -> None:
    store = Store(address)
    with process_for("serve", options) as process:
        gateway = Gateway(process, gateway_options, address)
        store.local_folder()
        if demo:
            folder = write_demo_pictures(store)
        indexer = indexer_for(address, folder, name=name, **indexing) if folder else None
        if indexer:
            index_before_serving(indexer)
            name = indexer.collection
        coordinator = _start_coordinator(process, store, layout, workers)
        service = SearchService(coordinator, name)
        if name:
            service.collection(name)
        # Asking for them has the workers load their shards, which they do while the gateway starts.
        collections = service.collections()
        gateway.start(coordinator, name)
        sample = _warm_up(service, collections)
        if indexer and not demo:
            process.stack.enter_context(watching(indexer, rescan))
        process.run(
            partial(print_welcome, service, address, sample, gateway, len(workers.processes)),
            coordinator.why_not_ready,
        )


def _start_coordinator(process: Process, store: Store, layout: Layout, workers: Workers) -> Coordinator:
    compile_kernels(layout)
    cluster = Cluster(layout)
    coordinator = process.stack.enter_context(closing(Coordinator(store, cluster, "serve")))
    addresses = [worker.address() for worker in workers.processes]
    cluster.follow(Discovery(addresses, WORKER_PORT), Security(token=workers.token))
    coordinator.follow_store()
    return coordinator


def _warm_up(service: SearchService, collections: Iterable[Collection]) -> Indexed | None:
    """Search each collection once, so that no user waits for its files. Returns an image to suggest."""
    samples = []
    for collection in collections:
        try:
            if paths := [r.path for r in service.search(Query([collection.name]), SearchOptions()).results]:
                # A name that is shown with escapes could not be pasted.
                image = Indexed(
                    collection.name, min(paths, key=lambda path: printable(path) != os.fsdecode(path))
                )
                service.search(Query([collection.name], [Example(image)]), SearchOptions(top=1))
                samples.append(image)
        except PitviperError as error:
            _log.warning("collection %r cannot be searched: %s", collection.name, error)
    return samples[0] if samples else None
