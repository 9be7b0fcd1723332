"""Weighting schemes, pruning, groups, meta queries and several collections."""

import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitviper.features.kinds import Blocks
from pitviper.gateway.definitions import WEIGHTINGS
from pitviper.gateway.queries import Indexed
from pitviper.index.manifest import FeatureSet, Group
from pitviper.index.store import Store
from tests.support import annotated, corpus
from tests.support.annotated import FOLDERS, KINDS, TEXT, WORDS, all_pages, ask, rows_of, scores, service_of
from tests.support.corpus import NAME
from tests.support.oracle import reference_scores

grades = st.lists(st.sampled_from([1, 0.4, 0.05, -0.3, -1]), min_size=1, max_size=6)
texts = st.lists(st.sampled_from([*WORDS, "unheard"]), max_size=3).map(" ".join)
percentages = st.sampled_from([100, 100, 70, 33.3, 1])
group_weights = st.dictionaries(st.sampled_from(list(corpus.KINDS)), st.sampled_from([0, 0.5, 3]), max_size=2)
methods = st.fixed_dictionaries(
    {"weighting": st.sampled_from(list(WEIGHTINGS)), "percentage": percentages, "groups": group_weights}
)


def marks_for(images, relevances, seed):
    chance = np.random.default_rng(seed)
    return [(relevance, list(images)[chance.integers(len(images))]) for relevance in relevances]


@pytest.fixture(scope="module")
def collections(tmp_path_factory):
    """A service, and the images of each of its collections, which are named by their size."""
    store = Store(tmp_path_factory.mktemp("sizes"))
    images = {str(count): annotated.random_images(count, count) for count in (1, 2, 7, 20, 60)}
    for name in images:
        annotated.commit(store, images[name], name)
    return service_of(store), images


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@settings(max_examples=40)
@given(seed=st.integers(0, 999), relevances=grades, percentage=percentages, groups=group_weights, text=texts)
def test_each_scheme_equals_the_obvious_scorer(
    collections, weighting, seed, relevances, percentage, groups, text
):
    service, name = collections[0], list(collections[1])[seed % len(collections[1])]
    rows = {path: rows_of(image) for path, image in collections[1][name].items()}
    marks, method = (
        marks_for(rows, relevances, seed),
        {"weighting": weighting, "percentage": percentage, "groups": groups},
    )
    found = scores(ask(service, marks, name, collections=[name], text=text, algorithm="viper", **method))
    examples = [(relevance, rows[path]) for relevance, path in marks]
    expected = reference_scores(KINDS, rows, examples, typed=TEXT.extract([text]), **method)
    assert found == pytest.approx({path: expected[path] for path in found}, abs=1e-3, rel=1e-3)
    assert not any(expected[path] for path in expected.keys() - found.keys())


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("percentage", [100, 40])
def test_a_lone_example_scores_one(collections, weighting, percentage):
    service, images = collections
    for path in list(images["60"])[:10]:
        answer = ask(
            service, [(1, path)], "60", collections=["60"], weighting=weighting, percentage=percentage
        )
        assert scores(answer)[path] == pytest.approx(1, abs=2e-4)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_with_only_a_negative_example_its_unlikes_come_first(collections, weighting):
    service, images = collections
    path = next(iter(images["60"]))
    unliked, liked = (
        scores(ask(service, [(r, path)], "60", collections=["60"], weighting=weighting)) for r in (-1, 1)
    )
    assert unliked[path] == pytest.approx(-1, abs=1e-3)
    assert list(unliked).index(path) > 50
    assert np.corrcoef([[unliked[p], liked[p]] for p in liked], rowvar=False)[0, 1] < -0.9


@settings(max_examples=30)
@given(
    seed=st.integers(0, 999),
    count=st.integers(1, 700),
    relevances=grades | st.just([]),
    parts=st.lists(methods, min_size=1, max_size=3),
    text=texts,
    folders=st.lists(st.sampled_from(FOLDERS[1:]), max_size=2),
    keywords=st.lists(st.sampled_from(WORDS), max_size=1),
    data=st.data(),
)
def test_no_layout_changes_an_answer(seed, count, relevances, parts, text, folders, keywords, data):
    images, decoys = annotated.random_images(seed, count), annotated.random_images(1000, 20)
    marks, top = marks_for(images, relevances, seed), data.draw(st.integers(1, count + 5))
    asked = {
        "parts": parts,
        "text": text if marks else f"sea {text}",
        "folders": folders,
        "keywords": keywords,
    }
    with tempfile.TemporaryDirectory() as folder:
        whole, split = Store(Path(folder) / "whole"), Store(Path(folder) / "split")
        annotated.commit(whole, images)
        annotated.commit(split, decoys)
        paths = [list(images)[number] for number in np.random.default_rng(seed).permutation(count)]
        for first, end in pairwise(
            sorted({0, *data.draw(st.lists(st.integers(0, count), max_size=3)), count})
        ):
            annotated.commit(split, {path: images[path] for path in paths[first:end]})
        corpus.remove(split, sorted(decoys.keys() - images.keys()))
        spread, single = service_of(split, **data.draw(corpus.layouts)), service_of(whole)
        assert ask(spread, marks, top=top, **asked)[:2] == ask(single, marks, top=top, **asked)[:2]


