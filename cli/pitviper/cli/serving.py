"""`pitviper serve`: a gateway and a coordinator in this process, and workers in child processes."""

import gc
import logging
import os
import shlex
import shutil
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from pitviper.cli.demo import write_demo_pictures
from pitviper.cli.indexing import indexer_for
from pitviper.cli.served_folder import index_before_serving, watching
from pitviper.cli.terminal import counted
from pitviper.cli.workers import WorkerProcess
from pitviper.coordinator.fanout import RemoteWorker
from pitviper.coordinator.service import Coordinator
from pitviper.errors import PitviperError
from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.engines import database_url
from pitviper.gateway.http import serving_http
from pitviper.gateway.listening import listen
from pitviper.gateway.locations import IMAGES, url_prefix
from pitviper.gateway.mrml.requests import Responder
from pitviper.gateway.mrml.server import Limits, serving_mrml
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.pictures import Outside, Pictures
from pitviper.gateway.queries import Example, Indexed, Query
from pitviper.gateway.records import Records
from pitviper.gateway.service import SearchService
from pitviper.index.address import StoreAddress
from pitviper.index.store import Store
from pitviper.printable import printable
from pitviper.proto.transport import LOOPBACK

_log = logging.getLogger(__name__)


def run_serve(
    address: StoreAddress,
    folder: Path | None,
    *,
    demo: bool,
    name: str | None,
    workers: int,
    mrml_port: int,
    http_port: int,
    rescan: float,
    allow_url: Sequence[str],
    allow_folder: Sequence[Path],
    log_days: int,
    database: str | None,
    **indexing: Any,
) -> None:
    store = Store(address)
    with ExitStack() as stack:
        # First, so that a taken port is reported now and not after an hour of indexing.
        mrml = stack.enter_context(listen(mrml_port, "--mrml-port"))
        http = stack.enter_context(listen(http_port, "--http-port"))
        outside = Outside(allow_url, allow_folder)
        records = Records(stack.enter_context(closing(Database(database_url(address, database)))), log_days)
        if demo:
            folder = write_demo_pictures(store)
        indexer = indexer_for(address, folder, name=name, **indexing) if folder else None
        if indexer:
            index_before_serving(indexer)
            name = indexer.collection
        children = [stack.enter_context(closing(WorkerProcess(address))) for _ in range(workers)]
        remotes = [stack.enter_context(closing(RemoteWorker(child.address()))) for child in children]
        service = SearchService(Coordinator(store, remotes), name)
        if name:
            service.collection(name)
        sample = _warm_up(service)
        origin = f"http://{LOOPBACK}:{http.getsockname()[1]}"
        stack.enter_context(serving_http(http, service))
        stack.enter_context(records.kept())
        responder = Responder(service, Pictures(service, origin, outside), records)
        stack.enter_context(serving_mrml(mrml, responder, Limits()))
        if indexer and not demo:
            stack.enter_context(watching(indexer, rescan))
        gc.freeze()  # All that is loaded by now stays, and walking it would stall queries.
        with suppress(KeyboardInterrupt):
            _print_welcome(service, address, sample, origin, mrml.getsockname()[1], workers)
            while True:
                signal.pause()


def _warm_up(service: SearchService) -> Indexed | None:
    """Search each collection once, so that no user waits for its files. Returns an image to suggest."""
    samples = []
    for collection in service.collections():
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


def _print_welcome(
    service: SearchService,
    address: StoreAddress,
    sample: Indexed | None,
    origin: str,
    mrml_port: int,
    workers: int,
) -> None:
    listed = ", ".join(f"{c.name} ({counted(c.images, 'image')})" for c in service.collections())
    lines = [
        f"\nPitviper is serving {listed or 'no collections yet'} with {counted(workers, 'worker')}.",
        f"  MRML  {LOOPBACK}:{mrml_port}",
        f"  HTTP  {origin}",
        "\nNext, in another terminal:",
    ]
    if sample:
        lines.append(_command(address, "search", sample.collection, "--like", os.fsdecode(sample.path)))
    lines.append(_command(address, "index", "FOLDER"))
    if sample:
        lines.append(
            f"That example is at {url_prefix(origin, IMAGES, sample.collection)}{quote(sample.path)}"
        )
    print(*lines, "\nPress Ctrl-C to stop.", sep="\n", flush=True)


def _command(address: StoreAddress, *arguments: str) -> str:
    """As the user can paste it into a shell that has none of this one's settings."""
    program = [os.path.abspath(sys.argv[0])]
    if shutil.which("pitviper") == program[0]:
        program = ["pitviper"]
    elif program[0].endswith(".py"):
        program = [sys.executable, "-m", "pitviper.cli"]
    is_default = (
        click.get_current_context().get_parameter_source("store") is click.core.ParameterSource.DEFAULT
    )
    store = [] if is_default else ["--store", address.absolute]
    return "  " + printable(shlex.join([*program, *arguments, *store]))
