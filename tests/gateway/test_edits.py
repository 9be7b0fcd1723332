import pytest

from pitviper.indexing.removal import remove_images
from tests.support.accounts import PASSWORD, add_users
from tests.support.curating import edit, found
from tests.support.gateway import API, bearer, gateway
from tests.support.indexing import NAME, annotations_of, assert_sound, index, sidecar, speckles

IMAGE = "photos/a/0.bmp"


@pytest.fixture
def http(store, photos, database):
    sidecar(photos / "a/0.xmp", "horse")
    index(store, photos, features=["tiles", "text"])
    with gateway(store, database, http=True) as client:
        yield client.http


def test_an_edit_is_searched_at_once_and_can_be_taken_back(http, store):
    reply = edit(http, IMAGE, **{" Keywords": ["zebra\nfoal", "", "zebra foal"], "title": ["Stripes"]}).json()
    assert reply["annotations"] == reply["edited"] == {"keywords": ["zebra foal"], "title": ["Stripes"]}
    assert (reply["original"], reply["is_searchable"]) == ({"keywords": ["horse"]}, True)
    assert (found(http, text="zebras"), found(http, text="horse")) == (["a/0.bmp"], [])
    assert edit(http, IMAGE, keywords=[]).json()["annotations"] == {"title": ["Stripes"]}
    assert edit(http, IMAGE, keywords=None).json()["annotations"] == {
        "keywords": ["horse"],
        "title": ["Stripes"],
    }
    assert http.delete(f"{API}/annotations", params={"id": IMAGE}).json()["edited"] == {}
    assert (found(http, text="stripes"), found(http, text="horse")) == ([], ["a/0.bmp"])
    assert_sound(store)


def test_an_edit_outlives_whatever_happens_to_the_folder(http, store, photos, tmp_path):
    edit(http, IMAGE, title=["Stripes"], keywords=[])
    (table := tmp_path / "table.csv").write_text("path,title,year\na/0.bmp,Plain,1999\n")

    def assert_kept_at(path, **options):
        index(store, photos, grace=0, **options)
        assert annotations_of(store) == {path: {"title": ["Stripes"], "year": ["1999"]}}

    assert_kept_at("a/0.bmp", annotations=table)
    speckles(20, photos / "a/0.bmp")
    sidecar(photos / "a/0.xmp", "donkey")
    assert_kept_at("a/0.bmp", features=["levels"])
    (photos / "a/0.bmp").rename(photos / "a/1.bmp")
    assert_kept_at("a/1.bmp")
    (photos / "a/1.bmp").rename(tmp_path / "away.bmp")
    index(store, photos)
    (tmp_path / "away.bmp").rename(photos / "back.bmp")
    assert_kept_at("back.bmp")
    remove_images(store, NAME, [b"back.bmp"], 0)
    assert_kept_at("back.bmp")
    assert_sound(store)


def test_an_edit_during_a_run_that_rewrites_the_image_is_kept(http, store, photos):
    edits = []
    index(
        store,
        photos,
        lambda *_: edits or edits.append(edit(http, IMAGE, title=["Meanwhile"])),
        features=["levels"],
    )
    assert annotations_of(store)["a/0.bmp"]["title"] == ["Meanwhile"]
    assert_sound(store)


def test_bad_edits_name_the_cause_and_change_nothing(http, store):
    generation = store.latest_generation(NAME)
    for fields, cause in [
        ({"title": ["x" * 32_001]}, "32,000 characters"),
        ({" ": ["x"]}, "a field's name"),
        ({"Title": ["x"], "title": ["y"]}, "given twice"),
        ({"thumbnail-location": ["x"]}, "only be set by a table"),
        ({"title": "x"}, "fields.title"),
    ]:
        assert cause in edit(http, IMAGE, **fields).json()["error"]
    assert [edit(http, image, title=["x"]).status_code for image in ("photos/no.bmp", "no/a/0.bmp")] == [
        404,
        404,
    ]
    assert store.latest_generation(NAME) == generation


def test_editors_edit_what_is_granted_and_others_do_not_see_what_was_hidden(store, photos, database):
    sidecar(photos / "a/0.xmp", "secret")
    index(store, photos, features=["tiles", "text"])
    registry = add_users(database)
    registry.add("ed", PASSWORD, "editor", collections=[NAME])
    registry.add("other", PASSWORD, "editor", collections=["museum"])
    registry.grant("ann", [NAME])
    tokens = [None, *map(registry.add_token, ("ann", "other", "ed", "root"))]
    with gateway(store, database, http=True) as client:
        assert [edit(client.http, IMAGE, t, keywords=[]).status_code for t in tokens] == [
            404,
            403,
            404,
            200,
            200,
        ]
        registry.publish([NAME])
        client.backend.access.refresh()
        assert [edit(client.http, IMAGE, t, keywords=[]).status_code for t in tokens] == [
            401,
            403,
            403,
            200,
            200,
        ]
        seen = [client.http.get(f"{API}/annotations?id={IMAGE}", headers=bearer(token)) for token in tokens]
    assert ["secret" in reply.text for reply in seen] == [False, False, False, True, True]
