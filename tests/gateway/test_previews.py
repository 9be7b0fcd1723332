import io
import shutil

import numpy as np
from PIL import Image

from pitviper.gateway.pictures import previews
from pitviper.index.garbage import remove_collection
from tests.support.gateway import gateway
from tests.support.indexing import NAME, index, speckles


def halves(size):
    """Red on the left, and blue on the right."""
    image = Image.new("RGB", size, "red")
    image.paste("blue", (size[0] // 2, 0, *size))
    return image


def test_what_a_browser_cannot_show_comes_as_an_upright_jpeg_of_screen_size(
    store, photos, database, monkeypatch
):
    exif = Image.Exif()
    exif[0x0112] = 6
    halves((3200, 800)).save(photos / "scan.tif")
    halves((2400, 1800)).save(photos / "huge.jpg", exif=exif)
    monkeypatch.setattr(previews, "MOST_PIXELS", 4_000_000)
    index(store, photos, features=["tiles"])
    with gateway(store, database, http=True) as client:
        scan, huge, small = (
            client.http.get(f"/images/photos/{p}?fit=screen") for p in ("scan.tif", "huge.jpg", "a/0.bmp")
        )
        assert client.http.get("/images/photos/scan.tif").content == (photos / "scan.tif").read_bytes()
    assert small.content == (photos / "a/0.bmp").read_bytes()
    assert (scan.headers["Content-Type"], Image.open(io.BytesIO(scan.content)).size) == (
        "image/jpeg",
        (1600, 400),
    )
    turned = np.asarray(Image.open(io.BytesIO(huge.content)))
    assert (turned.shape, turned[0, 0].argmax(), turned[-1, 0].argmax()) == ((1600, 1200, 3), 0, 2)


def test_stored_previews_follow_the_folder_and_stand_in_when_it_is_away(store, photos, database, decoded):
    halves((900, 600)).save(photos / "one.png")
    index(store, photos, features=["tiles"], previews=True)
    (photos / "one.png").rename(photos / "moved.png")
    (photos / "a/0.bmp").unlink()
    speckles(9, photos / "new.bmp")
    decoded.clear()
    index(store, photos)
    assert (len(store.previews(NAME)), {path for path, _ in decoded}) == (7, {"new.bmp"})
    shutil.move(photos, away := photos.with_name("away"))
    with gateway(store, database, http=True) as client:
        assert Image.open(io.BytesIO(client.http.get("/images/photos/moved.png").content)).size == (900, 600)
    shutil.move(away, photos)
    index(store, photos, previews=False)
    assert store.previews(NAME) == set()
    index(store, photos, previews=True)
    remove_collection(store, NAME)
    assert store.previews(NAME) == set()
