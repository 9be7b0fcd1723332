import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from pitviper.index.store import Store
from pitviper.indexing.indexer import IndexOptions, index_folder
from tests.support.indexing import extract_in_this_process, speckles
from tests.support.kernels import compile_kernels
from tests.support.pictures import draw_folder
from tests.support.processes import Server

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, and the processes under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

for variable in [name for name in os.environ if name.startswith("PITVIPER_")]:
    del os.environ[variable]


def pytest_configure(config):
    # Not again in pytest-xdist's workers, or in a pytest that a test starts.
    if "TEST_KERNELS_COMPILED" not in os.environ:
        compile_kernels(config.rootpath)
        os.environ["TEST_KERNELS_COMPILED"] = "1"


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """A folder that holds `store` with two collections, and their folders. Tests must not change it."""
    root = tmp_path_factory.mktemp("library").resolve()
    draw_folder(root / "scenes", per_theme=6, odd_names=True)
    draw_folder(root / "Other & more", per_theme=2, seed=1)
    for name in ("scenes", "Other & more"):
        index_folder(Store(root / "store"), root / name, IndexOptions(segment_rows=10))
    return root


@pytest.fixture(scope="session")
def server(library):
    with Server(library / "store", "--name", "scenes") as running:
        yield running


@pytest.fixture
def decoded(monkeypatch):
    return extract_in_this_process(monkeypatch)


@pytest.fixture
def photos(tmp_path, decoded):
    """`a/0.bmp` to `a/5.bmp`, which are indexed without the wait for child processes."""
    for number in range(6):
        speckles(number, tmp_path / f"photos/a/{number}.bmp")
    return tmp_path / "photos"
