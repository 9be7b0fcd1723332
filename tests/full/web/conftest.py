import csv
import shutil

import pytest
from playwright.sync_api import expect

from pitviper.index.store import Store
from pitviper.indexing.indexer import IndexOptions, index_folder
from tests.support.browser import DESKTOP, PATIENCE_MILLISECONDS, Tab, chromium
from tests.support.drawings import drawing, random_things
from tests.support.gallery import ANNOTATIONS, HOSTILE_NAME
from tests.support.pictures import THEMES, draw_folder, save, scene
from tests.support.processes import Server

expect.set_options(timeout=PATIENCE_MILLISECONDS)


@pytest.fixture(scope="session")
def gallery(tmp_path_factory):
    """A folder with `store`, which holds `scenes` and `marks`."""
    root = tmp_path_factory.mktemp("gallery").resolve()
    scenes, marks = root / "scenes", root / "marks"
    draw_folder(scenes, per_theme=20, odd_names=True)
    save(scene("hostile", (128, 128, 128)), scenes / "odd" / HOSTILE_NAME)
    save(scene("tall", (128, 128, 128), (200, 500)), scenes / "odd/tall.png")
    save(scene("scan", (128, 128, 128), (1200, 900)), scenes / "odd/scan.tif")
    halves = scene("left", THEMES["red"], (640, 240))
    halves.paste(scene("right", THEMES["blue"]), (320, 0))
    save(halves, scenes / "odd/halves.png")
    shutil.copy(scenes / "yellow/3.jpg", scenes / "yellow/3 again.jpg")
    (scenes / "<b>broken.jpg").write_bytes(b"no picture")
    with (root / "table.csv").open("w", newline="") as table:
        csv.writer(table).writerows(ANNOTATIONS)
    save(drawing(("disc", "red", 128, 70, 50), ("square", "blue", 128, 185, 50)), marks / "wanted.png")
    for seed in range(20):
        save(drawing(*random_things(seed)), marks / f"{seed}.png")
    index_folder(Store(root / "store"), scenes, IndexOptions(annotations=root / "table.csv"))
    index_folder(Store(root / "store"), marks, IndexOptions())
    return root


@pytest.fixture(scope="session")
def site(gallery, tmp_path_factory):
    """With no accounts. Tests may edit annotations and add collections."""
    store = shutil.copytree(gallery / "store", tmp_path_factory.mktemp("site") / "store")
    with Server(store, "--name", "scenes") as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def new_tab(browser):
    """Each is in a browser of its own. The test fails if one of them has a fault."""
    tabs = []

    def opened(server, **device):
        tabs.append(
            Tab(browser.new_context(reduced_motion="reduce", **DESKTOP | device).new_page(), server.origin)
        )
        return tabs[-1]

    yield opened
    for tab in tabs:
        tab.page.context.close()
    assert [fault for tab in tabs for fault in tab.faults] == []


@pytest.fixture
def tab(new_tab, site):
    return new_tab(site)
