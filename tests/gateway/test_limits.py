import base64
import socket
from contextlib import contextmanager

import pytest
from lxml import etree

from pitviper.errors import NotFound
from pitviper.gateway import service
from pitviper.gateway.listening import listen
from pitviper.gateway.mrml.requests import Responder
from pitviper.gateway.mrml.server import serving_mrml
from pitviper.gateway.service import SearchService
from pitviper.gateway.sessions import Sessions
from pitviper.index.store import Store
from tests.support import corpus
from tests.support.mrml import errors, results, step
from tests.support.processes import exchange, wait_for


@contextmanager
def gateway(store, **limits):
    responder = Responder(SearchService(corpus.local_coordinator(store)), "http://127.0.0.1:8080")
    with listen(0, "--mrml-port") as listener, serving_mrml(listener, responder, **limits):
        yield listener.getsockname()[1]


def test_ten_thousand_results_arrive(store):
    corpus.commit(store, corpus.random_images(0, 10_500))
    request = f"<mrml>{step('http://localhost/images/random/0.jpg', size=10_000)}</mrml>"
    with gateway(store) as port:
        assert len(set(results(etree.fromstring(exchange(port, request.encode()))))) == 10_000


def test_an_empty_store_says_what_to_do(store):
    with gateway(store) as port:
        assert b"pitviper index FOLDER" in exchange(port, b"<mrml><query-step/></mrml>")


def test_a_request_that_stalls_is_ended(store):
    with gateway(store, transfer_seconds=0.2) as port:
        assert "limit of 0.2 s" in errors(etree.fromstring(exchange(port, b"<mrml>")))[0]


def test_connections_past_the_limit_are_refused_until_one_ends(store):
    with gateway(store, max_connections=1) as port:
        with socket.create_connection(("127.0.0.1", port)):
            assert b"limit of 1 connections" in exchange(port, b"")
        assert wait_for(lambda: b"limit" not in exchange(port, b"<mrml/>"))


def test_a_message_of_too_many_requests_is_refused(store):
    with gateway(store) as port:
        assert b"limit of 100 requests" in exchange(port, b"<mrml>" + b"<open-session/>" * 101 + b"</mrml>")


def test_uploads_past_the_pixel_limit_are_refused(library, monkeypatch):
    monkeypatch.setattr(service, "MAX_UPLOADED_PIXELS", 100_000)
    upload = "data:;base64," + base64.b64encode((library / "scenes/red/0.jpg").read_bytes()).decode()
    with gateway(Store(library / "store")) as port:
        assert b"error" not in exchange(port, f"<mrml>{step(upload)}</mrml>".encode())
        assert b"limit of 100,000 pixels" in exchange(port, f"<mrml>{step(upload, upload)}</mrml>".encode())


def test_the_session_unused_for_longest_gives_way():
    sessions = Sessions(limit=2)
    used, idle = sessions.open(), sessions.open()
    kept = sessions.get(used)
    sessions.open()
    assert sessions.get(used) is kept
    with pytest.raises(NotFound):
        sessions.get(idle)
