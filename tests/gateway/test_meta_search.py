"""Meta search with real Pitviper servers as the other engines."""

import io
import zipfile
from base64 import b64encode

import pytest

from pitviper.client import Client
from tests.support.accounts import PASSWORD, add_users, visible
from tests.support.gateway import database_in, gateway
from tests.support.meta import engine, id_of, meta_gateway, search, shown
from tests.support.mrml import configure, errors, results, step, url

FAR = "far:scenes"


@pytest.fixture(scope="module")
def near(archive, server, tmp_path_factory):
    """`far` is sent only its own pictures. `trusted` is the same server, and is sent any."""
    engines = (
        engine("far", server.mrml_port, server.origin),
        engine("trusted", server.mrml_port, server.origin, "&send=indexed,uploads&collections=scenes"),
    )
    with (
        database_in(tmp_path_factory.mktemp("database")) as database,
        meta_gateway(archive, database, *engines) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def red(near):
    return id_of(search(near, [FAR], top=100), "red/1.jpg")


def test_both_codecs_list_the_remote_collections_after_the_local_ones(near):
    expected = ["museum", "plain", FAR, "far:Other & more", "trusted:scenes"]
    assert visible(near) == expected
    listed = near.http.get("/api/v1/collections").json()["collections"]
    assert [(c["name"], c["engine"]) for c in listed][1:3] == [("plain", None), (FAR, "far")]
    sheet = near.http.get("/api/v1/algorithms", params={"collection": FAR}).json()["algorithms"][0]["sheet"]
    assert "side_by_side" in [option["name"] for option in sheet]


def test_feedback_over_mrml_gives_what_the_engine_itself_gives(near, server):
    session = near.open_session()
    sample = near.send(configure(f'collection-id="{FAR}"', template="viper") + step(size=100), session)
    urls = [hit.get("image-location") for hit in sample.iter("query-result-element")]
    liked, disliked = (next(u for u in urls if u.endswith(name)) for name in ("red/1.jpg", "blue/2.jpg"))
    viper = 'algorithm-id="viper"'
    relayed = results(near.send(step(liked, (disliked, -0.5), attributes=viper), session))
    direct = results(server.send(step(url("red/1.jpg"), (url("blue/2.jpg"), -0.5), attributes=viper)))
    assert [(path.partition(b"/")[2], score) for path, score in relayed] == direct


def test_every_remote_picture_is_relayed_and_serves_as_an_example(near, library):
    sample = search(near, [FAR], top=100)["results"]
    for image in (each for each in sample if each["path"].startswith("odd/")):
        assert search(near, [FAR], image["id"], top=1)["results"][0]["id"] == image["id"]
        assert near.http.get(image["thumbnail"]).headers["Content-Type"] == "image/jpeg"
        assert near.http.get(image["url"]).headers["Content-Type"] == "image/png"
    details = near.http.get("/api/v1/image", params={"id": id_of({"results": sample}, "red/1.jpg")}).json()
    assert near.http.get(details["url"]).content == (library / "scenes/red/1.jpg").read_bytes()


def test_the_client_gives_a_remote_path_without_its_seal(near):
    with Client(str(near.http.base_url)) as client:
        image = next(each for each in client.search(FAR, top=100) if each.path == "red/1.jpg")
        assert client.search(FAR, like=image)[0] == image


def test_a_remote_example_drives_both_engines_whose_results_take_turns(near, red):
    answer = search(near, ["museum", FAR], red, top=6)
    assert [(home, path.split("/")[0]) for home, path in shown(answer)] == [
        ("museum", "red"),
        (FAR, "red"),
    ] * 3
    assert [result["score"] for result in answer["results"][:3]] == [1, 1, round(61 / 62, 6)]
    assert not answer["notices"]
    assert shown(search(near, ["museum"], red, top=3)) == shown(answer)[::2]


def test_an_image_that_two_engines_find_comes_once_with_both_ranks(near, red):
    answer = search(near, ["museum", FAR, "trusted:scenes"], red, top=100)
    assert (shown(answer)[0], answer["results"][0]["score"]) == ((FAR, "red/1.jpg"), 2)
    assert "trusted:scenes" not in dict(shown(answer))


def test_a_listed_remote_image_has_the_score_that_its_engine_gives(near, red):
    last = search(near, [FAR], red, top=100)["results"][-1]
    assert search(near, [FAR], red, only=[last["id"]], explain=True)["results"] == [last]


def test_pages_make_up_the_whole(near, red):
    whole, pages, cursor = shown(search(near, ["museum", FAR], red, top=100)), [], None
    while cursor or not pages:
        page = search(near, ["museum", FAR], red, top=11, cursor=cursor)
        pages, cursor = pages + shown(page), page["cursor"]
    assert pages == whole
    assert "cursor is not" in search(near, [FAR], red, cursor="AAAA")["error"]


def test_side_by_side_each_engine_keeps_its_own_list_and_scores(near, red):
    answer = search(near, [FAR, "museum", "plain"], red, top=3, side_by_side=True)
    assert answer["columns"] == [
        {"collections": ["museum", "plain"], "size": 3},
        {"collections": [FAR], "size": 3},
    ]
    assert answer["results"][3:] == search(near, [FAR], red, top=3)["results"]
    both = f'<pv-collection collection-id="plain"/><pv-collection collection-id="{FAR}"/>'
    reply = near.send(step(size=2, attributes='pv-side-by-side="yes"', children=both))
    columns = reply.findall("query-result/query-result")
    assert [(c.get("pv-collections"), len(c[0])) for c in columns] == [("plain", 2), (FAR, 2)]


def test_other_pictures_go_only_to_the_engine_that_may_be_sent_them(near, library):
    upload = "data:image/jpeg;base64," + b64encode((library / "scenes/blue/3.jpg").read_bytes()).decode()
    assert shown(search(near, ["trusted:scenes"], upload, top=1)) == [("trusted:scenes", "blue/3.jpg")]
    assert shown(search(near, ["trusted:scenes"], "museum/green/1.jpg"))[0][1].startswith("green/")
    for example in (upload, "museum/green/1.jpg"):
        answer = search(near, ["museum", FAR], example)
        assert set(dict(shown(answer))) == {"museum"}
        assert "engine 'far' is not sent 1 of the examples" in answer["notices"][0]
    assert "cannot read the data: URL" in search(near, ["trusted:scenes"], "data:;base64,AAAA")["error"]


def test_what_an_engine_cannot_do_is_said(near, red):
    filtered = search(near, ["museum", FAR], red, folders=["blue"])
    assert set(dict(shown(filtered))) == {"museum"}
    assert "cannot search within folders" in filtered["notices"][0]
    assert search(near, [FAR], red, percentage=50)["notices"] == ["engine 'far' searches by its own settings"]
    assert "cannot be browsed" in near.http.post("/api/v1/browse", json={"collection": FAR}).json()["error"]
    assert search(near, ["far:nowhere"])["kind"] == "UnknownCollection"
    assert "own collections" in search(near, ["museum"], parts=[{"collections": [FAR]}])["error"]


def test_a_gateway_takes_up_only_an_engines_own_collections_and_sends_it_words(near, archive, database):
    with meta_gateway(archive, database, engine("near", near.mrml_port, near.origin)) as outer:
        assert visible(outer) == ["museum", "plain", "near:museum", "near:plain"]
        answer = search(outer, ["near:museum", "near:plain"], text="zebra")
    assert shown(answer)[0] == ("near:museum", "yellow/3.jpg")
    assert "'near:plain' is left out: it has no words" in answer["notices"][0]


def test_the_engines_account_and_the_grants_here_both_limit_what_is_seen(archive, database, tmp_path):
    registry = add_users(database)
    registry.grant("ann", ["far:museum"])
    ann, bob = registry.add_token("ann"), registry.add_token("bob")
    (tmp_path / "far").mkdir()
    with database_in(tmp_path / "far") as far_database:
        add_users(far_database)
        with gateway(archive, far_database, http=True, origins=None) as far:
            stated = engine(
                "far", far.mrml_port, far.origin, credentials=f"ann:{PASSWORD.replace(' ', '%20')}@"
            )
            with meta_gateway(archive, database, stated) as near:
                assert [c.name for c in near.backend.service.collections()] == [
                    "museum",
                    "plain",
                    "far:museum",
                ]
                assert visible(near) == []
                image = search(near, ["far:museum"], token=ann)["results"][0]
                assert near.http.get(image["thumbnail"]).status_code == 200
                assert search(near, ["far:museum"], token=bob) == {
                    "error": "unknown collection 'far:museum'",
                    "kind": "UnknownCollection",
                }
                assert search(near, ["plain"], image["id"], token=bob)["kind"] == "UnknownCollection"
                assert near.get(f"{near.origin}/thumbnails/{image['id']}", bob).status_code == 404
                assert (
                    "unknown collection"
                    in errors(near.send(step(attributes='collection-id="far:museum"')))[0]
                )


def test_remote_images_can_be_exported_but_not_changed(near, red, library):
    exported = near.http.post("/api/v1/export", json={"format": "zip", "images": [red]}).content
    original = (library / "scenes/red/1.jpg").read_bytes()
    assert zipfile.ZipFile(io.BytesIO(exported)).read("far_scenes/red/1.jpg") == original
    assert not near.http.get("/api/v1/annotations", params={"id": red}).json()["may_edit"]
    for refused in (
        near.http.post("/api/v1/uploads", params={"collection": FAR, "name": "a.jpg"}, content=original),
        near.http.patch("/api/v1/annotations", params={"id": red}, json={"fields": {"title": ["x"]}}),
        near.http.get("/api/v1/duplicates", params={"collection": FAR}),
    ):
        assert "is another engine's" in refused.json()["error"]
