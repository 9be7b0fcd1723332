import pytest

from tests.support.indexing import extract_in_this_process, speckles


@pytest.fixture
def decoded(monkeypatch):
    return extract_in_this_process(monkeypatch)


@pytest.fixture
def photos(tmp_path, decoded):
    """`a/0.bmp` to `a/5.bmp`, which are indexed without the wait for child processes."""
    for number in range(6):
        speckles(number, tmp_path / f"photos/a/{number}.bmp")
    return tmp_path / "photos"
