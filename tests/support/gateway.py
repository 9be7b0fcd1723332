"""A gateway in the test's own process, on a real socket and a real database."""

from contextlib import ExitStack, closing, contextmanager

import httpx

from pitviper.gateway.accounts.access import Access
from pitviper.gateway.admission.limits import Limits
from pitviper.gateway.backend import Backend
from pitviper.gateway.curating.curator import Curator
from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.engines import database_url
from pitviper.gateway.http.server import serving_http
from pitviper.gateway.learning.shelf import Shelf
from pitviper.gateway.meta.engines import Engines
from pitviper.gateway.mrml.server import serving_mrml
from pitviper.gateway.origins import Origins
from pitviper.gateway.pictures.isolating import run_here
from pitviper.gateway.pictures.sources import Outside
from pitviper.gateway.records.keeper import Records
from pitviper.gateway.service import SearchService
from pitviper.index.address import StoreAddress
from pitviper.proto.listening import listen
from tests.support import corpus
from tests.support.processes import Client

ORIGIN = "http://127.0.0.1:8080"
API = "/api/v1"


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


def database_in(folder):
    return closing(Database(database_url(StoreAddress(str(folder)), None)))


class WebClient(Client):
    def get(self, url, token=None, **headers):
        """At this gateway's HTTP port, whichever origin the URL has."""
        return self.http.get(httpx.URL(url).raw_path.decode(), headers=headers | bearer(token))


@contextmanager
def gateway(
    store,
    database,
    *,
    default=None,
    urls=(),
    folders=(),
    log_days=30,
    origins=(ORIGIN,),
    access=None,
    coordinator=None,
    http=False,
    learning="off",
    engines=(),
    **limits,
):
    """With `origins` None, it goes by the real address of its HTTP port."""
    client, records, access = WebClient(), Records(database, log_days), access or Access(database)
    with ExitStack() as stack:
        if http:
            listener = stack.enter_context(listen("127.0.0.1", 0, "--http-port"))
            client.origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        origins, others = Origins(origins or [client.origin]), None
        if engines:
            others = Engines(
                engines, database.secret, origins.url, lambda name: access.anonymous().may_see(name)
            )
            stack.enter_context(others.kept())
        coordinator = coordinator or corpus.local_coordinator(store)
        client.shelf = Shelf(database, learning)
        service = SearchService(
            coordinator, default, store=lambda: store, engines=others, learning=client.shelf
        )
        curator = Curator(service, lambda: store, run_here)
        client.backend = Backend(service, access, records, origins, Outside(urls, folders), curator)
        stack.callback(curator.close)
        stack.enter_context(access.kept())
        stack.enter_context(records.kept())
        if http:
            client.http = stack.enter_context(
                httpx.Client(base_url=client.origin, trust_env=False, timeout=90)
            )
            stack.enter_context(serving_http(listener, client.backend, Limits(**limits), None))
        listener = stack.enter_context(listen("127.0.0.1", 0, "--mrml-port"))
        stack.enter_context(serving_mrml(listener, client.backend, Limits(**limits), None))
        client.mrml_port = listener.getsockname()[1]
        yield client
