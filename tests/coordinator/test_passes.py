import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitviper.coordinator import paging, passes, pruning, search, stand_ins
from pitviper.coordinator.workers import quotas
from pitviper.index.manifest import FeatureSet
from pitviper.index.store import Store
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.proto.v1.worker_pb2 import GroupQuery
from tests.support import corpus, drawings

FEATURES = FeatureSet(names=(), groups=corpus.FEATURES.groups | drawings.FEATURES.groups)


@pytest.fixture(scope="module", autouse=True)
def _two_passes_however_few_the_images():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passes, "_FEWEST_IMAGES", 0)
        patch.setattr(passes, "_PASS_COST", -np.inf)
        patch.setattr(quotas, "_SPARE", 0)
        patch.setattr(stand_ins, "IMAGES_WORTH_PRUNING", 0)
        # The vocabularies here are tiny, so the usual effort would leave nothing out.
        for name in "_FOR_ONE", "_FOR_ALIKE", "_FOR_UNALIKE":
            patch.setattr(stand_ins, name, getattr(stand_ins, name)._replace(lists=0.3, doubt=0.5))
        yield


@pytest.fixture(scope="module")
def images():
    """Each has a twin in the other folder, so that scores tie."""
    chance = np.random.default_rng(0)
    rows = [corpus.random_rows(chance) | {"objects": drawings.random_row(chance)} for _ in range(350)]
    return {b"%s/%d" % (folder, n): own for n, own in enumerate(rows) for folder in (b"a", b"b")}


@pytest.fixture(scope="module")
def whole(images, tmp_path_factory):
    corpus.commit(store := Store(tmp_path_factory.mktemp("whole")), images, features=FEATURES)
    return corpus.local_coordinator(store)


def request_for(*marks, collections=(corpus.NAME,), **fields):
    examples = [
        wire.Example(
            relevance=relevance, indexed=wire.ImageName(collection=collections[0], path=b"a/%d" % number)
        )
        for number, relevance in marks
    ]
    return wire.SearchRequest(collections=collections, examples=examples, **fields)


def listed(response):
    return list(zip(response.paths, response.scores, strict=True))


@settings(max_examples=30)
@given(
    marks=st.lists(st.tuples(st.integers(0, 349), st.sampled_from([1, 0.4, -1])), min_size=1, max_size=4),
    cuts=st.sets(st.integers(1, 699), max_size=3),
    layout=corpus.layouts,
    top=st.integers(1, 60),
    exact=st.booleans(),
    blend=st.booleans(),
    weighting=st.sampled_from(["classical-idf", "paper", "standard-tf", "best-probabilistic"]),
)
def test_no_layout_changes_an_answer_with_objects(
    images, whole, marks, cuts, layout, top, exact, blend, weighting
):
    methods = [wire.Method(weight=1, weighting=weighting, percentage=100, blend=blend)]
    request, paths = (
        request_for(*marks, methods=methods, top=top, exact=exact, explain=True),
        list(images)[::-1],
    )
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        corpus.commit(
            store, {b"gone": images[b"a/%d" % marks[0][0]], b"a/0": images[b"a/1"]}, features=FEATURES
        )
        for first, end in pairwise([0, *sorted(cuts), len(paths)]):
            corpus.commit(store, {path: images[path] for path in paths[first:end]}, features=FEATURES)
        corpus.remove(store, [b"gone"])
        split, expected = corpus.local_coordinator(store, **layout).search(request), whole.search(request)
    assert listed(split) == listed(expected)
    assert split.explanations == expected.explanations


@pytest.mark.parametrize("groups", [{}, dict.fromkeys(corpus.KINDS, 0)], ids=["blended", "alone"])
def test_two_passes_give_true_scores_and_nearly_all_of_the_best(whole, groups):
    methods, missed = [wire.Method(weight=1, weighting="classical-idf", percentage=100, groups=groups)], 0
    for number in range(20):
        quick, exact = (
            whole.search(request_for((number, 1), methods=methods, top=top, exact=top > 30))
            for top in (30, 700)
        )
        assert set(listed(quick)) <= set(listed(exact))
        missed += len(set(exact.paths[:30]) - set(quick.paths))
    assert missed <= 6