@settings(max_examples=25)
@given(seed=st.integers(0, 999), relevances=grades, parts=st.lists(methods, min_size=3, max_size=3))
def test_a_tree_of_methods_scores_their_weighted_mean(collections, seed, relevances, parts):
    service, marks = collections[0], marks_for(collections[1]["60"], relevances, seed)
    parts = [part | {"groups": part["groups"] | {"shares": 1}} for part in parts]
    a, b, c = (scores(ask(service, marks, "60", collections=["60"], **part)) for part in parts)
    tree = [parts[0] | {"weight": 3}, {"parts": [parts[1], parts[2] | {"weight": 4}]}, {"weight": 0}]
    expected = {path: 0.75 * a[path] + 0.25 * (0.2 * b[path] + 0.8 * c[path]) for path in a}
    assert scores(ask(service, marks, "60", collections=["60"], parts=tree)) == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize("weighting", ["classical-idf", "paper", "best-fully-weighted"])
def test_several_collections_score_as_one_that_holds_them_all(store, weighting):
    first, second = (
        annotated.random_images(0, 40),
        {b"x/" + p: i for p, i in annotated.random_images(1, 25).items()},
    )
    for name, images in (("first", first), ("second", second), (NAME, first | second)):
        annotated.commit(store, images, name)
    service, marks = service_of(store, workers=2), marks_for(first, [1, 1, -1], 0)
    together = ask(service, marks, "first", collections=["second", "first"], text="sea", weighting=weighting)
    assert scores(together) == scores(ask(service, marks, text="sea", weighting=weighting))
    assert all((result.collection == "second") == (result.path in second) for result in together.results)
    assert set(together.generations) == {"first", "second"}


def test_pages_over_twin_collections_hold_each_image_once(store):
    images = annotated.random_images(0, 20)
    for name in "abc":
        annotated.commit(store, images, name)
    asked = {"marks": marks_for(images, [1], 0), "home": "b", "collections": ["c", "a", "b"]}
    paged = all_pages(service_of(store), top=7, **asked)
    assert paged == ask(service_of(store), **asked).results
    assert len({result[:2] for result in paged}) == 60


def test_a_part_scores_only_its_own_collections(collections):
    service, images = collections
    marks, parts = (
        marks_for(images["20"], [1], 0),
        [{"collections": ["20"], "weight": 3}, {"collections": ["7"]}],
    )
    found = {
        result[:2]: result.score
        for result in ask(service, marks, "20", collections=["60"], parts=parts).results
    }
    expected = {
        result[:2]: result.score * share
        for name, share in (("20", 0.75), ("7", 0.25))
        for result in ask(service, marks, "20", collections=[name]).results
    }
    assert found == pytest.approx(expected, abs=1e-6)


@settings(max_examples=40)
@given(seed=st.integers(0, 999), relevances=grades, method=methods, text=texts)
def test_a_listed_image_has_its_usual_score_and_its_shares_add_up(
    collections, seed, relevances, method, text
):
    service, images = collections[0], collections[1]["60"]
    asked = {
        "marks": marks_for(images, relevances, seed),
        "home": "60",
        "collections": ["60"],
        "text": text,
    } | method
    listed = [Indexed("60", path) for path in list(images)[seed % 7 :: 7]]
    usual, answer = scores(ask(service, **asked)), ask(service, only=listed, explain=True, **asked)
    assert scores(answer) == {path: usual.get(path, 0) for _, path in listed}
    for result in answer.results:
        assert sum(group.share for group in result.explanation) == pytest.approx(result.score)
        for group in (group for group in result.explanation if group.group == "text"):
            assert sum(group.words.values()) == pytest.approx(group.share)


def test_a_time_limit_cuts_features_with_a_notice_and_its_pages_agree(store):
    kind, chance = Blocks(400, 8), np.random.default_rng(0)
    images = {b"%d" % n: {"wide": kind.row(chance.integers(8, size=400, dtype=np.uint8))} for n in range(40)}
    corpus.commit(
        store, images, features=FeatureSet(names=(), groups={"wide": Group(version="1", kind=kind)})
    )
    service, marks = service_of(store), [(1, b"0")]
    hurried = ask(service, marks, time_limit=1e-9)
    assert "only the 100 heaviest features" in hurried.notices[0]
    assert hurried.results == ask(service, marks, percentage=25).results != ask(service, marks).results
    assert all_pages(service, marks, time_limit=1e-9, top=9) == hurried.results
    assert ask(service, marks, time_limit=3600) == ask(service, marks)
