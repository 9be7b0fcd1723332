import random

import pytest
from PIL import Image, ImageDraw

from pitviper.errors import InvalidRequest
from pitviper.index.store import Store
from tests.support.drawings import ask, commit, drawing, random_things, row_of, scores

SIGN = ("disc", "red", 128, 80, 50), ("bar", "blue", 128, 190, 80)
TRIO = ("disc", "red", 70, 70, 40), ("bar", "blue", 180, 90, 45), ("triangle", "green", 120, 190, 45)
both_sets = pytest.mark.parametrize("descriptors", ["rich", "paper"])


def face(seed):
    chance = random.Random(seed)
    skin, ink = (
        chance.choice(["gold", "pink", "orange", "tan", "cyan"]),
        chance.choice(["black", "navy", "maroon"]),
    )
    apart, up, eye = chance.randint(28, 42), chance.randint(95, 108), chance.randint(10, 16)
    eyes = [("disc", ink, 128 + side * apart, up, eye) for side in (-1, 1)]
    mouth = "bar", chance.choice([ink, "red"]), 128, chance.randint(162, 178), chance.randint(30, 45)
    return drawing(("disc", skin, 128, 128, 95), *eyes, mouth, scale=chance.uniform(0.6, 1))


def circles(seed):
    chance = random.Random(seed)
    outer, inner = (
        chance.choice(["red", "crimson", "orangered"]),
        chance.choice(["blue", "royalblue", "navy"]),
    )
    rings = ("disc", outer, 128, 128, 90), ("disc", inner, 128, 128, chance.randint(35, 55))
    return drawing(*rings, scale=chance.uniform(0.5, 1))


def face_in_pen():
    image = Image.new("RGB", (400, 300), "white")
    pen = ImageDraw.Draw(image)
    pen.ellipse((90, 30, 310, 262), outline="black", width=5)
    pen.ellipse((145, 100, 170, 128), "black")
    pen.ellipse((228, 98, 255, 124), "black")
    pen.line((150, 192, 200, 204, 252, 190), "black", width=12)
    return image


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """Ten faces and ten pairs of circles, among 1,000 other drawings."""
    rows = {f"other/{seed}": row_of(drawing(*random_things(seed))) for seed in range(1000)}
    rows |= {f"{draw.__name__}/{seed}": row_of(draw(seed)) for draw in (face, circles) for seed in range(10)}
    commit(store := Store(tmp_path_factory.mktemp("crowd")), rows)
    return store


@pytest.mark.parametrize(
    ("sketch", "folder", "descriptors", "at_first"),
    [
        (face("sketch"), "face", "rich", 9),
        (face("sketch"), "face", "paper", 5),
        (face_in_pen(), "face", "rich", 6),
        (circles("sketch"), "circles", "rich", 9),
        (circles("sketch"), "circles", "paper", 8),
    ],
)
def test_the_papers_sketches_find_their_kind_and_marks_help(crowd, sketch, folder, descriptors, at_first):
    marked, found = set(), []
    for _ in range(3):
        liked = {path for path in marked if path.startswith(folder)}
        ranking = list(
            scores(ask(crowd, sketch, sorted(liked), sorted(marked - liked), descriptors=descriptors))
        )
        found.append(sum(path.startswith(folder) for path in ranking[:10]))
        marked.update(ranking)
    assert at_first <= found[0] <= found[1] <= found[2]
    assert found[2] >= 9


@both_sets
def test_the_same_objects_in_the_same_layout_beat_them_swapped(store, descriptors):
    same = ("disc", "red", 122, 84, 46), ("bar", "blue", 130, 186, 84)
    swapped = ("disc", "red", 128, 176, 50), ("bar", "blue", 128, 66, 80)
    recoloured = ("disc", "blue", 122, 84, 46), ("bar", "red", 130, 186, 84)
    scenes = {"same": same, "swapped": swapped, "recoloured": recoloured}
    commit(store, {name: row_of(drawing(*things)) for name, things in scenes.items()})
    found = scores(ask(store, drawing(*SIGN), descriptors=descriptors))
    assert found["same"] > max(found["swapped"], found["recoloured"]) + 0.08


@both_sets
def test_moving_or_scaling_the_whole_scene_changes_little(store, descriptors):
    changes = [
        {"scale": 0.5},
        {"scale": 0.5, "shift": (120, 110)},
        {"scale": 3, "size": (1400, 800), "shift": (500, 0)},
        {"ground": None, "size": (256, 700), "shift": (0, 400)},
    ]
    commit(store, {str(change): row_of(drawing(*TRIO, **change)) for change in changes})
    assert min(scores(ask(store, drawing(*TRIO), descriptors=descriptors)).values()) > 0.9


