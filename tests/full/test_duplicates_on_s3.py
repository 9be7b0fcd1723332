import json

from tests.support.pictures import save, scene
from tests.support.processes import run


def test_copies_are_found_in_a_store_on_s3(s3_url, tmp_path):
    for name, image in {"a.png": scene(0), "half.png": scene(0).reduce(2), "other.png": scene(1)}.items():
        save(image, tmp_path / "photos" / name)
    assert run("index", tmp_path / "photos", "--features", "text", "--store", s3_url).returncode == 0
    found = run("duplicates", "photos", "--json", "--store", s3_url, "--cache", tmp_path / "empty cache")
    (group,) = json.loads(found.stdout)["groups"]
    assert [image["path"] for image in group["images"]] == ["a.png", "half.png"]
