import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

import pytest
from lxml import etree
from prometheus_client import REGISTRY

from pitviper.errors import Overloaded
from pitviper.gateway.admission.turns import Turns, party_at
from pitviper.gateway.http import protocol
from tests.support import corpus
from tests.support.accounts import add_users, signed
from tests.support.gateway import gateway
from tests.support.mrml import errors, results, step
from tests.support.processes import wait_for


class Held:
    """A real coordinator, whose searches and thumbnails each wait to be let through."""

    def __init__(self, store):
        self._coordinator, self.passes, self.asked = (
            corpus.local_coordinator(store),
            threading.Semaphore(0),
            [],
        )
        self.list_collections = self._coordinator.list_collections

    def search(self, request):
        self._hold(request.collections[0])
        return self._coordinator.search(request)

    def get_thumbnail(self, request):
        self._hold(request.collection)
        return self._coordinator.get_thumbnail(request)

    def _hold(self, collection):
        self.asked.append(collection)
        assert self.passes.acquire(timeout=60)


def is_refused(connect):
    try:
        connect().close()
    except ConnectionError:
        return True


def refusals():
    return REGISTRY.get_sample_value("pitviper_refusals_total", {"reason": "overloaded"}) or 0


def test_a_flood_is_refused_at_once_and_another_user_goes_next(archive, database):
    add_users(database)
    held, before = Held(archive), refusals()
    with gateway(archive, database, coordinator=held) as client, ThreadPoolExecutor(12) as threads:
        client.backend.quick_turns = Turns(2, room=4)
        ann, bob = (client.open_session(signed(name)) for name in ("ann", "bob"))
        flood = as_completed([threads.submit(client.send, step(), ann) for _ in range(10)])
        assert all("overloaded" in errors(next(flood).result())[0] for _ in range(4))
        other = threads.submit(client.send, step(), bob)
        assert "overloaded" in errors(next(flood).result())[0]
        held.passes.release()
        wait_for(lambda: len(held.asked) == 3)
        assert held.asked == ["museum", "museum", "plain"]
        held.passes.release(5)
        assert all(results(answered.result()) for answered in (other, *flood))
    assert refusals() - before == 5


def test_200_clients_at_one_address_all_wait_and_are_served(archive, database):
    held = Held(archive)
    with gateway(archive, database, coordinator=held) as client, ThreadPoolExecutor(200) as threads:
        replies = threads.map(client.send, [step()] * 200)
        wait_for(lambda: client.backend.quick_turns.waiting + len(held.asked) == 200)
        held.passes.release(200)
        assert all(map(results, replies))


def test_http_says_when_to_try_again(archive, database):
    with gateway(archive, database, http=True) as client:
        turns = client.backend.picture_turns = Turns(1, patience=0.01)
        with turns.taken_by("another"):
            refused = client.get("/thumbnails/plain/red/0.jpg")
        assert (refused.status_code, refused.headers["Retry-After"], turns.waiting) == (503, "1", 0)
        assert client.get("/thumbnails/plain/red/0.jpg").status_code == 200


def test_no_turn_is_lost_or_shared_however_waits_end():
    turns, inside = Turns(2, room=3, patience=0.001), threading.Semaphore(2)

    def work(number):
        try:
            with turns.taken_by(str(number % 3)):
                assert inside.acquire(blocking=False)
                threading.Event().wait(0.0005)
                inside.release()
        except Overloaded:
            return False
        return True

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(work, range(1000))) == {True, False}
    with turns.taken_by("a"), turns.taken_by("a"), pytest.raises(Overloaded), turns.taken_by("b"):
        pass


def test_one_subscribers_addresses_are_one_party():
    assert party_at("2001:db8::1") == party_at("2001:db8::5:6") != party_at("2001:db8:0:1::1")
    assert party_at("::ffff:192.0.2.1") == party_at("192.0.2.1") != party_at("192.0.2.2")


def test_a_stop_finishes_what_is_at_work_waiting_or_half_sent(archive, database):
    held, running = Held(archive), ExitStack()
    client = running.enter_context(gateway(archive, database, coordinator=held, http=True))
    turns = client.backend.quick_turns = Turns(1)

    with ThreadPoolExecutor(5) as threads, client.connect() as half_sent:
        half_sent.sendall(b"<mrml>")
        replies = threads.map(client.send, [step()] * 3)
        picture = threads.submit(client.get, "/thumbnails/plain/red/0.jpg")
        wait_for(lambda: (len(held.asked), turns.waiting) == (2, 2))
        stopped = threads.submit(running.close)
        wait_for(lambda: is_refused(client.connect))
        held.passes.release(4)
        assert all(map(results, replies))
        assert (picture.result().status_code, stopped.done()) == (200, False)
        held.passes.release()
        half_sent.sendall(f"{step()}</mrml>".encode())
        assert results(etree.fromstring(half_sent.makefile("rb").read()))
    stopped.result()


def connect_http(client):
    return socket.create_connection(("127.0.0.1", client.http.base_url.port), timeout=30)


def test_an_http_request_that_stalls_is_ended(store, database):
    with gateway(store, database, http=True, idle_seconds=1) as client, connect_http(client) as stalled:
        stalled.sendall(b"GET / HT")
        assert stalled.recv(1) == b""


def test_a_stop_answers_an_http_request_that_is_on_its_way(store, database, monkeypatch):
    monkeypatch.setattr(protocol, "_LAST_CALL_SECONDS", 30)
    running = ExitStack()
    client = running.enter_context(gateway(store, database, http=True))
    with connect_http(client) as half_sent, ThreadPoolExecutor(1) as threads:
        half_sent.sendall(b"GET / HTTP/1.1\r\n")
        assert client.get("/api/v1/collections").status_code == 200
        stopped = threads.submit(running.close)
        wait_for(lambda: is_refused(lambda: connect_http(client)))
        half_sent.sendall(b"Host: localhost\r\n\r\n")
        assert half_sent.makefile("rb").read().startswith(b"HTTP/1.1 200")
    stopped.result()
