"""`pitviper gateway`, and the gateway within `serve`."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from pitviper.cli.roles.process import Process, ProcessOptions, process_for
from pitviper.errors import InvalidRequest
from pitviper.gateway.coordinators import Coordinators
from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.engines import database_url
from pitviper.gateway.decoders import IsolatedDecoders
from pitviper.gateway.http import serving_http
from pitviper.gateway.mrml.requests import Responder
from pitviper.gateway.mrml.server import Limits, serving_mrml
from pitviper.gateway.pictures import Outside, Pictures
from pitviper.gateway.records import Records
from pitviper.gateway.service import CoordinatorCalls, SearchService
from pitviper.index.address import StoreAddress
from pitviper.proto.discovery import Discovery
from pitviper.proto.listening import listen
from pitviper.proto.ports import COORDINATOR_PORT
from pitviper.proto.security import is_loopback, joined
from pitviper.telemetry.logs import fields

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GatewayOptions:
    mrml_port: int
    http_port: int
    public: bool
    public_url: Sequence[str]
    allow_url: Sequence[str]
    allow_folder: Sequence[Path]
    log_days: int
    database: str | None


class Gateway:
    """It takes its ports and its database at once, so that a mistake shows before an hour of indexing."""

    def __init__(self, process: Process, options: GatewayOptions, store: StoreAddress) -> None:
        self._stack = stack = process.stack
        if not is_loopback(process.host):
            raise InvalidRequest("a gateway listens only on loopback")
        self._mrml = stack.enter_context(listen(process.host, options.mrml_port, "--mrml-port"))
        self._http = stack.enter_context(listen(process.host, options.http_port, "--http-port"))
        self._outside = Outside(options.allow_url, options.allow_folder)
        database = stack.enter_context(closing(Database(database_url(store, options.database))))
        self._records = Records(database, options.log_days)
        self.mrml_address = joined(process.host, self._mrml.getsockname()[1])
        self.origin = f"http://{joined(process.host, self._http.getsockname()[1])}"

    def start(self, coordinator: CoordinatorCalls, default_collection: str | None) -> SearchService:
        decoders = self._stack.enter_context(closing(IsolatedDecoders()))
        service = SearchService(coordinator, default_collection, decoders.extract)
        self._stack.enter_context(serving_http(self._http, service))
        self._stack.enter_context(self._records.kept())
        responder = Responder(service, Pictures(service, self.origin, self._outside), self._records)
        self._stack.enter_context(serving_mrml(self._mrml, responder, Limits()))
        return service


def run_gateway(
    options: ProcessOptions,
    store: StoreAddress,
    gateway_options: GatewayOptions,
    *,
    coordinators: Sequence[str],
    default_collection: str | None,
) -> None:
    with process_for("gateway", options) as process:
        gateway = Gateway(process, gateway_options, store)
        discovery = Discovery(coordinators, COORDINATOR_PORT)
        calls = process.stack.enter_context(closing(Coordinators(discovery, process.security)))
        gateway.start(calls, default_collection)
        listening = fields(mrml=gateway.mrml_address, http=gateway.origin)
        process.run(lambda: _log.info("listening", extra=listening), calls.why_not_ready)
