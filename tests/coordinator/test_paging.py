"""Pages, and searches while their collection changes."""

import gc
from contextlib import suppress

import pytest

from pitviper.coordinator.collections import generations
from pitviper.errors import Expired, InvalidRequest, NotFound
from pitviper.gateway.queries import Indexed
from pitviper.index.garbage import collect_garbage, remove_collection
from pitviper.index.store import Store
from pitviper.indexing.removal import remove_images
from tests.support import annotated, corpus
from tests.support.annotated import all_pages, ask, scores, service_of
from tests.support.corpus import NAME

IMAGES = annotated.random_images(0, 30)
FIRST, SECOND, THIRD = list(IMAGES)[:3]


@pytest.fixture
def service(store, monkeypatch):
    """It sees each commit at once."""
    monkeypatch.setattr(generations, "RECHECK_SECONDS", 0)
    annotated.commit(store, IMAGES)
    return service_of(store, workers=3)


@pytest.mark.parametrize("marks", [[(1, b"0.jpg")], [(-1, b"0.jpg")], []])
def test_thirty_identical_pictures_in_pages_of_seven_each_appear_once(store, marks):
    for first in (0, 15):
        annotated.commit(store, {b"%d.jpg" % number: IMAGES[FIRST] for number in range(first, first + 15)})
    paths = [result.path for result in all_pages(service_of(store, workers=4), marks, top=7)]
    assert sorted(paths) == sorted(b"%d.jpg" % number for number in range(30))


def test_pages_stop_at_the_cutoff_and_may_differ_in_size(service):
    whole = ask(service, [(1, FIRST)]).results
    cutoff = round(whole[9].score, 6)
    first = ask(service, [(1, FIRST)], cutoff=cutoff, top=4)
    rest = all_pages(service, [(1, FIRST)], first.cursor, cutoff=cutoff, top=3)
    assert first.results + rest == [result for result in whole if round(result.score, 6) >= cutoff]


def test_later_pages_keep_to_their_generation_until_it_is_collected(service, store):
    whole, first = ask(service, [(1, FIRST)]), ask(service, [(1, FIRST)], top=7)
    annotated.commit(store, annotated.random_images(1, 40))
    corpus.remove(store, [FIRST, whole.results[10].path])
    assert first.results + all_pages(service, [(1, FIRST)], first.cursor, top=7) == whole.results
    collect_garbage(store, NAME, grace=0)
    with pytest.raises(Expired, match="search again"):
        ask(service_of(Store(store.root)), [(1, FIRST)], cursor=first.cursor)


def test_a_cursor_continues_only_its_own_search(service):
    cursor = ask(service, [(1, FIRST)], top=3).cursor
    for marks, stated in (([(1, SECOND)], {}), ([(1, FIRST)], {"weighting": "paper"}), ([], {})):
        with pytest.raises(InvalidRequest, match="not from this search"):
            ask(service, marks, cursor=cursor, **stated)
    for spoilt in (cursor[:-3], cursor[:20] + "AAAA" + cursor[24:], "é", "!", "A", "zzzz"):
        with pytest.raises(InvalidRequest, match="the cursor is not"):
            ask(service, [(1, FIRST)], cursor=spoilt)


def test_a_marked_image_that_was_deleted_still_counts_with_a_notice(service, store):
    annotated.commit(store, {b"copy.jpg": IMAGES[FIRST]})
    corpus.remove(store, [FIRST])
    answer = ask(service, [(1, FIRST), (-1, SECOND)])
    assert answer.results == ask(service, [(1, b"copy.jpg"), (-1, SECOND)]).results
    assert FIRST not in scores(answer)
    assert FIRST.decode() in answer.notices[0]
    assert "counted as last indexed" in answer.notices[0]


def test_a_marked_image_that_is_off_the_record_is_skipped_unless_it_is_all_there_is(service):
    answer = ask(service, [(1, b"gone.jpg"), (1, SECOND)])
    assert answer.results == ask(service, [(1, SECOND)]).results
    assert answer.notices == ["'gone.jpg' is not in collection 'random', and did not count"]
    assert ask(service, [(1, b"gone.jpg")], text="sea").results == ask(service, text="sea").results
    with pytest.raises(NotFound, match="'0', '1', '2' and 2 more are not in collection 'random'"):
        ask(service, [(1, b"%d" % number) for number in range(5)])


@pytest.mark.parametrize(
    "call", [lambda s: ask(s, [(1, THIRD)]).results, lambda s: s.images.thumbnail(Indexed(NAME, THIRD))]
)
def test_a_call_whose_files_were_collected_starts_again_on_the_newest(service, store, monkeypatch, call):
    monkeypatch.setattr(generations, "RECHECK_SECONDS", 1e9)
    service.collection(NAME)
    remove_images(Store(store.root), NAME, list(IMAGES)[3:], grace=0)
    assert call(service) == call(service_of(store))


@pytest.mark.parametrize("by_listing", [True, False])
def test_a_removed_collection_is_let_go(service, store, by_listing):
    def held():
        gc.collect()
        return sum(type(o) is generations.Generation and o.snapshot.store is store for o in gc.get_objects())

    ask(service, [(1, FIRST)])
    assert held() == 1
    remove_collection(store, NAME)
    with suppress(NotFound):
        service.collections() if by_listing else ask(service)
    assert held() == 0
