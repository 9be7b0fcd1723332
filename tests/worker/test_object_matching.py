import numpy as np
import pytest

from pitviper.coordinator.weighers.object_feedback import learn
from pitviper.errors import InvalidRequest
from pitviper.features.kinds import Objects
from pitviper.features.objects.matching import UNMATCHED, match, relative_distance
from pitviper.features.objects.row import AREA, ROW_BYTES, objects_of
from pitviper.index.group_file import build_group
from pitviper.index.postings_check import lists_match_rows
from pitviper.index.rows import padded, row_matrix
from pitviper.proto.scenes import wire_scene
from pitviper.proto.v1.worker_pb2 import GroupQuery
from pitviper.worker.scorers import scorer_for
from tests.support import object_oracle
from tests.support.drawings import random_row


def file_of(rows):
    file = dict(build_group(Objects(), rows, len(rows), None))
    for array in file.values():
        array.flags.writeable = False
    return file


def scene_from(rows, descriptors="rich", grades=()):
    matrix = row_matrix(Objects(), rows)
    return learn(
        matrix[0].copy(), matrix[1 : 1 + len(grades)], np.array(grades, float), descriptors, ()
    ).scene


def scored(scene, rows, first=0, **mode):
    scores = np.empty(padded(len(rows)), np.int32)
    scorer_for(GroupQuery(objects=wire_scene(scene, **mode))).range_job(
        file_of(rows), len(rows), first, len(rows), scores
    )()
    return scores[first : len(rows)].tolist()


def test_the_matcher_equals_the_obvious_one():
    for seed in range(12):
        chance = np.random.default_rng(seed)
        rows = [*(random_row(chance) for _ in range(69)), bytes(ROW_BYTES)]
        scene = scene_from(rows, ("rich", "paper")[seed % 2], (1, -1, 0.5)[: seed % 4])
        expected = [object_oracle.reference_match(scene, row) for row in rows]
        assert scored(scene, rows, seed) == [score for score, _ in expected[seed:]]
        partners = match(scene, row_matrix(Objects(), rows)).partners.tolist()
        assert [{i: j for i, j in enumerate(p) if j != UNMATCHED} for p in partners] == [
            p for _, p in expected
        ]
        # The estimate has the figure's part exactly, and gives an image its own greatest score, or nearly.
        figure_only = scene._replace(gains=0 * scene.gains, bonds=0 * scene.bonds)
        assert scored(figure_only, rows, seed, estimate=True) == scored(figure_only, rows, seed)
        itself = [scene.row.tobytes()]
        assert scored(scene, itself, estimate=True) == pytest.approx(scored(scene, itself), rel=0.02)


def test_the_relative_distance_is_the_papers_and_rises_from_0_to_4_without_a_jump():
    starts = np.arange(-100_000, 100_000, 10)
    values = relative_distance(starts + 300, np.array(1000 + 300))
    assert values == pytest.approx([object_oracle.relative_distance(0, 1000, s, s + 300) for s in starts])
    assert (values[0], values[-1]) == pytest.approx((0, 4), abs=0.02)
    assert 0 < np.diff(values).min() <= np.diff(values).max() < 0.02


def test_an_image_that_matches_nothing_scores_0_and_each_missing_object_costs():
    chance = np.random.default_rng(0)
    query = next(
        row
        for row in iter(lambda: random_row(chance), None)
        if objects_of(np.frombuffer(row, np.uint8))[AREA].all()
    )
    rows = row_matrix(Objects(), [query] * 9).copy()
    for kept in range(8):
        objects_of(rows[kept])[:, kept:] = 0
    scores = scored(scene_from([query], "paper"), list(map(bytes, rows)))
    assert scores[0] == 0
    assert np.diff(scores).min() > 0
    assert scored(scene_from([query], "paper"), [b"\xff" * ROW_BYTES]) == [0]


def test_any_bytes_can_be_matched_and_a_scene_of_the_wrong_length_is_refused():
    rows = [np.random.default_rng(seed).bytes(ROW_BYTES) for seed in range(50)]
    scene = scene_from(rows)
    assert np.argmax(scored(scene, rows)) == 0
    for part in "row", "pairing", "gains", "bonds", "figure":
        with pytest.raises(InvalidRequest, match="wrong length"):
            scorer_for(GroupQuery(objects=wire_scene(scene._replace(**{part: getattr(scene, part)[1:]}))))


def test_check_finds_a_tile_that_differs_from_its_rows():
    file = file_of([random_row(np.random.default_rng(seed)) for seed in range(70)])
    assert lists_match_rows(Objects(), file, 70)
    tiles = file["tiles"].copy()
    tiles[1, 200, 5] ^= 1
    assert not lists_match_rows(Objects(), file | {"tiles": tiles}, 70)
