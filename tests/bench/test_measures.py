import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper.bench.measures import measure


def test_a_ranking_worked_out_by_hand():
    found = measure(list("xaybzc") + list(range(94)), {"a": 1, "b": 1, "c": 1, "x": 0}, 100)
    assert found[:4] == pytest.approx((0.5, 3 / 20, 3 / 50, 1 / 3))
    assert found.first_rank == 2
    assert found.normalised_rank == pytest.approx((2 + 4 + 6 - 6) / (100 * 3))
    assert found.precision_by_recall == pytest.approx([0.5] * 11)


def test_a_relevant_image_that_is_not_returned_has_no_precision_and_the_mean_of_the_ranks_left():
    found = measure([b"\xff", b"x"], {b"\xff": 1, b"gone": 1}, 10)
    assert found.average_precision == 0.5
    assert found.precision_by_recall[-1] == 0
    assert found.normalised_rank == pytest.approx((1 + 6.5 - 3) / (10 * 2))


def test_an_empty_answer_ranks_as_chance_does():
    found = measure([], {"a": 1}, 99)
    assert (found.average_precision, found.first_rank) == (0, 50)
    assert found.normalised_rank == pytest.approx(0.5, abs=0.01)


def test_only_ndcg_prefers_the_higher_grade_first():
    better, worse = (measure(order, {"a": 3, "b": 1}, 2) for order in ("ab", "ba"))
    assert better.ndcg_at_20 == 1 > worse.ndcg_at_20
    assert better._replace(ndcg_at_20=0) == worse._replace(ndcg_at_20=0)


@given(st.permutations(range(30)), st.integers(1, 30))
def test_the_normalised_rank_is_the_share_of_pairs_out_of_order(ranking, relevant):
    inversions = sum(a >= relevant > b for n, a in enumerate(ranking) for b in ranking[n:])
    found = measure(ranking, dict.fromkeys(range(relevant), 1), 30)
    assert found.normalised_rank == pytest.approx(inversions / (30 * relevant))
