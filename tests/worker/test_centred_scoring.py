import math
from dataclasses import asdict

import numpy as np
import pytest

from pitviper.errors import InvalidRequest
from pitviper.features.kinds import Vectors
from pitviper.index.check import check_collection
from pitviper.index.group_file import build_group
from pitviper.index.postings_check import lists_match_rows
from pitviper.index.store import Store
from pitviper.proto.v1.worker_pb2 import File, GroupQuery, ScoreRequest, Unit
from pitviper.worker.scoring import score
from tests.support import corpus, vectors
from tests.support.vectors import KIND, damped, dot, signed, unit

ROWS = 600
IMAGES = vectors.random_images(0, ROWS)
IMAGES[b"5.jpg"] = IMAGES[b"5.jpg"] | {"meaning": bytes(KIND.dimensions), "shares": bytes([255] * 11)}
IMAGES[b"6.jpg"] = IMAGES[b"6.jpg"] | {"meaning": b"\x80" * KIND.dimensions}
DIRECTION = np.random.default_rng(1).integers(-3000, 3000, KIND.dimensions).tolist()
WEIGHTS = np.random.default_rng(2).integers(-(2**18), 2**18, 11).tolist()
CAPS = [255, 0, 1, 3, 9, 20, 40, 80, 160, 254, 7]


@pytest.fixture(scope="module")
def scores_of(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("vectors"))
    segment = corpus.commit(store, IMAGES, features=vectors.FEATURES).segments[0]
    files = {name: File(**asdict(file)) for name, file in segment.groups.items()}

    def scores_of(query, **rows):
        unit = Unit(catalog=File(**asdict(segment.catalog)), groups=files, **{"end_row": ROWS} | rows)
        request = ScoreRequest(collection=corpus.NAME, groups=[query], units=[unit], columns=True)
        return np.frombuffer(score(store, request).columns[0], np.int32).tolist()

    return scores_of


def vector_query(**fields):
    return GroupQuery(
        name="meaning", vectors={"direction": np.int16(DIRECTION).tobytes(), "offset": 77} | fields
    )


def damped_query(**fields):
    return GroupQuery(name="shares", damped={"weights": np.int32(WEIGHTS).tobytes(), "offset": -5} | fields)


def capped_query(**fields):
    match = {"caps": (np.int32(CAPS) * 4).tobytes(), "shift": 2} | fields
    terms, weights = np.arange(11).tobytes(), np.int32(WEIGHTS).tobytes()
    return GroupQuery(name="shares", terms=terms, weights=weights, histogram=match)


def roughly(values, weights):
    """Each eight weights are rounded to a step of their own."""
    steps = [sum(map(abs, weights[at - at % 8 :][:8])) // 124 + 1 for at in range(len(weights))]
    rounded = [(weight + step // 2) // step * step for weight, step in zip(weights, steps, strict=True)]
    return dot([min(value, 255) for value in values], rounded)


def true_score(row):
    return round(dot(signed(row), DIRECTION) / math.sqrt(max(1, dot(signed(row), signed(row)))) * 1024) - 77


def sketched_score(row):
    steps = [round(weight * (1024 * (1.132 / math.sqrt(KIND.dimensions)))) for weight in DIRECTION]
    deviations = [round(2**14 * x) / 2**14 * math.sqrt(KIND.dimensions) for x in unit(signed(row))]
    return math.floor(dot([min(3, max(0, math.floor(d + 2))) - 1.5 for d in deviations], steps)) - 77


def test_the_kernels_equal_the_obvious_scorer(scores_of):
    for query, obvious in (
        (vector_query(), true_score),
        (vector_query(estimate=True), sketched_score),
        (damped_query(), lambda row: dot(damped(row), WEIGHTS) + 5),
        (damped_query(estimate=True), lambda row: roughly(damped(row), WEIGHTS) + 5),
        (
            capped_query(estimate=True),
            lambda row: roughly(map(min, row, CAPS, strict=True), [4 * w for w in WEIGHTS]),
        ),
    ):
        expected = [obvious(rows[query.name]) for rows in IMAGES.values()]
        assert scores_of(query) == expected
        assert scores_of(query, first_row=70, end_row=515) == expected[70:515]
        if not (query.vectors.estimate or query.damped.estimate or query.histogram.estimate):
            assert scores_of(query, candidates=np.uint16([599, 0, 6]).tobytes()) == [
                expected[n] for n in (599, 0, 6)
            ]


def test_a_sketch_is_unbiased_and_close(scores_of):
    true, rough = (np.array(scores_of(vector_query(estimate=flag))[7:]) for flag in (False, True))
    assert np.polyfit(true, rough, 1)[0] == pytest.approx(1, abs=0.1)
    assert np.corrcoef(true, rough)[0, 1] > 0.85


@pytest.mark.parametrize("query", [damped_query, capped_query])
def test_a_histograms_estimate_is_unbiased_and_close(scores_of, query):
    true, rough = (scores_of(query(estimate=flag)) for flag in (False, True))
    assert np.polyfit(true, rough, 1)[0] == pytest.approx(1, abs=0.05)
    assert np.corrcoef(true, rough)[0, 1] > 0.99


def test_a_row_keeps_cosines_even_where_one_dimension_dwarfs_the_rest():
    floats = np.random.default_rng(0).normal(size=(50, 384))
    floats[:, 7] += 30
    rows = np.array([unit(signed(Vectors(384).row(vector))) for vector in floats])
    floats /= np.linalg.norm(floats, axis=1, keepdims=True)
    assert np.abs(rows @ rows.T - floats @ floats.T).max() < 1.5e-3
    assert Vectors(3).row(np.array([np.nan, np.inf, 0])) == bytes(3)


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        (vector_query(direction=b""), {}),
        (vector_query(direction=bytes(2 * KIND.dimensions + 2)), {}),
        (vector_query(estimate=True), {"candidates": bytes(2)}),
        (damped_query(estimate=True), {"candidates": bytes(2)}),
        (capped_query(estimate=True), {"candidates": bytes(2)}),
        (GroupQuery(name="bytes", vectors={"direction": bytes(18)}), {}),
        (GroupQuery(name="meaning", vectors=vector_query().vectors, length={"squares": bytes(2)}), {}),
        (GroupQuery(name="shares", damped={"weights": bytes(48)}), {}),
        (GroupQuery(name="shares", damped=damped_query().damped, length={"squares": bytes(44)}), {}),
    ],
)
def test_a_malformed_request_never_reaches_a_kernel(scores_of, query, rows):
    with pytest.raises(InvalidRequest):
        scores_of(query, **rows)


def test_check_passes_sound_vectors_and_notices_a_sketch_that_is_not_its_rows(store):
    corpus.commit(store, IMAGES, features=vectors.FEATURES)
    corpus.remove(store, [b"1.jpg", b"6.jpg"])
    assert check_collection(store, corpus.NAME).faults == []
    built = build_group(KIND, [rows["meaning"] for rows in IMAGES.values()], ROWS, None)
    file = {name: np.concatenate(list(array.pieces)).view(array.dtype) for name, array in built.items()}
    assert lists_match_rows(KIND, file, ROWS)
    file["sketches"][9, 5, 23] ^= 1
    assert not lists_match_rows(KIND, file, ROWS)
