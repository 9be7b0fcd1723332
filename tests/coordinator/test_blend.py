import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitviper.coordinator.weighers import centred
from pitviper.index.store import Store
from pitviper.proto.v1 import coordinator_pb2 as wire
from tests.support import corpus, vectors
from tests.support.corpus import local_coordinator
from tests.support.vectors import FEATURES, blend, centred_points, dot, only, ranking

grades = st.lists(st.sampled_from([1, 0.4, 0.002, -0.3, -1]), min_size=1, max_size=8)


def coordinator_of(store, images):
    corpus.commit(store, images, features=FEATURES)
    return local_coordinator(store)


def weights_of(response):
    return {share.group: share.weight for share in response.explanations[0].groups}


@pytest.mark.parametrize("group", ["meaning", "shares"])
@pytest.mark.parametrize("count", [1, 2, 60])
@pytest.mark.parametrize("relevances", [[1], [-1], [1, 0.5], [0.3, -1]])
def test_scores_are_cosines_about_the_collections_mean(store, group, count, relevances):
    images = vectors.random_images(count, count)
    marks = [(relevance, b"%d.jpg" % (n % count)) for n, relevance in enumerate(relevances)]
    factors = {(1,): [1], (-1,): [-1], (1, 0.5): [2 / 3, 1 / 3], (0.3, -1): [1, -0.6]}[tuple(relevances)]
    points = centred_points(images, group)
    expected = {
        path: sum(
            factor * dot(points[marked], point) for factor, (_, marked) in zip(factors, marks, strict=True)
        )
        for path, point in points.items()
    }
    found = dict(ranking(blend(coordinator_of(store, images), marks, only(group))))
    assert found == pytest.approx(expected, abs=2e-3)


def test_an_example_scores_one_and_no_image_more(store):
    coordinator = coordinator_of(store, vectors.random_images(0, 200))
    for number in range(20):
        found = dict(ranking(blend(coordinator, [(1, b"%d.jpg" % number)])))
        assert round(found[b"%d.jpg" % number], 6) == round(max(found.values()), 6) == 1


@settings(max_examples=15)
@given(seed=st.integers(0, 1000), count=st.integers(1, 600), relevances=grades, data=st.data())
def test_no_history_or_layout_changes_a_blend(seed, count, relevances, data):
    images, chance = vectors.random_images(seed, count), np.random.default_rng(seed)
    marks = [(relevance, b"%d.jpg" % chance.integers(count)) for relevance in relevances]
    with tempfile.TemporaryDirectory() as folder:
        split = Store(Path(folder) / "split")
        corpus.commit(split, decoys := vectors.random_images(seed + 1, count + 3), features=FEATURES)
        for part in np.array_split(chance.permutation(list(images)), min(count, 3)):
            corpus.commit(split, {bytes(path): images[path] for path in part}, features=FEATURES)
        corpus.remove(split, sorted(decoys.keys() - images.keys()))
        found = blend(local_coordinator(split, **data.draw(corpus.layouts)), marks, exact=True)
        assert ranking(found) == ranking(blend(coordinator_of(Store(Path(folder) / "whole"), images), marks))


def test_two_passes_find_the_exact_top_with_true_scores_in_any_layout(store, monkeypatch):
    monkeypatch.setattr(centred, "IMAGES_WORTH_SKETCHING", 0)
    coordinator = coordinator_of(store, vectors.random_images(0, 6000, classes=40))
    spread = local_coordinator(store, workers=3, shard_by="features")
    for marks in ([(1, b"0.jpg")], [(1, b"1.jpg"), (1, b"41.jpg"), (-1, b"2.jpg")]):
        exact = ranking(blend(coordinator, marks, top=30, exact=True))
        assert ranking(blend(coordinator, marks, top=30)) == ranking(blend(spread, marks, top=30)) == exact


def test_weight_moves_to_the_group_that_separates_the_marks(store):
    images = vectors.random_images(0, 240)
    coordinator, paths = coordinator_of(store, images), list(images)

    def weights(liked, unliked):
        marks = [(1, path) for path in liked] + [(-1, path) for path in unliked]
        return weights_of(blend(coordinator, marks, top=1, explain=True))

    by_shares = list(blend(coordinator, [(1, paths[0])], only("shares")).paths)
    by_class, by_looks = weights(paths[:96:12], paths[1:9]), weights(by_shares[:8], by_shares[-8:])
    assert sum(by_class.values()) == pytest.approx(1)
    assert by_class["meaning"] > 1.3 * by_looks["meaning"]
    assert by_looks["shares"] > 1.5 * by_class["shares"]


def test_marks_that_contradict_each_other_or_run_to_a_thousand_get_an_answer(store):
    images = vectors.random_images(0, 1000)
    coordinator = coordinator_of(store, images)
    assert np.isfinite(blend(coordinator, [(1, b"0.jpg"), (-1, b"0.jpg")] * 2).scores).all()
    marks = [(1 if number % 12 == 0 else -1, path) for number, path in enumerate(images)]
    assert all(int(path[:-4]) % 12 == 0 for path in blend(coordinator, marks, top=50).paths)


def test_a_caption_ranks_by_its_cosine_and_leaves_out_what_is_less_like_it_than_the_mean(store):
    images = vectors.random_images(0, 120)
    points = centred_points(images, "meaning")
    caption = np.rint(127 * np.array(points[b"5.jpg"])).astype(np.int8).tobytes()
    found = blend(
        coordinator_of(store, images), [], words=[wire.Words(group="meaning", version="1", typed=caption)]
    )
    assert {int(path[:-4]) % 12 for path in found.paths[:10]} == {5}
    assert set(found.paths) == {
        path for path, point in points.items() if dot(point, vectors.signed(caption)) > 0
    }


def test_without_the_blend_vectors_take_no_part(store, tmp_path):
    images, plain = vectors.random_images(0, 50), Store(tmp_path / "plain")
    corpus.commit(plain, {path: {name: rows[name] for name in corpus.KINDS} for path, rows in images.items()})
    classic = corpus.search(local_coordinator(plain), [(1, b"3.jpg")], 50)
    assert corpus.search(coordinator_of(store, images), [(1, b"3.jpg")], 50) == classic
