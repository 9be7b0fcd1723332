import json

import httpx
import pytest


@pytest.fixture(scope="module")
def api(server):
    with httpx.Client(base_url=f"{server.origin}/api/v1", trust_env=False, timeout=90) as client:
        yield client


def search(api, files=None, **body):
    if files:
        return api.post("search", data={"search": json.dumps(body)}, files=files).json()
    return api.post("search", json=body).json()


def test_every_name_comes_back_as_an_example_with_its_details_and_its_file(api, server, library):
    for image in search(api, options={"top": 100})["results"]:
        found = search(api, examples=[{"image": image["id"]}], only=[image["id"]])["results"]
        assert [each["id"] for each in found] == [image["id"]]
        details = api.get("image", params={"id": image["id"]}).json()
        assert details["bytes"] == len(api.get(httpx.URL(server.origin).join(details["url"])).content)


def test_an_upload_finds_its_twin(api, library):
    files = {"a": (library / "scenes/red/1.jpg").read_bytes()}
    assert search(api, files, examples=[{"upload": "a"}])["results"][0]["id"] == "scenes/red/1.jpg"
