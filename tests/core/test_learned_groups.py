"""What holds for any learned group, with a model that needs no library."""

import sys

import numpy as np
import pytest

from pitviper.errors import Unavailable
from pitviper.features import groups
from pitviper.features.groups import LearnedGroup, groups_of
from pitviper.features.kinds import Vectors
from pitviper.indexing.extraction import Task, Unextracted, extract_files
from tests.support.indexing import index, speckles

KIND = Vectors(16)
PINNED = f"dinov2:someone/model@{'0' * 40}/384"


def test_a_model_gets_the_readable_pictures_of_a_batch_together(tmp_path, monkeypatch):
    batches = []

    def extract_batch(pixels):
        batches.append(len(pixels))
        return [KIND.row(np.ravel(levels)) for levels in pixels]

    def prepare(picture):
        return np.asarray(picture.image.convert("L"))

    group = LearnedGroup(
        "toy", "1", KIND, None, pinned="toy", fetch=None, prepare=prepare, extract_batch=extract_batch
    )
    monkeypatch.setattr(groups, "_load", lambda name: (group,))
    for seed in (0, 2):
        speckles(seed, tmp_path / f"{seed}.bmp")
    (tmp_path / "1.bmp").write_bytes(b"no picture")
    tasks = [Task(b"%d.bmp" % number, 1) for number in range(3)]
    together = extract_files(bytes(tmp_path), tasks, ["toy"])
    assert (batches, type(together[1])) == ([2], Unextracted)
    assert together == [extract_files(bytes(tmp_path), [task], ["toy"])[0] for task in tasks]
    assert together[0].rows != together[2].rows


@pytest.mark.parametrize("feature", ["siglip:someone/model", PINNED])
def test_a_missing_extra_is_named_before_any_picture_is_read(store, tmp_path, monkeypatch, feature):
    monkeypatch.setitem(sys.modules, "torch", None)
    speckles(0, tmp_path / "photos/0.bmp")
    with pytest.raises(Unavailable, match=r"needs the learned extra: pip install 'pitviper\[learned\]'"):
        index(store, tmp_path / "photos", features=[feature])
    assert not store.collections()


def test_a_pinned_model_is_described_without_its_files_or_libraries(monkeypatch):
    for library in ("torch", "transformers", "huggingface_hub"):
        monkeypatch.setitem(sys.modules, library, None)
    (group,) = groups_of([PINNED.replace("384", "48")])
    assert (group.version, group.kind) == (f"1 someone/model@{'0' * 40}", Vectors(48))
