import csv

import pytest

from pitviper.index.store import Store
from pitviper.indexing.indexer import IndexOptions, index_folder
from tests.support.gateway import database_in, gateway
from tests.support.indexing import index
from tests.support.pictures import THEMES, draw_folder


@pytest.fixture
def database(tmp_path):
    with database_in(tmp_path) as opened:
        yield opened


@pytest.fixture
def same_database(database, tmp_path):
    """As another gateway has it open."""
    with database_in(tmp_path) as opened:
        yield opened


@pytest.fixture
def http(store, photos, database):
    """A client of a gateway whose store the test may change."""
    index(store, photos, features=["tiles", "text"])
    with gateway(store, database, http=True) as client:
        yield client.http


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """A store with `museum`, whose 16 images have annotations, and `plain`, which has no text group."""
    root = tmp_path_factory.mktemp("archive").resolve()
    draw_folder(root / "museum", per_theme=4)
    draw_folder(root / "plain", per_theme=1, seed=2)
    rows = [
        (f"{theme}/{n}.jpg", f"A {theme} {'vase' if n % 2 else 'bowl'}", 100 * place + n + 1)
        for place, theme in enumerate(THEMES)
        for n in range(4)
    ]
    rows[-1] = ("yellow/3.jpg", '<error message="x"/> &amp;\nzebra', 'a"><error message="&')
    with (root / "table.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "title", "thumbnail-location"), *rows])
    store = Store(root / "store")
    index_folder(store, root / "museum", IndexOptions(annotations=root / "table.csv"))
    index_folder(store, root / "plain", IndexOptions(features=["viper"]))
    return store


@pytest.fixture(scope="session")
def museum(archive, tmp_path_factory):
    """A client of a gateway to the archive."""
    with database_in(tmp_path_factory.mktemp("database")) as opened, gateway(archive, opened) as client:
        yield client