def varied(seed, kept):
    """The trio with all but one of its shapes, colours and layout changed."""
    shapes, colours, *places = map(list, zip(*TRIO, strict=True))
    chance, turn = random.Random(seed), 1 + seed % 2
    if kept != "shape":
        shapes = [chance.choice(["star", "cross"]) for _ in shapes]
    if kept != "colour":
        colours = [{"red": "tomato", "blue": "slateblue", "green": "olive"}[colour] for colour in colours]
    if kept != "layout":
        places[:2] = [values[turn:] + values[:turn] for values in places[:2]]
    return drawing(*zip(shapes, colours, *places, strict=True))


@both_sets
@pytest.mark.parametrize("kept", ["colour", "shape", "layout"])
@pytest.mark.parametrize("with_no", [True, False])
def test_marks_that_agree_in_a_measure_raise_its_weight(store, descriptors, kept, with_no):
    rows = {
        f"{m}/{seed}": row_of(varied(seed, m)) for m in ("colour", "shape", "layout") for seed in range(3)
    }
    commit(store, rows)
    liked = [path for path in rows if path.startswith(kept)]
    disliked = [path for path in rows if with_no and path not in liked]
    before, after = (
        ask(store, drawing(*TRIO), *marks, descriptors=descriptors, explain=True).scene
        for marks in ((), (liked, disliked))
    )
    assert max(("colour", "shape", "layout"), key=lambda m: after.weights[m] / before.weights[m]) == kept
    assert after.weights[kept] > before.weights[kept]
    assert min(after.weights.values()) > 0
    assert sum(after.weights.values()) == pytest.approx(1)


def test_each_object_learns_its_own_weights(store):
    # The first keeps its colour, and the second its shape.
    commit(store, {"liked": row_of(drawing(("star", "red", 128, 80, 60), ("bar", "teal", 128, 190, 80)))})
    disc, bar = ask(store, drawing(*SIGN), ["liked"], descriptors="paper", explain=True).scene.objects
    assert disc.weights["colour"] > 0.5 < bar.weights["shape"]


def test_an_explanation_has_the_pairs_with_their_boxes_and_adds_up(store):
    commit(store, {"mirrored": row_of(drawing(("disc", "red", 60, 200, 25), ("bar", "blue", 150, 60, 80)))})
    answer = ask(store, drawing(*SIGN), explain=True)
    ((share,),) = [result.explanation for result in answer.results]
    assert [(o.number, o.colour[1] == "f", o.colour[5] == "f") for o in answer.scene.objects] == [
        (0, True, False),
        (1, False, True),
    ]
    assert [(pair.number, pair.partner) for pair in share.pairs] == [(0, 1), (1, 0)]
    assert [256 * side for side in share.pairs[0].box] == pytest.approx([35, 175, 51, 51], abs=4)
    assert sum(share.measures.values()) == pytest.approx(share.share) == answer.results[0].score
    of_objects = sum(share.measures.get(feature, 0) for feature in answer.scene.objects[0].weights)
    assert sum(pair.share for pair in share.pairs) == pytest.approx(of_objects)


def test_a_chosen_object_is_found_anywhere_and_the_others_do_not_count(store):
    scenes = {
        "disc": [("disc", "red", 200, 200, 20), ("square", "green", 80, 80, 60)],
        "bar": [("bar", "blue", 60, 40, 40), ("star", "gold", 150, 150, 80)],
    }
    commit(store, {name: row_of(drawing(*things)) for name, things in scenes.items()})
    for number, name in enumerate(scenes):
        best, other = scores(ask(store, drawing(*SIGN), objects=[number])).items()
        assert best[0] == name
        assert best[1] > 0.85 > 0.6 > other[1]
    with pytest.raises(InvalidRequest, match="no object 2: its objects are 0 to 1"):
        ask(store, drawing(*SIGN), objects=[0, 2])


def test_a_blank_sketch_is_refused_and_a_flat_colour_or_one_object_is_a_query(store):
    star, teal = drawing(("star", "gold", 128, 128, 60)), drawing(ground="teal")
    commit(
        store,
        {
            "star": row_of(star),
            "teal": row_of(teal),
            "red": row_of(drawing(ground="red")),
            "blank": row_of(drawing()),
        },
    )
    for blank in drawing(), drawing(ground=None):
        with pytest.raises(InvalidRequest, match="the example is blank"):
            ask(store, blank)
    for name, sketch in ("star", star), ("teal", teal):
        found = scores(ask(store, sketch))
        assert (found.pop(name), found["blank"]) == pytest.approx((1, 0))
        assert max(found.values()) < 0.9
