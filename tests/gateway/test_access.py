"""Every way to name a collection, under MRML and HTTP."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from lxml import etree

from pitviper.gateway.accounts.access import Access
from pitviper.gateway.accounts.registry import Registry
from pitviper.gateway.accounts.signatures import PERIOD_SECONDS
from pitviper.index.store import Store
from pitviper.proto.v1 import coordinator_pb2 as wire
from tests.support import corpus
from tests.support.accounts import PASSWORD, add_users, signed, visible
from tests.support.gateway import ORIGIN, database_in, gateway
from tests.support.mrml import configure, errors, results, step, url
from tests.support.pictures import ODD_NAMES
from tests.support.processes import wait_for

OWN = url("red/0.jpg", "plain")
NAMINGS = [
    '<get-algorithms collection-id="NAME"/>',
    '<get-property-sheet collection-id="NAME"/>',
    configure('collection-id="NAME"'),
    configure("", '<algorithm/><algorithm><algorithm collection-id="NAME"/></algorithm>'),
    step(attributes='collection-id="NAME"'),
    step(attributes='collection-id="NAME" pv-text="vase"'),
    step(OWN, children='<pv-collection collection-id="plain"/><pv-collection collection-id="NAME"/>'),
    step(OWN, (url("red/0.jpg", "NAME"), -1)),
    step(url("red/0.jpg", "NAME")).replace(" image-location", ' pv-region="0,0,.5,.5" image-location'),
    step("file:FOLDER/NAME/red/0.jpg"),
    step("file:FOLDER/NAME/red/0.jpg", attributes='collection-id="NAME"'),
    step(OWN, children=f'<pv-only image-location="{url("red/0.jpg", "NAME")}"/>'),
    step(OWN, children='<pv-only image-location="file:FOLDER/NAME/red/0.jpg"/>'),
]


@pytest.fixture(scope="module")
def guarded(archive, tmp_path_factory):
    with database_in(tmp_path_factory.mktemp("database")) as database:
        registry = add_users(database)
        with gateway(archive, database, default="museum", http=True) as client:
            names = ("ann", "bob", "root")
            client.tokens = {name: registry.add_token(name) for name in names}
            client.sessions = {name: client.open_session(signed(name)) for name in names}
            yield client


def locations(reply, kind="image"):
    return [hit.get(f"{kind}-location") for hit in reply.iter("query-result-element")]


@pytest.mark.parametrize("naming", NAMINGS)
def test_a_forbidden_collection_is_answered_as_a_missing_one(guarded, archive, naming):
    def reply_to(name):
        request = naming.replace("FOLDER", str(archive.root.parent)).replace("NAME", name)
        reply = guarded.send(request, guarded.sessions["bob"])
        assert errors(reply)
        return etree.tostring(reply, encoding=str)

    assert reply_to("museum").replace("museum", "absent") == reply_to("absent")


def test_the_guard_knows_every_field_that_can_name_a_collection():
    def names_in(message, path=""):
        for field in message.fields:
            if field.message_type:
                yield from names_in(field.message_type, f"{path}{field.name}.")
            elif "collection" in field.name:
                yield path + field.name

    assert set(names_in(wire.SearchRequest.DESCRIPTOR)) == {
        "collections",
        "methods.collections",
        "examples.indexed.collection",
        "examples.extracted.words_of.collection",
        "only.collection",
    }


def test_lists_and_defaults_are_the_viewers_own(guarded):
    for name, expected in (("ann", ["museum"]), ("bob", ["plain"]), ("root", ["museum", "plain"]), ("", [])):
        session = guarded.sessions.get(name, "")
        over_http = guarded.get("/api/v1/collections", guarded.tokens.get(name)).json()["collections"]
        assert visible(guarded, session) == [c["name"] for c in over_http] == expected
        offered = guarded.send("<get-algorithms/>", session).iter("algorithm")
        assert {algorithm.get("collection-id") for algorithm in offered} == set(expected[:1])
    assert len(results(guarded.send(step(size=99), guarded.sessions["bob"]))) == 4
    assert errors(guarded.send(step())) == ["no collection is open to you: give a user name and password"]


def test_the_status_is_for_admins_once_there_are_accounts_or_the_gateway_is_public(
    guarded, archive, database
):
    tokens = (None, "wrong", PASSWORD, guarded.tokens["ann"], guarded.tokens["root"])
    assert [guarded.get("/api/v1/status", token).status_code for token in tokens] == [401, 401, 401, 403, 200]
    with gateway(archive, database, access=Access(database, is_public=True), http=True) as public:
        assert public.get("/api/v1/status").status_code == 401
        (location,) = locations(public.send(step(size=1)))
        assert location.startswith(f"{ORIGIN}/images/")
        assert public.get(location).status_code == 200
        assert errors(public.send(step(attributes='collection-id="x"'))) == ["unknown collection 'x'"]


@pytest.mark.parametrize("kind", ["images", "thumbnails"])
def test_an_unsigned_picture_needs_a_token_that_may_see_it(guarded, kind):
    assert guarded.get(f"/{kind}/museum/red/0.jpg", guarded.tokens["ann"]).status_code == 200
    for token in (None, guarded.tokens["bob"]):
        forbidden, missing = (guarded.get(f"/{kind}/{n}/red/0.jpg", token) for n in ("museum", "absent"))
        assert (forbidden.status_code, forbidden.text.replace("museum", "absent")) == (404, missing.text)


def test_a_revoked_grant_ends_configured_algorithms_cursors_and_signed_urls(archive, database):
    registry = add_users(database)
    registry.grant("bob", ["museum"])
    with gateway(archive, database, http=True) as client:
        session = client.open_session(signed("bob"))
        nested = configure('collection-id="plain"', '<algorithm/><algorithm collection-id="museum"/>')
        page = client.send(nested + step(OWN, size=10), session)
        following = step(OWN, attributes=f'pv-cursor="{page.find("query-result").get("pv-cursor")}"')
        location = next(found for found in locations(page) if "/museum/" in found)
        assert results(client.send(following, session))
        registry.revoke("bob", ["museum"])
        wait_for(lambda: client.get(location).status_code == 404)
        for request in (following, step(OWN)):
            assert errors(client.send(request, session)) == ["unknown collection 'museum'"]


def test_a_signed_url_serves_one_image_on_any_gateway_until_it_expires_and_is_a_mark_for_ever(
    library, database, same_database
):
    store, registry, now = Store(library / "store"), Registry(database), [1e9]
    registry.add("ann", PASSWORD, collections=["scenes", "Other & more"])
    with (
        gateway(store, database, default="scenes", origins=["https://old.example/search"]) as one,
        gateway(store, same_database, default="scenes", http=True) as other,
    ):
        for client in (one, other):
            client.backend.access.signatures.clock = lambda: now[0]
        session = one.open_session(signed("ann"))
        reply = one.send(step(size=100), session)
        assert {b"odd/" + name for name in ODD_NAMES} < {path for path, _ in results(reply)}
        for location in locations(reply) + locations(reply, "thumbnail"):
            assert other.get(location.replace("/search/", "/", 1)).status_code == 200
        (saved,) = (found for found in locations(reply) if found.endswith("/images/scenes/red/0.jpg"))
        red = saved.replace("/search/", "/", 1)
        assert "max-age" in other.get(red).headers["Cache-Control"]
        for forged in (red.replace("0.jpg", "1.jpg"), red.replace("scenes", "Other%20%26%20more")):
            assert other.get(forged).status_code == 401
        now[0] += 60
        assert saved in locations(one.send(step(size=100), session))
        now[0] += PERIOD_SECONDS - 60
        assert other.get(red).status_code == 200
        now[0] += PERIOD_SECONDS
        assert "has expired" in other.get(red).json()["error"]
        assert results(other.send(step(saved), session))[0][0] == b"red/0.jpg"
        assert "unknown collection" in errors(other.send(step(saved, attributes='collection="scenes"')))[0]

        (fresh,) = locations(other.send(step(saved, size=1), session))
        registry.set_password("ann", "another one")
        wait_for(lambda: other.get(fresh).status_code == 401)


def test_public_urls_set_the_links_the_hosts_and_which_marks_are_ours(archive, database):
    origins = ["HTTPS://Pictures.example/find/", "http://old.example"]
    with gateway(archive, database, origins=origins, http=True) as client:
        (location,) = locations(client.send(step(url("red/0.jpg", "museum"), size=1)))
        assert location == "https://pictures.example/find/images/museum/red/0.jpg"
        for origin in ("http://pictures.example:81/find", "https://pictures.example", "https://old.example"):
            assert results(client.send(step(f"{origin}/images/museum/red/0.jpg")))
        for origin in ("https://pictures.example.org", "https://pictures.example/other"):
            assert "never opened" in errors(client.send(step(f"{origin}/images/museum/red/0.jpg")))[0]
        hosts = ("pictures.example", "OLD.example:8080", "[::1]:80", "other.example")
        assert [client.get("/api/v1/collections", Host=host).status_code for host in hosts] == [
            200,
            200,
            200,
            400,
        ]


def test_an_allowed_folder_opens_no_file_of_a_forbidden_collection(archive, database):
    add_users(database)
    with gateway(archive, database, folders=[archive.root.parent]) as client:
        request = step(f"file:{archive.root.parent}/museum/red/0.jpg", attributes='collection-id="plain"')
        assert results(client.send(request, client.open_session(signed("root"))))
        assert "never opened" in errors(client.send(request, client.open_session(signed("bob"))))[0]


def test_only_admins_are_told_of_the_servers_disk_and_other_collections(store, database, tmp_path, caplog):
    for name in ("damaged", "secret"):
        corpus.commit(store, corpus.random_images(0, 3), name)
    Path(store.locate_manifest("damaged", 1)).write_text("{")
    add_users(database).grant("ann", ["damaged"])
    with gateway(store, database, http=True) as client:
        ann, root = (client.open_session(signed(name)) for name in ("ann", "root"))
        asked = step(attributes='collection-id="damaged"') + step(attributes='collection-id="museum"')
        damaged, absent = errors(client.send(asked, root))
        assert (str(tmp_path) in damaged, "secret" in absent) == (True, True)
        withheld = "the server cannot answer this now: its log has the cause"
        assert errors(client.send(asked, ann)) == [withheld, "unknown collection 'museum'"]
        assert "is damaged" in caplog.text
        with closing(sqlite3.connect(database.name)) as other:
            other.execute("ALTER TABLE accounts_version RENAME TO lost")
        assert errors(client.send(f"<open-session {signed('ann')}/>")) == [withheld]
        assert client.get("/api/v1/collections", f"pv_{'0' * 16}_{'0' * 64}").json() == {
            "error": withheld,
            "kind": "Unavailable",
        }


def test_invenio_finds_both_ids_in_1024_bytes_under_an_account(store, database):
    name = "é" * 100
    corpus.commit(store, corpus.random_images(0, 1), name)
    Registry(database).add("x" * 255, PASSWORD, collections=[name])
    with gateway(store, database) as client, client.connect() as connection:
        connection.sendall(f"<mrml><open-session {signed('x' * 255)}/><get-collections/></mrml>".encode())
        assert f' collection-id="{name}"'.encode() in connection.recv(1024)
