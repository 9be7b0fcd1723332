"""The real models, which are downloaded once into the Hugging Face cache."""

import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
import skimage.data
from PIL import Image

from pitviper.cli.searching import local_service
from pitviper.errors import InvalidRequest, StoreError, Unavailable
from pitviper.features.groups import groups_of
from pitviper.features.learned.models import folder_of
from pitviper.features.picture import decode
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.pictures.decoders import IsolatedDecoders
from pitviper.gateway.queries import Example, Query, Upload
from pitviper.gateway.service import SearchService
from pitviper.index.check import check_collection
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.indexing.indexer import index_folder
from pitviper.indexing.options import IndexOptions
from tests.support.corpus import local_coordinator

SUBJECTS = {
    "astronaut": "an astronaut",
    "chelsea": "a cat",
    "coffee": "a cup of coffee",
    "rocket": "a rocket",
}


def encoded(image):
    image.save(file := io.BytesIO(), "PNG")
    return io.BytesIO(file.getvalue())


def photo(subject):
    return Image.fromarray(getattr(skimage.data, subject)())


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned") / "photos"
    folder.mkdir()
    for subject in SUBJECTS:
        photo(subject).save(folder / f"{subject}.png")
    (folder / "broken.png").write_bytes(b"no picture")
    return folder


@pytest.fixture(scope="module")
def indexed(photos):
    store = Store(photos.parent / "store")
    report = index_folder(store, photos, IndexOptions(features=("viper", "text", "dinov2", "siglip")))
    assert (report.counts["added"], [failure.path for failure in report.failed]) == (4, [b"broken.png"])
    return store


@pytest.fixture(scope="module")
def service(indexed):
    with closing(IsolatedDecoders()) as decoders:
        yield SearchService(local_coordinator(indexed), None, decoders.extract, decoders.caption)


