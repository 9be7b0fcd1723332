import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitviper.coordinator.browsing.model import Model
from pitviper.coordinator.workers.stored_rows import read_mapped
from pitviper.errors import InvalidRequest
from pitviper.features import viper
from pitviper.features.kinds import Objects, Vectors
from pitviper.features.objects.row import ROW_BYTES
from pitviper.gateway.browsing import LARGEST_DISPLAY, MAX_STEPS, Browse, Step
from pitviper.index.manifest import FeatureSet, Group
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.proto.files import wire_file
from pitviper.proto.v1 import worker_pb2 as wire
from pitviper.worker.browsing import posteriors
from pitviper.worker.service import Worker
from tests.support import corpus
from tests.support.annotated import service_of
from tests.support.corpus import NAME

KINDS = {
    "colour-blocks": viper.COLOUR_BLOCKS,
    "colour-histogram": viper.COLOUR_HISTOGRAM,
    "texture-histogram": viper.TEXTURE_HISTOGRAM,
    "objects": Objects(),
    "model": Vectors(40),
}
COUNT = 1500
PATHS = [b"%d/%d.jpg" % (number % 3, number) for number in range(COUNT)]
# What the pictures are about. Only the model's vectors know of it, and the other groups are noise.
TOPICS = dict(zip(PATHS, np.random.default_rng(0).normal(size=(COUNT, 5)), strict=True))


def images_at(paths):
    def rows_of(path):
        chance = np.random.default_rng(int(path[2:-4]))
        return {
            "colour-blocks": chance.integers(166, size=340, dtype=np.uint8).tobytes(),
            "colour-histogram": KINDS["colour-histogram"].row(chance.dirichlet([0.05] * 166)),
            "texture-histogram": KINDS["texture-histogram"].row(chance.dirichlet([0.5] * 10, 12).ravel()),
            "objects": chance.bytes(ROW_BYTES),
            "model": KINDS["model"].row(np.pad(TOPICS[path], (0, 35), constant_values=0.5)),
        }

    return {path: rows_of(path) for path in paths}


def commit(store, images, groups=KINDS):
    features = FeatureSet(names=(), groups={name: Group(version="1", kind=KINDS[name]) for name in groups})
    corpus.commit(store, {p: {g: rows[g] for g in groups} for p, rows in images.items()}, features=features)


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """The same live images in one segment, and in several with deleted rows among them."""
    whole, split, images = *(Store(tmp_path_factory.mktemp("store")) for _ in "ab"), images_at(PATHS)
    commit(whole, images)
    for first, end in ((1400, 1500), (0, 1100), (1100, 1400)):
        commit(split, {b"0/%d.tmp" % end: images[PATHS[0]]} | {p: images[p] for p in PATHS[first:end][::-1]})
    corpus.remove(split, [b"0/%d.tmp" % end for end in (1100, 1400, 1500)])
    return whole, split


def nearest(shown, target):
    return sorted(shown, key=lambda path: np.linalg.norm(TOPICS[path] - TOPICS[target]))


def paths_of(display):
    return [result.path for result in display.results]


def look_for(service, target, steps, seed, most=200):
    """Goes on from these steps, and errs one time in five. Returns how many it has added."""
    chance = np.random.default_rng(seed)
    for count in range(most):
        if target in (shown := paths_of(service.browse(Browse(NAME, steps, seed=seed)))):
            return count
        steps.append(
            Step(shown, [shown[chance.integers(9)] if chance.random() < 0.2 else nearest(shown, target)[0]])
        )
    return most


def test_a_person_who_errs_finds_the_picture_far_sooner_than_by_chance(stores):
    service = service_of(stores[0])
    assert np.mean([look_for(service, PATHS[seed], [], seed) for seed in range(15)]) < COUNT / 9 / 2 / 8


def test_long_steps_toward_another_picture_do_not_hold_back_a_person_who_changes_their_mind(stores):
    service, needed = service_of(stores[0]), []
    for seed in range(6):
        steps = []
        for _ in range(15):
            shown = paths_of(service.browse(Browse(NAME, steps, seed=seed)))
            steps.append(Step(shown, nearest(shown, PATHS[seed])[:1]))
        needed.append(look_for(service, nearest(PATHS, PATHS[seed])[-200], steps, seed))
    assert np.mean(needed) < 12


