"""`pitviper gateway`, and the gateway within `serve`."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from pitviper.cli.roles.process import Process, ProcessOptions, process_for
from pitviper.errors import InvalidRequest
from pitviper.gateway.accounts.access import Access
from pitviper.gateway.admission.limits import Limits
from pitviper.gateway.backend import Backend
from pitviper.gateway.calls import GatewayCalls
from pitviper.gateway.coordinators import Coordinators
from pitviper.gateway.curating.curator import Curator
from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.engines import database_url
from pitviper.gateway.learning.learner import Learner
from pitviper.gateway.learning.shelf import Shelf
from pitviper.gateway.mrml.server import serving_mrml
from pitviper.gateway.origins import Origins
from pitviper.gateway.pictures.decoders import IsolatedDecoders
from pitviper.gateway.pictures.previews import Previews
from pitviper.gateway.pictures.sources import Outside
from pitviper.gateway.records.keeper import Records
from pitviper.gateway.service import SearchService
from pitviper.index.address import StoreAddress
from pitviper.index.store import Store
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
    engine: Sequence[str]
    log_days: int
    learning: str
    learn_every: float
    database: str | None


class Gateway:
    """It takes its ports and its database at once, so that a mistake shows before an hour of indexing."""

    def __init__(self, process: Process, options: GatewayOptions, store: StoreAddress) -> None:
        self._stack = stack = process.stack
        # Only when it is needed: a gateway that has no access to the store can still search.
        self._store = cache(partial(Store, store))
        self._tls = process.security.server_context()
        self._outside = Outside(options.allow_url, options.allow_folder)
        database = stack.enter_context(closing(Database(database_url(store, options.database))))
        self._records = Records(database, options.log_days)
        self._access = _access(database, process.host, options)
        self._database, self._options = database, options
        is_everywhere = process.host in ("0.0.0.0", "::")
        if is_everywhere and not options.public_url:
            raise InvalidRequest(
                f"--host {process.host} needs --public-url: the URL at which clients reach the HTTP port"
            )
        self._mrml = stack.enter_context(listen(process.host, options.mrml_port, "--mrml-port"))
        self._http = stack.enter_context(listen(process.host, options.http_port, "--http-port"))
        self.mrml_address = joined(process.host, self._mrml.getsockname()[1])
        scheme = "https" if self._tls else "http"
        self.http_address = f"{scheme}://{joined(process.host, self._http.getsockname()[1])}"
        self._origins = Origins([*options.public_url, *([] if is_everywhere else [self.http_address])])
        self.origin, self._engines = self._origins.url, None
        if options.engine:
            # Imported here, so that a server with no other engines does not load their clients.
            from pitviper.gateway.meta.engines import Engines

            self._engines = Engines(options.engine, database.secret, self.origin, self.is_open)

    def is_open(self, collection: str) -> bool:
        return self._access.anonymous().may_see(collection)

    def start(self, coordinator: GatewayCalls, default_collection: str | None) -> None:
        # Imported here, so that the workers of `serve` can load their shards meanwhile.
        from pitviper.gateway.http.server import serving_http

        stack, limits = self._stack, Limits()
        decoders = stack.enter_context(closing(IsolatedDecoders()))
        shelf = Shelf(self._database, self._options.learning)
        service = SearchService(
            coordinator,
            default_collection,
            decoders.extract,
            decoders.caption,
            store=self._store,
            engines=self._engines,
            learning=shelf,
        )
        curator = stack.enter_context(closing(Curator(service, self._store, decoders.run)))
        backend = Backend(
            service,
            self._access,
            self._records,
            self._origins,
            self._outside,
            curator,
            Previews(decoders.run),
        )
        # Indexing may have taken hours.
        self._access.refresh()
        stack.enter_context(self._access.kept())
        stack.enter_context(self._records.kept())
        if self._engines:
            stack.enter_context(self._engines.kept())
        stack.enter_context(shelf.kept(Learner(self._database, coordinator.study), self._options.learn_every))
        stop_http = stack.enter_context(serving_http(self._http, backend, limits, self._tls))
        stack.enter_context(serving_mrml(self._mrml, backend, limits, self._tls))
        # So that both ports drain in the same seconds.
        stack.callback(stop_http)


def _access(database: Database, host: str, options: GatewayOptions) -> Access:
    # A public name for a port on loopback means that a proxy brings strangers there.
    is_exposed = not is_loopback(host) or bool(
        options.public_url and not Origins(options.public_url).is_local
    )
    access = Access(database, is_exposed=is_exposed, is_public=options.public)
    if is_exposed and not (access.has_accounts or options.public):
        raise InvalidRequest(
            "other machines could reach this gateway, and it has no accounts: add one with "
            "`pitviper users add NAME`, or give --public to let everyone search every collection"
        )
    if options.public and access.has_accounts:
        _log.warning("there are accounts, so --public opens nothing: `pitviper users publish` does")
    return access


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
        listening = fields(mrml=gateway.mrml_address, http=gateway.http_address, public_url=gateway.origin)
        process.run(lambda: _log.info("listening", extra=listening), calls.why_not_ready)
