import json
import tarfile
from pathlib import Path

import pytest

from pitviper.index.manifest import FORMAT_VERSION
from tests.stored.make import contents
from tests.support.indexing import NAME, annotations_of, assert_sound, counts, index


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_collection_of_every_format_opens_whole_and_can_be_updated(store, tmp_path, version):
    with tarfile.open(Path(__file__).with_name(f"format-{version}.tar.xz")) as tar:
        tar.extractall(tmp_path, filter="data")
    assert_sound(store)
    assert contents(store) == json.loads((tmp_path / "contents.json").read_text())
    (tmp_path / "away.png").rename(tmp_path / NAME / "back.png")
    report = index(store, tmp_path / NAME, name=NAME)
    assert (counts(report), report.counts["annotated"]) == ((1, 15, 0, 0), 0)
    assert annotations_of(store)["back.png"] == {"title": ["Gone away"]}
    assert_sound(store)
