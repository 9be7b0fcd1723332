import os
from contextlib import closing
from pathlib import Path

import pytest

from pitviper.index.address import StoreAddress
from pitviper.index.store import Store
from tests.support.s3_proxy import S3Proxy
from tests.support.services import S3, Postgres, Ray

# No test may reach a developer's own account or cluster.
for variable in [name for name in os.environ if name.startswith(("AWS_", "RAY_"))]:
    del os.environ[variable]


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def database_url(postgres):
    """Of an empty database."""
    return postgres.new_database()


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """Its address and keys are in the environment, for this process and its children."""
    with S3() as server, pytest.MonkeyPatch.context() as patch:
        cache = {"PITVIPER_CACHE": str(tmp_path_factory.mktemp("cache"))}
        for name, value in (server.environment | cache).items():
            patch.setenv(name, value)
        yield server


@pytest.fixture
def s3_url(s3):
    """Of an empty store. S3 is started again if the test leaves it stopped."""
    yield s3.new_store()
    if s3.daemon.process.poll() is not None:
        s3.start()


@pytest.fixture(scope="session")
def ray_cluster(s3):
    """Its nodes can reach `s3`, and they and this process have the features `trap`."""
    plugin = str(Path(__file__).parents[1] / "support/plugin")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(plugin)
        patch.setenv("PYTHONPATH", plugin, prepend=os.pathsep)
        with Ray() as cluster:
            for name, value in cluster.environment.items():
                patch.setenv(name, value)
            yield cluster


@pytest.fixture
def s3_store(s3_url, tmp_path):
    return Store(StoreAddress(s3_url, tmp_path / "cache"))


@pytest.fixture(params=["folder", "s3"])
def any_store(request):
    return request.getfixturevalue("store" if request.param == "folder" else "s3_store")


@pytest.fixture
def proxy(s3, monkeypatch):
    """Stores that are opened from now on reach S3 through it."""
    with closing(S3Proxy(s3.port)) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.url)
        yield relay
