import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pitviper.index.rows import pack_mask
from pitviper.proto.hits import merge
from pitviper.proto.selection import BestHits

ROWS = 1024


def stored(array):
    return np.frombuffer(array.tobytes(), array.dtype)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 1000),
    spread=st.sampled_from([1, 3, 1000, 2**31]),
    multiplier=st.sampled_from([1, -7, 2**29]),
    top=st.sampled_from([1, 5, 64, 500]),
    is_rising=st.booleans(),
    skipped=st.sampled_from([0, 1, 300]),
)
def test_the_best_hits_are_those_of_a_full_sort(seed, spread, multiplier, top, is_rising, skipped):
    chance, multipliers = np.random.default_rng(seed), [multiplier, 2**28 + 1]
    scores = chance.integers(-spread + 1, spread, (3, 2, ROWS), np.int32)
    if is_rising:
        scores.sort()
    ids, excluded = chance.integers(-(2**63), 2**63 - 1, (3, ROWS)), chance.random((3, ROWS)) < 0.1
    expected = sorted(
        (
            [
                int(scores[s, :, r].astype(np.int64) @ multipliers),
                int(ids[s, r]),
                s,
                r,
                *scores[s, :, r].tolist(),
            ]
            for s in range(3)
            for r in range(5, ROWS - 3)
            if not excluded[s, r]
        ),
        key=lambda hit: (-hit[0], hit[1]),
    )
    best = BestHits(top, multipliers, tuple(expected[skipped - 1][:2]) if skipped else None)
    for s in range(3):
        unlisted = stored(np.empty(0, np.uint16))
        best.offer(scores[s], 5, ROWS - 3, unlisted, s, stored(ids[s]), stored(pack_mask(excluded[s])))
    assert best.hits().tolist() == expected[skipped:][:top]


def test_a_hit_that_two_workers_gave_counts_once():
    hits = np.array([[9, 4, 0, 0], [7, 1, 0, 1], [7, 2, 0, 2], [7, 3, 0, 3], [1, 0, 0, 4]])
    assert merge([hits[:1:-1], hits[:4]], 10).tolist() == hits.tolist()
