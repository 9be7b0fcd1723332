from hypothesis import given
from hypothesis import strategies as st

from pitviper.coordinator.placement import divide


@given(sizes=st.lists(st.integers(1, 60), max_size=8), workers=st.integers(1, 9), worth=st.integers(1, 50))
def test_every_row_is_in_one_run_and_runs_are_even(sizes, workers, worth):
    runs = [
        [(segment, row) for segment, *ends in run for row in range(*ends)]
        for run in divide(sizes, workers, worth)
    ]
    assert [row for run in runs for row in run] == [
        (s, row) for s, size in enumerate(sizes) for row in range(size)
    ]
    assert 1 <= len(runs) <= workers
    assert max(map(len, runs)) - min(map(len, runs)) <= 1
    assert len(runs) == 1 or min(map(len, runs)) >= worth