def test_pages_pass_the_first_candidates_and_keep_to_the_filter_in_two_collections(images, store):
    for name in "one", "two":
        corpus.commit(store, images, name, FEATURES)
    coordinator, found = corpus.local_coordinator(store), []
    request = request_for((3, 1), collections=["one", "two"], top=25, folders=[b"b/"])
    while not found or request.cursor:
        page = coordinator.search(request)
        found += zip(page.homes, page.paths, page.scores, strict=True)
        request.cursor = page.cursor
    request.top, request.exact = 1000, True
    exact = coordinator.search(request)
    assert found == list(zip(exact.homes, exact.paths, exact.scores, strict=True))
    assert len(found) == 700


def test_a_page_is_the_same_from_a_kept_ranking_a_new_one_and_past_the_longest(images, store, monkeypatch):
    monkeypatch.setattr(paging, "LONGEST_RANKING", 128)
    corpus.commit(store, images, features=FEATURES)
    coordinator, request = corpus.local_coordinator(store), request_for((3, 1), top=20, explain=True)
    found, searches, rank = [], [], search.rank_in_passes
    for _ in range(8):
        fresh = corpus.local_coordinator(store).search(request)
        with monkeypatch.context() as patch:
            patch.setattr(search, "rank_in_passes", lambda *given: searches.append(given[3]) or rank(*given))
            page = coordinator.search(request)
        assert page == fresh
        found += listed(page)
        request.cursor = page.cursor
    assert searches == [21, 64, 128, 21, 21]
    assert found == listed(coordinator.search(request_for((3, 1), top=160, exact=True)))


@pytest.mark.parametrize("shard_by", ["images", "features"])
@pytest.mark.parametrize("folders", [[b"a/11"], [b"a/349/", b"b/201/", b"a/100/"]])
def test_a_filter_that_leaves_a_short_range_or_a_few_rows_changes_no_score(images, store, shard_by, folders):
    nested = {path if path == b"a/3" else path + b"/x": rows for path, rows in images.items()}
    corpus.commit(store, nested, features=FEATURES)
    coordinator = corpus.local_coordinator(store, workers=2, shard_by=shard_by)
    everything = listed(coordinator.search(request_for((3, 1), top=700, exact=True)))
    expected = [(path, score) for path, score in everything if path.startswith(tuple(folders))]
    for exact in True, False:
        assert (
            listed(coordinator.search(request_for((3, 1), top=20, exact=exact, folders=folders))) == expected
        )


def test_with_only_a_negative_example_its_twin_comes_last(whole):
    methods = [
        wire.Method(weight=1, weighting="paper", percentage=100, groups=dict.fromkeys(corpus.KINDS, 0))
    ]
    ranking = listed(whole.search(request_for((5, -1), methods=methods, top=700)))
    assert dict(ranking[-2:]) == pytest.approx({b"a/5": -0.5, b"b/5": -0.5})


def test_stand_ins_that_mislead_cost_more_passes_and_no_result(whole, monkeypatch):
    def by_chance(plan, images):
        query = GroupQuery(name="nibbles", multiplier=1, blocks={"positions": 13, "values": 10})
        return stand_ins.FirstPass({corpus.NAME: [query]}, doubt=0.5)

    monkeypatch.setattr(passes, "first_pass", by_chance)
    quick, exact = (whole.search(request_for((7, 1), top=30, exact=flag)) for flag in (False, True))
    assert listed(quick) == listed(exact)


@pytest.mark.parametrize("shard_by", ["images", "features"])
def test_candidates_that_all_lie_with_one_worker_get_their_true_scores(images, store, shard_by):
    alike = {b"a/3": images[b"a/3"]} | {b"copy/%d" % n: images[b"a/3"] for n in range(300)}
    others = {path: rows for path, rows in images.items() if path not in alike}
    for segment in alike, others:
        corpus.commit(store, segment, features=FEATURES)
    coordinator = corpus.local_coordinator(store, workers=4, replicas=4, shard_by=shard_by)
    quick, exact = (coordinator.search(request_for((3, 1), top=60, exact=flag)) for flag in (False, True))
    assert listed(quick) == listed(exact)


@given(
    lines=st.lists(st.tuples(st.integers(0, 20), st.integers(1, 9)), min_size=1), enough=st.integers(0, 99)
)
def test_pruning_keeps_the_best_terms_that_fill_a_budget_and_those_that_tie(lines, enough):
    merits, amounts = np.array(lines, float).T.copy()
    least = max((merit for merit in merits if amounts[merits >= merit].sum() > enough), default=0)
    assert pruning.leading(merits, amounts, enough + 0.5).tolist() == np.flatnonzero(merits >= least).tolist()
