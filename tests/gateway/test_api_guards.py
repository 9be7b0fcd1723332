"""Signing in, and what the HTTP port refuses."""

import socket

import httpx
import pytest

from pitviper.gateway.accounts.guesses import MOST_FOR_NAME_AT_ADDRESS
from pitviper.gateway.http.gate import MAX_BODY_BYTES
from pitviper.gateway.http.protocol import MAX_HEAD_BYTES
from tests.support.accounts import PASSWORD, add_users, signed
from tests.support.gateway import gateway

SEARCH, NOBODY = "/api/v1/search", {"name": None, "is_admin": False, "editable": [], "has_accounts": True}


@pytest.fixture
def registry(database):
    return add_users(database)


@pytest.fixture
def guarded(archive, database, registry):
    origins = ["https://example.org:443/search"]
    with gateway(archive, database, http=True, origins=origins) as client:
        yield client


def sign_in(client, name, password=PASSWORD, **headers):
    return client.http.post("/api/v1/sign-in", json={"name": name, "password": password}, headers=headers)


def me(client, **headers):
    return client.get("/api/v1/me", **headers).json()


def test_a_cookie_opens_what_is_granted_until_signing_out_ends_every_copy_of_it(guarded):
    assert me(guarded) == NOBODY
    given = sign_in(guarded, "Ann").headers["Set-Cookie"]
    assert {"HttpOnly", "SameSite=strict"} <= set(given.split("; "))
    assert me(guarded) == NOBODY | {"name": "ann"}
    found = guarded.http.post(SEARCH, json={}).json()["results"][0]
    assert guarded.get(f"/thumbnails/{found['id']}").status_code == 200
    for refused in (
        guarded.http.post(SEARCH, json={"collections": ["plain"]}),
        guarded.http.post(SEARCH, json={"examples": [{"image": "plain/red/0.jpg"}]}),
        guarded.get("/api/v1/image?id=plain/red/0.jpg"),
        guarded.get("/api/v1/algorithms?collection=plain"),
    ):
        assert refused.json() == {"error": "unknown collection 'plain'", "kind": "UnknownCollection"}
    assert guarded.http.post("/api/v1/sign-out").json() == NOBODY
    assert me(guarded) == me(guarded, Cookie=given.partition(";")[0]) == NOBODY


def test_a_new_password_ends_a_cookie_and_an_mrml_session_is_none(guarded, registry):
    name, _, value = sign_in(guarded, "root").headers["Set-Cookie"].partition(";")[0].partition("=")
    assert me(guarded)["is_admin"]
    session = guarded.open_session(signed("root"))
    for forged in (session, f"{session}.{value.partition('.')[2]}"):
        assert me(guarded, Cookie=f"{name}={forged}") == NOBODY
    registry.change("ann", role="editor")
    assert me(guarded, Authorization=f"Bearer {registry.add_token('ann')}")["editable"] == ["museum"]
    registry.set_password("root", "another password")
    assert me(guarded) == NOBODY


def test_wrong_passwords_are_limited_and_a_proxys_are_not_counted(guarded):
    assert me(guarded, Authorization="Basic YW5uOnByb3h5") == NOBODY
    assert sign_in(guarded, "ann", "").status_code == 401
    statuses = [sign_in(guarded, "ann", "wrong").status_code for _ in range(MOST_FOR_NAME_AT_ADDRESS + 1)]
    assert statuses == [401] * MOST_FOR_NAME_AT_ADDRESS + [429]
    assert sign_in(guarded, "ann").json()["kind"] == "Throttled"


def test_only_the_servers_own_pages_may_call_it(guarded):
    for origin in ("https://example.com", "http://127.0.0.1:1", "http://example.org", "null"):
        assert sign_in(guarded, "ann", Origin=origin).status_code == 403
    own = str(guarded.http.base_url)
    assert "Secure" not in sign_in(guarded, "ann", Origin=own).headers["Set-Cookie"]
    assert "Secure" in sign_in(guarded, "ann", Origin="https://example.org").headers["Set-Cookie"]


def test_every_reply_has_the_policy(server):
    with httpx.Client(base_url=server.origin, trust_env=False, timeout=90) as client:
        replies = [client.get(path) for path in ("/openapi.json", "/images/scenes/red/0.jpg", "/absent")]
        replies.append(client.get("/", headers={"Host": "pictures.example"}))
    assert [reply.status_code for reply in replies] == [200, 200, 404, 400]
    for reply in replies:
        assert reply.headers["Content-Security-Policy"].startswith("default-src 'self';")
        assert reply.headers["X-Content-Type-Options"] == "nosniff"


@pytest.fixture
def impatient(archive, database, registry):
    with gateway(archive, database, http=True, idle_seconds=2, memory=8 << 20) as client:
        yield client


def test_a_request_is_refused_once_it_is_too_large_or_stalls(impatient):
    def status_after(head, body=b"", end="\r\n\r\n"):
        with socket.create_connection(("127.0.0.1", impatient.http.base_url.port), timeout=30) as connection:
            connection.sendall(f"POST {SEARCH} HTTP/1.1\r\nHost: localhost\r\n{head}{end}".encode() + body)
            return int(connection.recv(12)[-3:])

    assert status_after("Long: " + "a" * MAX_HEAD_BYTES, end="") == 400
    too_many = MAX_BODY_BYTES + 1
    assert status_after(f"Content-Length: {too_many}") == 413
    assert status_after("Content-Type: multipart/form-data; boundary=a\r\nContent-Length: 999999999") == 413
    assert status_after("Transfer-Encoding: chunked", b"%x\r\n" % (2 * too_many) + b" " * too_many) == 413
    assert status_after("Content-Length: 10", b"{") == 408
    crowding = impatient.http.post(SEARCH, data={"search": "{}"}, files={"a": bytes(10 << 20)})
    assert (crowding.status_code, crowding.json()["kind"]) == (503, "Overloaded")
