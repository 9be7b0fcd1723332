import base64
import select
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest
from lxml import etree

from pitviper.gateway import examples
from pitviper.gateway.mrml import connections, requests
from pitviper.index.store import Store
from tests.support import corpus
from tests.support.gateway import gateway
from tests.support.mrml import configure, errors, results, step
from tests.support.processes import Server, exchange, wait_for


def answer_on(connection):
    return connection.makefile("rb").read()


def test_ten_thousand_results_arrive_and_a_reply_of_many_such_steps_ends_at_its_limit(
    store, database, monkeypatch
):
    monkeypatch.setattr(requests, "MAX_REPLY_BYTES", 4 << 20)
    corpus.commit(store, corpus.random_images(0, 10_500))
    large = step("http://localhost/images/random/0.jpg", size=10_000)
    with gateway(store, database) as client:
        assert len(set(results(client.send(large)))) == 10_000
        *answered, ended = client.send(large * 100)
    assert [answer.tag for answer in answered] == ["query-result"] * 2
    assert "reply is past the limit of 4 MiB" in ended.get("message")


def test_an_empty_store_says_what_to_do(store, database):
    with gateway(store, database) as client:
        assert "pitviper index FOLDER" in errors(client.send("<query-step/>"))[0]
        assert not errors(client.send("<open-session/><get-collections/><get-algorithms/>"))


@pytest.mark.parametrize("limit", ["idle_seconds", "transfer_seconds"])
def test_a_request_that_stalls_is_ended(store, database, limit):
    with gateway(store, database, **{limit: 1}) as client:
        assert " 1 s" in errors(client.ask("<mrml>"))[0]


@pytest.mark.parametrize("inside", ['<query-step result-size="5/>', "fish & chips"])
def test_a_fault_that_hides_the_closing_tag_is_named(store, database, inside):
    with gateway(store, database) as client:
        reply = client.send(inside, session="7")
    assert ("not well-formed" in errors(reply)[0], reply.get("session-id")) == (True, "7")


def test_at_the_limit_of_connections_the_one_that_has_stalled_longest_gives_way(store, database, monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 600)
    with (
        gateway(store, database, connections=1, idle_seconds=600, transfer_seconds=600) as client,
        client.connect() as stalled,
    ):
        assert b"at its limit of 1 connections" in exchange(client.mrml_port, b"")
        monkeypatch.undo()

        def is_served():
            with suppress(ConnectionError):
                return not errors(client.send(""))

        wait_for(is_served)
        assert b"the slowest at the limit" in answer_on(stalled)


def test_a_message_of_too_many_requests_is_refused(store, database):
    with gateway(store, database) as client:
        assert "limit of 100 requests" in errors(client.send("<open-session/>" * 101))[0]


def test_a_session_cannot_be_filled_without_bound(museum):
    session = museum.open_session()
    for number in range(40):
        assert not errors(museum.send(configure(f'algorithm-id="{number}"'), session))
    assert results(museum.send(step(attributes='algorithm-id="39"'), session))
    assert "unknown algorithm" in errors(museum.send(step(attributes='algorithm-id="0"'), session))[0]
    absent = ",".join(f"{'x' * 150}{number}=0" for number in range(50))
    large = configure(f'pv-features="{absent}"', "<algorithm/>" * 8)
    assert "limit of 32 KiB" in errors(museum.send(large, session))[0]


def test_uploads_past_the_pixel_limit_are_refused(library, database, monkeypatch):
    monkeypatch.setattr(examples, "MAX_UPLOADED_PIXELS", 100_000)
    upload = "data:;base64," + base64.b64encode((library / "scenes/red/0.jpg").read_bytes()).decode()
    with gateway(Store(library / "store"), database) as client:
        assert results(client.send(step(upload)))
        assert "limit of 100,000 pixels" in errors(client.send(step(upload, upload)))[0]


def test_large_requests_share_a_limit_that_small_ones_do_not_feel(store, database):
    large = f'<a a="{"A" * (1 << 20)}"/>'
    with gateway(store, database, memory=8 << 20) as client:
        with client.connect() as first:
            first.sendall(f"<mrml>{large}".encode())
            with client.connect() as second:
                second.sendall(f"<mrml>{large}".encode())
                assert not errors(client.send("<get-collections/>"))
                (refused,) = wait_for(lambda: select.select([first, second], [], [], 1)[0][:1])
                assert b"limit of 8 MiB of memory" in answer_on(refused)
        wait_for(lambda: not errors(client.send(large)))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can cap another process's memory")
def test_each_limit_holds_under_a_cap_on_memory(archive, tmp_path):
    def send(parts):
        with server.connect() as connection:
            with suppress(ConnectionError):
                for part in parts:
                    connection.sendall(part)
            return errors(etree.fromstring(connection.recv(1 << 16)))[0]

    endless = [b'<mrml><a a="', *[b"A" * (1 << 20)] * 65]
    with Server(archive.root, "--workers", 1, "--database", tmp_path / "db") as server, ExitStack() as stack:
        process = psutil.Process(server.process.pid)
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + (1 << 30),) * 2)
        assert "limit of 64 MiB" in send(endless)
        assert "limit of 200,000" in send([b"<mrml>", *[b"<a/>" * 100_000] * 10])
        assert "limit of 64 levels" in send([b"<mrml>", b"<a>" * 100_000])
        # Together they would take twice the cap.
        refusals = list(stack.enter_context(ThreadPoolExecutor(32)).map(send, [endless] * 32))
        assert all("limit of" in refusal for refusal in refusals)
        assert any("1,024 MiB of memory" in refusal for refusal in refusals)
        assert results(server.send(step()))
        assert "Traceback" not in server.output
