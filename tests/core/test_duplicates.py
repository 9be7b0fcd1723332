import json
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps
from skimage import data

from benchmarks.edits import EDITS, save_edited
from pitviper.duplicates import matching
from pitviper.duplicates.candidates import NEIGHBOURS
from pitviper.duplicates.finder import find_duplicates
from pitviper.duplicates.grouping import group
from pitviper.duplicates.sketches import sketch
from pitviper.duplicates.strictness import TOLERANCES
from pitviper.errors import InvalidRequest
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from tests.support.indexing import NAME, index
from tests.support.pictures import ODD_NAMES, encoded, save
from tests.support.processes import run


def photo(name):
    return ImageOps.contain(Image.fromarray(getattr(data, name)()).convert("RGB"), (400, 400))


def clouds(seed, size=(120, 90)):
    levels = np.random.default_rng(seed).integers(0, 256, (size[1] // 8, size[0] // 8, 3), np.uint8)
    return Image.fromarray(levels).resize(size, Image.Resampling.BICUBIC)


def flag(*colours):
    image = Image.new("RGB", (3, 1))
    image.putdata(colours)
    return image.resize((300, 200), Image.Resampling.NEAREST)


def badge(text, colour="navy"):
    draw = ImageDraw.Draw(image := Image.new("RGB", (300, 300), "white"))
    draw.ellipse((20, 20, 280, 280), colour)
    draw.text((150, 150), text, "white", ImageFont.load_default(60), "mm")
    return image


def page(seed):
    chance, draw = random.Random(seed), ImageDraw.Draw(image := Image.new("RGB", (620, 877), "white"))
    for top in range(70, 800, 18):
        words = ("".join(chance.choices("etaoinshrdlu", k=chance.randint(1, 9))) for _ in range(30))
        draw.text((60, top), " ".join(words), "black", ImageFont.load_default(12))
    draw.rectangle((560, 0, 620, 877), "white")
    return image


@pytest.fixture
def folder(tmp_path, decoded):
    (tmp_path / NAME).mkdir()
    return tmp_path / NAME


@pytest.fixture
def groups_of(store, folder):
    def find(pictures=(), strictness="normal"):
        for name in pictures:
            save(pictures[name], folder / name)
        index(store, folder, features=("tiles",))
        groups = find_duplicates(Snapshot(store, NAME), strictness)
        return {frozenset(os.fsdecode(copy.path) for copy in copies) for copies in groups}

    return find


def test_every_light_edit_joins_its_original_and_no_other(folder, groups_of):
    names, chance = ("astronaut", "chelsea", "coffee"), random.Random(0)
    for name in names:
        save(image := photo(name), folder / name / "original.png")
        for kind in EDITS:
            save_edited(image, kind, chance, folder / name / f"{kind}.jpg")
    found = groups_of({f"{seed}.png": clouds(seed) for seed in range(40)})
    assert found == {frozenset(f"{name}/{file}" for file in os.listdir(folder / name)) for name in names}


def test_each_strictness_allows_more_than_the_last(folder, groups_of):
    cat = photo("chelsea")
    edits = {"b.png": cat, "small.jpg": cat.reduce(2), "grey.png": cat.convert("L")}
    pictures = {"a.png": cat, **edits, "cut.png": cat.crop((45, 30, 355, 240))}
    for count, strictness in enumerate(("identical", "strict", "normal", "loose"), 2):
        assert groups_of(pictures, strictness) == {frozenset(list(pictures)[:count])}
    with pytest.raises(InvalidRequest, match="strictness must be one of identical, strict"):
        groups_of(strictness="lax")


def test_flags_logos_and_pages_match_their_own_copies_and_not_their_look_alikes(groups_of):
    green, white, orange = (22, 155, 98), (255, 255, 255), (255, 136, 62)
    pictures = {
        "ireland": flag(green, white, orange),
        "ivory coast": flag(orange, white, green),
        "italy": flag((0, 146, 70), white, (206, 43, 55)),
        "red": badge("ACME", "firebrick"),
        "black": badge("ACME", "#222"),
        **{text: badge(text) for text in ("ACME", "ACNE", "ACME.")},
        **{f"page {seed}": page(seed) for seed in range(6)},
    }
    files = {f"{name}.png": image for name, image in pictures.items()}
    files |= {f"{name}.jpg": ImageOps.scale(image, 0.7) for name, image in pictures.items()}
    assert groups_of(files) == {frozenset({f"{name}.png", f"{name}.jpg"}) for name in pictures}


def test_the_frames_of_a_slow_pan_do_not_chain_into_one_group(groups_of):
    wide = clouds(0, (480, 96)).resize((960, 192), Image.Resampling.BICUBIC)
    found = groups_of({f"{left}.png": wide.crop((left, 0, left + 240, 192)) for left in range(0, 720, 12)})
    lefts = [[int(name.removesuffix(".png")) for name in names] for names in found]
    assert sum(map(len, lefts)) > 50
    assert max(max(group) - min(group) for group in lefts) < 240 * 2 / 3


def test_blank_and_tiny_pictures_match_only_their_like(groups_of):
    sizes = {"dot": (1, 1), "line": (1, 5000), "sheet": (600, 400)}
    pictures = {f"{c} {n}.png": Image.new("RGB", sizes[n], c) for c in ("white", "black") for n in sizes}
    pictures["large.tif"] = Image.new("RGB", (1200, 800), "white")
    assert groups_of(pictures) == {frozenset({"white sheet.png", "large.tif"})}


def test_a_deleted_copy_leaves_no_group(folder, groups_of):
    assert groups_of({"a.png": clouds(0), "b.png": clouds(0)})
    (folder / "b.png").unlink()
    assert not groups_of()


def test_crowds_of_close_copies_become_one_group_with_a_few_comparisons_each(monkeypatch):
    compared, align_pairs = [], matching.align_pairs
    monkeypatch.setattr(matching, "align_pairs", lambda *a: compared.append(len(a[2])) or align_pairs(*a))
    whole, chance = clouds(0), np.random.default_rng(0)
    crowds = [np.asarray(image) for image in (whole, whole.crop((9, 5, 120, 90)), ImageOps.mirror(whole))]
    noisy = (c ^ chance.integers(0, 4, c.shape, np.uint8) for c in crowds for _ in range(300))
    thumbnails = [encoded(Image.fromarray(pixels), "JPEG") for pixels in noisy]
    assert len(set(thumbnails)) == 900
    with ThreadPoolExecutor(2) as threads:
        labels = group(
            matching.Matcher(sketch(thumbnails), TOLERANCES["normal"], thumbnails.__getitem__), threads
        )
    assert len(set(labels)) == 1
    assert sum(compared) < 900 * (NEIGHBOURS + 2)


def test_the_layout_and_the_features_change_nothing(tmp_path, folder):
    for seed in range(30):
        save(clouds(seed % 9).crop((seed // 3, 0, 120, 90)), folder / f"{seed}.jpg")
    index(one := Store(tmp_path / "one"), folder, features=("tiles",))
    index(many := Store(tmp_path / "many"), folder, features=("levels",), segment_rows=4)
    groups = find_duplicates(Snapshot(one, NAME))
    assert len(groups) == 9
    assert groups == find_duplicates(Snapshot(many, NAME))


def test_the_command_lists_the_best_copy_first_with_the_folder_gone(store, folder):
    cat, odd = photo("chelsea"), os.fsdecode(ODD_NAMES[2])
    for name in ("cat.jpg", "cat copy.jpg"):
        cat.save(folder / name, quality=90)
    cat.save(folder / "a.jpg", quality=30)
    # The largest file, but the smallest picture.
    cat.reduce(2).save(folder / odd)
    save(clouds(0), folder / "other.png")
    sizes = {path.name: path.stat().st_size for path in folder.iterdir()}
    index(store, folder, features=("tiles",))
    shutil.rmtree(folder)

    listed = json.loads(run("duplicates", NAME, "--json", "--store", store.root).stdout)
    twins = {"cat.jpg": None, "cat copy.jpg": "cat.jpg", "a.jpg": None, odd: None}
    images = [{"path": path, "bytes": sizes[path], "identical_to": twin} for path, twin in twins.items()]
    assert listed == {"groups": [{"images": images}]}
    lines = run("duplicates", NAME, "--store", store.root).stdout.splitlines()
    assert lines[1].endswith(" kB  cat copy.jpg  (identical to cat.jpg)")
    assert lines[3].endswith(r"line\nbreak \x1b[31m.png")
    assert lines[-1].startswith("photos: 1 group among 5 images; ")
    missing = run("duplicates", "nothing", "--store", store.root)
    assert missing.returncode == 1
    assert "nothing" in missing.stderr
    assert missing.stderr.count("\n") == 1