@pytest.fixture
def tiny_model(tmp_path):
    import transformers

    folder = tmp_path / "Tiny Model"
    config = transformers.Dinov2Config(
        hidden_size=24, num_hidden_layers=1, num_attention_heads=2, image_size=28
    )
    transformers.Dinov2Model(config).save_pretrained(folder)
    settings = {"size": {"width": 28, "height": 28}, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return folder


def first(service, query, **options):
    return service.search(query, SearchOptions().changed(options, {})).results[0].path.decode()


def test_the_manifest_records_each_model_and_its_revision(indexed):
    model, revision = Snapshot(indexed, "photos").manifest.feature_set.groups["dinov2"].version.split("@")
    assert (model, len(revision)) == ("1 facebook/dinov2-small", 40)
    assert check_collection(indexed, "photos").faults == []


@pytest.mark.parametrize("subject", SUBJECTS)
def test_a_grey_mirrored_detail_finds_the_same_thing_and_so_do_words(service, subject):
    whole = photo(subject).convert("L").transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    detail = whole.crop((whole.width // 6, 0, whole.width, whole.height * 5 // 6))
    assert first(service, Query(["photos"], [Example(Upload("detail", encoded(detail)))])) == f"{subject}.png"
    assert first(service, Query(["photos"], text=SUBJECTS[subject].upper())) == f"{subject}.png"


def test_a_picture_gets_the_same_vector_alone_as_in_a_batch(service, indexed):
    query = Query(["photos"], [Example(Upload("cat", encoded(photo("chelsea"))))])
    best = service.search(query, SearchOptions(groups={"viper": 0})).results[0]
    assert (best.path, best.score) == (b"chelsea.png", pytest.approx(1, abs=1e-3))


def test_the_vectors_are_those_of_transformers_own_float32():
    import torch
    import transformers

    (group,), pictures = groups_of(["dinov2"]), [photo("coffee"), photo("chelsea")]
    pixels = np.stack([picture.resize((224, 224), Image.Resampling.BICUBIC) for picture in pictures]) / 255
    values = (
        torch.tensor((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float().permute(0, 3, 1, 2)
    )
    with torch.no_grad():
        theirs = transformers.AutoModel.from_pretrained("facebook/dinov2-small")(values).pooler_output.numpy()
    for picture, vector in zip(pictures, theirs, strict=True):
        rows = group.extract(decode(encoded(picture))), group.kind.row(vector)
        assert np.corrcoef([np.frombuffer(row, np.int8) for row in rows])[0, 1] > 0.998


def test_a_rescan_and_a_search_by_indexed_images_need_no_model_and_no_library(indexed, photos, tmp_path):
    # A file that failed would be tried again.
    (photos / "broken.png").unlink()
    script = (
        "import sys; from pitviper.cli.main import main\n"
        "sys.modules.update(dict.fromkeys(['torch', 'transformers', 'huggingface_hub'])); main()"
    )
    for arguments in (
        ["index", photos, "--features", "dinov2,siglip:google/siglip-base-patch16-224"],
        ["search", "photos", "--like", "coffee.png", "--explain"],
        ["search", "photos", "--like", photos / "coffee.png", "--algorithm", "viper"],
    ):
        command = [sys.executable, "-c", script, *arguments, "--store", indexed.root]
        subprocess.run(command, env=os.environ | {"HF_HOME": str(tmp_path)}, check=True)


def test_another_model_is_refused(indexed, photos, tiny_model):
    with pytest.raises(
        StoreError, match=r"holds dinov2 version 1 facebook/dinov2-small@\w+, not 1 .*Tiny Model@"
    ):
        index_folder(indexed, photos, IndexOptions(features=[f"dinov2:{tiny_model}"]))


def test_a_model_in_a_folder_is_used_until_its_files_change(store, photos, tiny_model):
    index_folder(store, photos, IndexOptions(features=[f"dinov2:{tiny_model}"]))
    query = Query(["photos"], [Example(Upload("rocket", encoded(photo("rocket"))))])
    assert first(local_service(store), query) == "rocket.png"
    with (tiny_model / "config.json").open("a") as file:
        file.write("\n")
    folder_of.cache_clear()
    with pytest.raises(Unavailable, match="Tiny Model has changed"):
        groups_of(local_service(store).collection("photos").features)[0].fetch()


def test_ray_gives_the_same_rows_as_this_machine(ray_cluster, photos, tiny_model, tmp_path):
    rows = []
    for ray in (None, ray_cluster.address):
        store = Store(tmp_path / f"store {len(rows)}")
        index_folder(store, photos, IndexOptions(features=[f"dinov2:{tiny_model}"], ray=ray))
        snapshot = Snapshot(store, "photos")
        rows.append([snapshot.row("dinov2", place) for place in snapshot.live_places(np.arange(4))])
    assert rows[0] == rows[1]


def test_damaged_or_unsafe_weights_fail_the_run_in_one_line_and_no_picture(store, photos, tiny_model):
    (tiny_model / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(Unavailable, match=r"^cannot run the model .*Tiny Model: [^\n]*$"):
        index_folder(store, photos, IndexOptions(features=[f"dinov2:{tiny_model}"]))
    pickled = shutil.copytree(tiny_model, tiny_model.with_name("pickled"))
    (pickled / "model.safetensors").rename(pickled / "pytorch_model.bin")
    with pytest.raises(InvalidRequest, match=r"no \.safetensors"):
        index_folder(store, photos, IndexOptions(features=[f"dinov2:{pickled}"]))
    with pytest.raises(InvalidRequest, match="of type dinov2, and not siglip"):
        groups_of([f"siglip:{tiny_model}"])
    assert not store.holds("photos")


def test_a_model_that_is_neither_cached_nor_to_be_had_gets_one_line(store, photos, tmp_path):
    command = [
        sys.executable,
        "-m",
        "pitviper.cli",
        "index",
        photos,
        "--features",
        "dinov2",
        "--store",
        store.root,
    ]
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    (line,) = subprocess.run(command, env=offline, capture_output=True, text=True).stderr.splitlines()
    assert "cannot get the model facebook/dinov2-small" in line
