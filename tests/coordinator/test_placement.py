from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper.coordinator.workers.division import Part, divide
from pitviper.coordinator.workers.placement import Layout, place

SHARDS = {f"shard {number}": 250_000_000 + number for number in range(300)}


def names(count):
    return [f"worker-{number}" for number in range(count)]


@given(sizes=st.lists(st.integers(1, 10**9), max_size=40), workers=st.integers(1, 9), data=st.data())
def test_each_shard_has_its_copies_and_no_worker_is_overloaded(sizes, workers, data):
    copies, shards = data.draw(st.integers(1, workers)), {str(n): size for n, size in enumerate(sizes)}
    placed = place(shards, names(workers), copies)
    assert placed == place(dict(reversed(shards.items())), names(workers)[::-1], copies)
    assert [len(set(placed[shard])) for shard in shards] == [copies] * len(shards)
    for worker in names(workers):
        load = sum(size for shard, size in shards.items() if worker in placed[shard])
        assert load <= 1.1 * copies * sum(sizes) / workers + max(sizes, default=0)


@pytest.mark.parametrize(
    ("shards", "workers", "most_moves"),
    [(SHARDS, 11, 90), (SHARDS, 9, 90), (SHARDS | {"new": 1_000_000}, 10, 0)],
    ids=["a worker joins", "a worker leaves", "a small segment comes"],
)
def test_few_of_600_copies_move(shards, workers, most_moves):
    before, after = place(SHARDS, names(10), 2), place(shards, names(workers), 2)
    assert sum(len(set(after[shard]) - set(before[shard])) for shard in SHARDS) <= most_moves


def test_a_collection_of_one_segment_gets_as_many_copies_as_can_share_a_query():
    assert [Layout(replicas=2).copies(1, rows, workers=8) for rows in (1000, 65_536)] == [2, 4]


parts = st.builds(
    lambda first, rows, cost, holders, is_divisible: Part(
        first, first + rows, cost, tuple(holders), is_divisible
    ),
    st.integers(0, 5),
    st.integers(1, 60),
    st.sampled_from([0, 0.1, 1, 7.5]),
    st.lists(st.sampled_from("abcde"), min_size=1, unique=True),
    st.booleans(),
)


@given(parts=st.lists(parts, max_size=8), data=st.data())
def test_every_row_goes_to_exactly_one_of_its_holders(parts, data):
    loads = {holder: data.draw(st.integers(0, 3)) for part in parts for holder in part.holders}
    given_out = Counter()
    for holder, pieces in divide(parts, loads).items():
        for number, first, end in pieces:
            assert holder in parts[number].holders
            assert parts[number].is_divisible or (first, end) == parts[number][:2]
            given_out.update((number, row) for row in range(first, end))
    assert given_out == Counter(
        (n, row) for n, part in enumerate(parts) for row in range(part.first, part.end)
    )


def rows_of_each(parts, loads):
    return {
        holder: sum(end - first for _, first, end in pieces)
        for holder, pieces in divide(parts, loads).items()
    }


def test_idle_workers_get_even_shares_whatever_each_holds():
    parts = [Part(0, 600, 6, tuple(holders)) for holders in ("ab", "ab", "bc", "ac", "ac")]
    assert rows_of_each(parts, dict.fromkeys("abc", 0)) == pytest.approx(dict.fromkeys("abc", 1000), rel=0.15)


def test_a_small_query_goes_whole_to_the_least_busy_replica():
    parts = [Part(0, 100, 0.3, tuple("abc"))] * 2
    assert rows_of_each(parts, {"a": 2, "b": 1, "c": 3}) == {"b": 200}


@pytest.mark.parametrize(
    ("cost", "calls_in_hand", "workers"),
    [(3, 0, 1), (7, 0, 1), (9, 0, 2), (30, 0, 3), (30, 2, 2), (30, 5, 1)],
)
def test_a_query_takes_only_the_workers_that_make_it_faster(cost, calls_in_hand, workers):
    assert len(divide([Part(0, 900, cost, tuple("abc"))], dict.fromkeys("abc", calls_in_hand))) == workers
