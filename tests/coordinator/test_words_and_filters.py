import unicodedata

import pytest

from pitviper.errors import InvalidRequest, NotFound
from pitviper.gateway.queries import Indexed
from pitviper.index.store import Store
from tests.support import annotated, corpus
from tests.support.annotated import all_pages, ask, scores, service_of, with_fields
from tests.support.corpus import NAME

MAC_FOLDER = unicodedata.normalize("NFD", "été/").encode()
CAPTIONS = {
    b"sea/boats.jpg": "Photo: two boats at sea",
    b"sea/far/cafe.jpg": "Photo: Cafés by the sea",
    b"seaside/horse.jpg": "Photo: a horse",
    MAC_FOLDER + b"boat.jpg": "Photo: a boat",
    b"sea.jpg": "Photo",
}
ROWS = dict(zip(CAPTIONS, corpus.random_images(3, len(CAPTIONS)).values(), strict=True))


def captioned(captions):
    return {
        path: with_fields(ROWS[path], {"caption": [caption]} if caption else {})
        for path, caption in captions.items()
    }


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("words"))
    annotated.commit(store, captioned(CAPTIONS))
    annotated.commit(store, captioned(dict.fromkeys(CAPTIONS)), "blank")
    annotated.commit(store, captioned({b"sea.jpg": "Häuser, boats"}), "german", "text:german")
    corpus.commit(store, ROWS, "plain")
    return service_of(store)


def test_words_alone_return_only_matches_and_more_words_rank_higher(service):
    found = list(scores(ask(service, text="BOAT, sea")))
    assert found[0] == b"sea/boats.jpg"
    assert set(found[1:]) == {b"sea/far/cafe.jpg", MAC_FOLDER + b"boat.jpg"}
    assert list(scores(ask(service, text="cafe"))) == [b"sea/far/cafe.jpg"]


def test_a_word_that_every_image_holds_finds_them_all(service):
    assert scores(ask(service, text="photos")).keys() == CAPTIONS.keys()


def test_words_that_nothing_holds_give_a_notice_and_no_random_answer(service):
    answer = ask(service, text="zebra")
    assert (answer.results, answer.cursor) == ([], None)
    assert "any of these words" in answer.notices[0]
    beside_example = ask(service, [(1, b"sea.jpg")], text="zebra")
    assert beside_example.results == ask(service, [(1, b"sea.jpg")]).results
    assert beside_example.notices == answer.notices


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"collections": ["plain"], "text": "sea"}, "'plain' has no words to search"),
        ({"collections": ["plain"], "keywords": ["sea"]}, "'plain' has no words to search"),
        ({"text": "?!"}, "holds no word"),
        ({"keywords": ["sea", "--"]}, "'--' holds no word"),
        ({"text": "sea", "groups": "shares"}, "'text' is turned off"),
        ({"text": "a " * 6000}, "past the limit of 10,000"),
        ({"groups": "colour"}, "no group 'colour'; it has: text, bytes, nibbles, shares"),
        ({"groups": "*=0"}, "every feature group"),
        ({"explain": True}, "past the limit of 1,000"),
        ({"collections": []}, "needs a collection"),
    ],
)
def test_a_query_that_cannot_be_answered_names_the_cause(service, asked, cause):
    with pytest.raises(InvalidRequest, match=cause):
        ask(service, **asked)


def test_turning_off_a_group_that_the_collection_lacks_changes_nothing(service):
    assert (
        ask(service, [(1, b"sea.jpg")], groups="objects=0").results == ask(service, [(1, b"sea.jpg")]).results
    )


def test_without_annotations_the_text_group_changes_no_score(service):
    marks = [(1, b"sea.jpg"), (-1, b"sea/boats.jpg")]
    plain = scores(ask(service, marks, "plain", collections=["plain"]))
    assert scores(ask(service, marks, "blank", collections=["blank"])) == plain
    assert scores(ask(service, marks, "plain")) == plain


def test_the_marked_images_words_count_for_and_against(service):
    marks = [(1, b"sea/boats.jpg"), (-1, b"seaside/horse.jpg")]
    found = scores(ask(service, marks, groups="text"))
    assert (
        found[b"sea/boats.jpg"]
        > found[b"sea/far/cafe.jpg"]
        > found[b"sea.jpg"]
        > 0
        > found[b"seaside/horse.jpg"]
    )


def test_an_example_without_words_says_so_when_only_words_count(service):
    assert (
        "nothing to tell images apart by"
        in ask(service, [(1, b"sea.jpg")], "blank", groups="text").notices[0]
    )


def test_each_collection_reads_typed_words_in_its_own_language(service):
    answer = ask(service, collections=[NAME, "german", "plain"], text="Haus horses")
    assert {result[:2] for result in answer.results} == {("german", b"sea.jpg"), (NAME, b"seaside/horse.jpg")}
    assert (
        ask(service, [(1, b"sea.jpg")], "german").results == ask(service, [(1, b"sea.jpg")], "plain").results
    )


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"folders": [b"sea"]}, {b"sea/boats.jpg", b"sea/far/cafe.jpg"}),
        ({"folders": [b"./sea//far/", b"/seaside"]}, {b"sea/far/cafe.jpg", b"seaside/horse.jpg"}),
        ({"folders": ["été".encode()]}, {MAC_FOLDER + b"boat.jpg"}),
        ({"folders": [b"."]}, set(CAPTIONS)),
        ({"folders": [b"se"]}, set()),
        ({"folders": [b"../sea"]}, set()),
        ({"keywords": ["Boat"]}, {b"sea/boats.jpg", MAC_FOLDER + b"boat.jpg"}),
        ({"keywords": ["boat", "the seas"]}, set()),
        ({"keywords": ["photo boat"], "folders": [b"sea"]}, {b"sea/boats.jpg"}),
        ({"keywords": ["zebra"]}, set()),
    ],
)
def test_filters_choose_images_and_change_no_score(service, filters, expected):
    usual, answer = scores(ask(service, [(1, b"sea.jpg")])), ask(service, [(1, b"sea.jpg")], **filters)
    assert scores(answer) == {path: usual[path] for path in expected}
    assert answer.notices == ([] if expected else ["no image passes the filters"])
    assert scores(ask(service, **filters)).keys() == expected


def test_pages_of_words_end_with_the_last_match(service):
    assert all_pages(service, text="boat sea", top=1) == ask(service, text="boat sea").results


def test_any_image_can_be_explained_by_its_matched_words(service):
    listed = [Indexed(NAME, path) for path in (b"sea/boats.jpg", b"sea.jpg", b"absent.jpg")]
    answer = ask(service, text="boat zebra sea", only=listed, explain=True, annotations=True)
    assert [set(result.explanation[0].words) for result in answer.results] == [{"boats", "sea"}, set()]
    assert answer.results[1].annotations == {"caption": ["Photo"]}
    assert answer.notices == ["'absent.jpg' is not in collection 'random'"]
    with pytest.raises(NotFound, match="absent"):
        ask(service, text="sea", only=listed[2:])


def test_a_thumbnails_location_comes_unasked_and_is_not_searched(store):
    fields = ({"thumbnail-location": ["http://example.org/icon.gif"]}, {"title": ["thumbnail-location"]})
    annotated.commit(store, {b"%d" % n: with_fields(ROWS[b"sea.jpg"], f) for n, f in enumerate(fields)})
    found = {r.path: (r.thumbnail_location, r.annotations) for r in ask(service_of(store)).results}
    assert found == {b"0": ("http://example.org/icon.gif", None), b"1": (None, None)}
    assert not ask(service_of(store), text="icon").results
