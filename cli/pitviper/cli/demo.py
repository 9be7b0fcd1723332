"""A small collection to try Pitviper on, cut from the pictures that scikit-image ships."""

import io
from importlib.resources import files
from pathlib import Path

from PIL import Image, ImageOps

from pitviper.index.folder import Folder
from pitviper.index.store import Store

# Only these are inside the package: scikit-image downloads its other samples.
_PICTURES = (
    "astronaut.png brick.png camera.png cell.png chelsea.png coffee.png coins.png grass.png gravel.png "
    "hubble_deep_field.jpg ihc.png moon.png motorcycle_left.png page.png retina.jpg rocket.jpg"
)
# Left, top, right and bottom, as shares of the picture.
_VIEWS = {
    "whole": (0, 0, 1, 1),
    "centre": (0.15, 0.15, 0.85, 0.85),
    "left": (0, 0, 0.7, 1),
    "right": (0.3, 0, 1, 1),
    "top": (0, 0, 1, 0.7),
    "bottom": (0, 0.3, 1, 1),
}


def write_demo_pictures(store: Store) -> Path:
    """A subfolder of views for each picture. The folder is hidden, and gives the name `demo`."""
    folder = store.root / ".demo"
    for name in _PICTURES.split():
        wanted = {folder / Path(name).stem / f"{view}.jpg": box for view, box in _VIEWS.items()}
        missing = {path: box for path, box in wanted.items() if not path.exists()}
        if not missing:
            continue
        with (files("skimage") / "data" / name).open("rb") as file:
            picture = ImageOps.contain(Image.open(file).convert("RGB"), (512, 512))
        for path, (left, top, right, bottom) in missing.items():
            width, height = picture.size
            jpeg = io.BytesIO()
            picture.crop((left * width, top * height, right * width, bottom * height)).save(
                jpeg, "JPEG", quality=90
            )
            Folder(store.root).create(str(path.relative_to(store.root)), [jpeg.getvalue()])
    return folder