@settings(max_examples=8)
@given(
    layout=corpus.layouts,
    picks=st.lists(st.integers(0, 4), min_size=1, max_size=4),
    size=st.sampled_from([2, 4, 9, LARGEST_DISPLAY]),
    seed=st.integers(0, 2**32 - 1),
    folders=st.sampled_from([[], [b"1"]]),
)
def test_the_layout_never_changes_a_display(stores, layout, picks, size, seed, folders):
    alone, sharded, steps = service_of(stores[0]), service_of(stores[1], **layout), []
    for count in picks:
        asked = Browse(NAME, steps, size, seed, folders)
        steps = [*steps, Step(shown := paths_of(display := alone.browse(asked)), shown[:count])]
        assert sharded.browse(asked) == display
        assert len(set(shown)) == size
    assert sharded.browse(asked._replace(steps=steps)) == alone.browse(asked._replace(steps=steps))


def test_probabilities_equal_those_of_the_obvious_formulas(store):
    commit(store, images_at(PATHS[:70]))
    snapshot, service = Snapshot(store, NAME), service_of(store)
    model = Model(snapshot, read_mapped)
    portraits = model.portraits([(snapshot, place) for place in snapshot.locate(PATHS[:70])])
    affinities = model.affinities(portraits, portraits).astype(np.float64)
    nothing = np.array([[taste.nothing] for taste in model.request.tastes])
    chances, steps = np.ones((len(nothing), 70)), []
    for picked, passed in (
        ([0], [1, 2, 3, 4]),
        ([], [5, 6, 7]),
        ([8, 9], [10, 11, 12, 13, 14]),
        ([15, 16], []),
    ):
        tastes = chances.sum(axis=1, keepdims=True) / chances.sum()
        renewed = (0.8 * tastes + 0.2 / len(tastes)) / 70
        chances = np.where(chances > 0, (15 * chances / chances.sum() + renewed) / 16, 0)
        rivals = affinities[:, passed].sum(axis=1) if passed else nothing
        for own in [affinities[:, image] for image in picked] or [nothing]:
            chances *= 0.2 + 0.8 * (len(passed) + 1 if picked and passed else 2) * own / (own + rivals)
        chances[:, picked + passed] = 0
        steps.append(Step([PATHS[n] for n in picked + passed], [PATHS[n] for n in picked]))
        expected = dict(zip(PATHS, chances.sum(axis=0) / chances.sum(), strict=False))
        results = service.browse(Browse(NAME, steps, size=LARGEST_DISPLAY)).results
        assert [r.score for r in results] == pytest.approx([expected[r.path] for r in results], rel=0.02)


def test_what_is_remembered_or_lost_changes_no_display(stores, monkeypatch):
    warm, steps = service_of(stores[1]), []
    for _ in range(10):
        steps.append(Step(shown := paths_of(warm.browse(Browse(NAME, steps))), shown[:1]))
    expected, undone = (warm.browse(Browse(NAME, own)) for own in (steps, steps[:-3]))
    assert paths_of(undone) == steps[-3].shown
    assert service_of(stores[1]).browse(Browse(NAME, steps)) == expected
    monkeypatch.setattr(posteriors, "KEPT_BYTES", 1)
    assert service_of(stores[1]).browse(Browse(NAME, steps)) == expected


def test_a_step_reads_each_row_once_however_long_the_history(stores, monkeypatch):
    service, steps, updates, update = service_of(stores[0]), [], [], posteriors._updated
    monkeypatch.setattr(posteriors, "_updated", lambda *given: updates.append(1) or update(*given))
    for _ in range(12):
        steps.append(Step(shown := paths_of(service.browse(Browse(NAME, steps))), shown[:1]))
    service.browse(Browse(NAME, steps[:-2]))
    assert len(updates) == 11


def test_picking_nothing_steers_away_from_what_was_shown(store):
    commit(store, images_at(PATHS[:300]), ["model"])
    order = nearest(PATHS[:300], PATHS[0])
    shown = paths_of(service_of(store).browse(Browse(NAME, [Step(order[:9])], size=LARGEST_DISPLAY)))
    assert not set(shown) & set(order[:20])


