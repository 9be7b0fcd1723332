"""A gateway in the test's own process, on a real socket and a real database."""

from contextlib import ExitStack, closing, contextmanager

from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.engines import database_url
from pitviper.gateway.mrml.requests import Responder
from pitviper.gateway.mrml.server import Limits, serving_mrml
from pitviper.gateway.pictures import Outside, Pictures
from pitviper.gateway.records import Records
from pitviper.gateway.service import SearchService
from pitviper.index.address import StoreAddress
from pitviper.proto.listening import listen
from tests.support import corpus
from tests.support.processes import Client

ORIGIN = "http://127.0.0.1:8080"


def database_in(folder):
    return closing(Database(database_url(StoreAddress(str(folder)), None)))


@contextmanager
def gateway(store, database, *, default=None, urls=(), folders=(), log_days=30, **limits):
    service, records = SearchService(corpus.local_coordinator(store), default), Records(database, log_days)
    client = Client()
    client.responder = Responder(service, Pictures(service, ORIGIN, Outside(urls, folders)), records)
    with ExitStack() as stack:
        listener = stack.enter_context(listen("127.0.0.1", 0, "--mrml-port"))
        stack.enter_context(records.kept())
        stack.enter_context(serving_mrml(listener, client.responder, Limits(**limits)))
        client.mrml_port = listener.getsockname()[1]
        yield client
