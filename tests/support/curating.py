"""Uploads and edits over HTTP, to a gateway whose store the test may change."""

import io

import numpy as np
from PIL import Image

from tests.support.gateway import API, bearer


def picture(seed, format="PNG"):
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)).save(file, format)
    return file.getvalue()


def upload(http, name, content, collection="photos", token=None, **more):
    asked = {"collection": collection, "name": name, **more}
    return http.post(f"{API}/uploads", params=asked, content=content, headers=bearer(token))


def edit(http, image, token=None, **fields):
    return http.patch(
        f"{API}/annotations", params={"id": image}, json={"fields": fields}, headers=bearer(token)
    )


def found(http, collection="photos", **search):
    reply = http.post(f"{API}/search", json={"collections": [collection], **search})
    assert reply.is_success, reply.text
    return [result["path"] for result in reply.json()["results"]]


def uploaded_files(store, collection="photos"):
    return [name for name in store.files(collection) if name.endswith(".upload")]