@pytest.mark.parametrize("groups", [["objects"], ["model"], list(KINDS)[:3]])
def test_every_image_that_passes_the_filter_is_shown_once_and_then_none(store, groups):
    commit(store, images_at(PATHS[:60]), groups)
    service, steps = service_of(store), []
    while (display := service.browse(Browse(NAME, steps, folders=[b"2"]))).results:
        assert 1 <= display.plausible <= display.unseen == 20 - 9 * len(steps)
        steps.append(Step(paths_of(display), paths_of(display)[:1]))
    assert sorted(path for step in steps for path in step.shown) == sorted(PATHS[2:60:3])
    assert (display.unseen, display.notices) == (0, ["every image has been shown"])
    assert service.browse(Browse(NAME, folders=[b"none"])).notices == ["no image passes the filters"]


@pytest.mark.parametrize("count", [1, 30])
def test_identical_pictures_are_equally_likely(store, count):
    commit(store, dict.fromkeys(PATHS[:count], images_at(PATHS[:1])[PATHS[0]]))
    steps = [Step(PATHS[1:3], PATHS[1:2]), Step(PATHS[3:5])] if count > 1 else []
    display = service_of(store).browse(Browse(NAME, steps))
    assert [result.score for result in display.results] == pytest.approx([1 / display.unseen] * min(count, 9))


def test_a_deleted_pick_is_named_and_its_step_does_not_count_as_picking_nothing(store):
    commit(store, images_at(PATHS[:30]))
    corpus.remove(store, PATHS[:1])
    display = service_of(store).browse(Browse(NAME, [Step(PATHS[:9], PATHS[:1])], size=LARGEST_DISPLAY))
    assert display.notices == ["'0/0.jpg' is not in collection 'random', and did not count"]
    assert {r.path: r.score for r in display.results} == pytest.approx(dict.fromkeys(PATHS[9:30], 1 / 21))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"size": 1}, "from 2 to 50 images"),
        ({"size": 51}, "from 2 to 50 images"),
        ({"seed": -1}, "a seed must be"),
        ({"steps": [Step(PATHS[:2], PATHS[2:3])]}, "'2/2.jpg' is picked in step 1, which did not show it"),
        ({"steps": [Step(PATHS[:51])]}, "51 images shown in step 1 are past the limit"),
        ({"steps": [Step(PATHS[:2])] * (MAX_STEPS + 1)}, "501 steps of browsing are past the limit"),
    ],
)
def test_a_bad_request_is_refused_by_its_cause(stores, changes, cause):
    with pytest.raises(InvalidRequest, match=cause):
        service_of(stores[0]).browse(Browse(NAME, **changes))


def test_a_collection_with_nothing_to_browse_by_is_refused(store):
    corpus.commit(store, corpus.random_images(0, 5))
    with pytest.raises(InvalidRequest, match="has nothing to browse by"):
        service_of(store).browse(Browse(NAME))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda request: setattr(request.units[0], "end_row", COUNT + 1),
        lambda request: setattr(request.units[0], "excluded", b"\0"),
        lambda request: setattr(request.aspects[0], "size", 49),
        lambda request: setattr(request.aspects[1], "name", "layout"),
        lambda request: setattr(request.aspects[2], "name", "subject"),
        lambda request: setattr(request.aspects[3], "name", "figure"),
        lambda request: request.tastes[0].weights.append(1),
        lambda request: setattr(request.steps[0], "picked", 1),
        lambda request: setattr(request.steps[0], "portraits", b"\0"),
        lambda request: setattr(request.steps[0], "places", np.uint32(COUNT).tobytes()),
        lambda request: request.steps[0].renewed.pop(),
    ],
)
def test_a_worker_refuses_a_survey_that_would_read_out_of_bounds(stores, spoil):
    snapshot = Snapshot(stores[0], NAME)
    request, (segment,) = Model(snapshot, read_mapped).request, snapshot.manifest.segments
    groups = {name: wire_file(file) for name, file in segment.groups.items()}
    request.units.append(wire.Unit(catalog=wire_file(segment.catalog), groups=groups, end_row=COUNT))
    request.steps.add(digest=b"1", renewed=[1] * len(request.tastes))
    assert Worker(stores[0]).survey(request).masses
    spoil(request)
    with pytest.raises(InvalidRequest, match="malformed"):
        Worker(stores[0]).survey(request)
