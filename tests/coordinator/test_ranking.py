import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitviper.errors import InvalidRequest, NotFound
from pitviper.index.store import Store
from tests.support import corpus
from tests.support.corpus import KINDS, local_coordinator, search
from tests.support.oracle import reference_scores

grades = st.lists(st.sampled_from([1, 0.4, 0.002, -0.3, -1]), min_size=1, max_size=6)


def commit_split(store, images, cuts, chance):
    """In any order, with decoys that are later replaced or removed."""
    decoys = corpus.random_images(99, len(images) + 3)
    corpus.commit(store, decoys)
    paths = [list(images)[number] for number in chance.permutation(len(images))]
    for first, end in pairwise(sorted({0, *cuts, len(paths)})):
        corpus.commit(store, {path: images[path] for path in paths[first:end]})
    corpus.remove(store, sorted(decoys.keys() - images.keys()))


def examples_for(images, relevances, chance):
    pool = [*images.values(), *(corpus.random_rows(chance) for _ in range(3))]
    return [(relevance, pool[chance.integers(len(pool))]) for relevance in relevances]


@settings(max_examples=60)
@given(seed=st.integers(0, 1000), count=st.integers(1, 80), relevances=grades)
def test_scores_equal_the_obvious_scorers(seed, count, relevances):
    images = corpus.random_images(seed, count)
    examples = examples_for(images, relevances, np.random.default_rng(seed))
    with tempfile.TemporaryDirectory() as folder:
        corpus.commit(Store(Path(folder)), images)
        ranking = search(local_coordinator(Store(Path(folder))), examples, count)
    assert dict(ranking) == pytest.approx(reference_scores(KINDS, images, examples), abs=1e-5)
    assert all(1.00001 > better[1] >= worse[1] > -1.00001 for better, worse in pairwise(ranking))


@settings(max_examples=40)
@given(seed=st.integers(0, 1000), count=st.integers(1, 1200), relevances=grades, data=st.data())
def test_no_split_into_segments_and_workers_changes_an_answer(seed, count, relevances, data):
    images, chance = corpus.random_images(seed, count), np.random.default_rng(seed)
    examples, top = examples_for(images, relevances, chance), data.draw(st.integers(1, count + 5))
    with tempfile.TemporaryDirectory() as folder:
        whole, split = Store(Path(folder) / "whole"), Store(Path(folder) / "split")
        corpus.commit(whole, images)
        commit_split(split, images, data.draw(st.lists(st.integers(0, count), max_size=5)), chance)
        spread = local_coordinator(split, **data.draw(corpus.layouts))
        assert search(spread, examples, top) == search(local_coordinator(whole), examples, top)


def test_an_indexed_example_scores_one_and_equals_the_same_picture_from_outside(store):
    images = corpus.random_images(0, 50)
    corpus.commit(store, images)
    ranking = search(local_coordinator(store), [(1, b"7.jpg")], 50)
    assert dict(ranking)[b"7.jpg"] == pytest.approx(1, abs=1e-6)
    assert ranking == search(local_coordinator(store), [(1, images[b"7.jpg"])], 50)


def test_a_random_sample_is_of_distinct_live_images(store):
    images = corpus.random_images(0, 30)
    commit_split(store, images, [10], np.random.default_rng(0))
    first, second = (search(local_coordinator(store), [], 100) for _ in range(2))
    assert sorted(first) == sorted((path, 1.0) for path in images)
    assert first != second


def test_an_emptied_collection_answers_with_nothing(store):
    images = corpus.random_images(0, 2)
    corpus.commit(store, images)
    corpus.remove(store, list(images))
    assert search(local_coordinator(store), [(1, images[b"0.jpg"])], 5) == []
    with pytest.raises(NotFound, match=r"2\.jpg"):
        search(local_coordinator(store), [(1, b"2.jpg")], 5)


@pytest.mark.parametrize("row", [b"", b"\xff" * 9])
def test_an_example_that_does_not_fit_the_collection_is_refused(store, row):
    images = corpus.random_images(0, 2)
    corpus.commit(store, images)
    with pytest.raises(InvalidRequest, match="bytes version 1"):
        search(local_coordinator(store), [(1, images[b"0.jpg"] | {"bytes": row})], 5)
