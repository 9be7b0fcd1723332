"""CPU per 12-megapixel photo of the whole `index` command, against the fastest reduced decode alone."""

import random
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import pillow_heif
import pyvips
from PIL import ExifTags, Image

from benchmarks.figure import Figure
from benchmarks.indexing import ROUNDS, START_UP_IMAGES, index_cpu
from benchmarks.workspace import Workspace
from tests.support.profiles import ADOBE_RGB

SIZE, TILE = (4032, 3024), (576, 384)
PEER_SHARE = 4


class Kind(NamedTuple):
    label: str
    suffix: str
    count: int
    options: dict[str, Any]
    target: float | None = None


_HEIC = {"quality": 50, "tile_size": 512, "enc_params": {"preset": "ultrafast"}}
KINDS = (
    Kind("JPEG", ".jpg", 160, {"quality": 94, "subsampling": "4:2:2"}, 1.3),
    Kind("HEIC with a phone's preview", ".heic", 160, {**_HEIC, "thumbnails": [320]}),
    Kind("HEIC with no preview", ".heic", 8, _HEIC),
    Kind("PNG", ".png", 12, {"compress_level": 3}),
    Kind("TIFF, LZW", ".tif", 12, {"compression": "tiff_lzw"}),
)


def measure(workspace: Workspace) -> Iterator[Figure]:
    pillow_heif.register_heif_opener(decode_threads=1)
    pyvips.concurrency_set(1)
    pyvips.cache_set_max(0)
    originals = sorted((workspace.data / "corel1k").glob("*/*"))
    photo = _photo(originals)
    with tempfile.TemporaryDirectory() as temporary:
        many, few = Path(temporary) / "many", Path(temporary) / "few"
        few.mkdir()
        for number, path in enumerate(originals[:START_UP_IMAGES]):
            # These have metadata too, so that loading its readers counts as start-up.
            with Image.open(path) as small:
                small.save(few / f"{number}.jpg", **_metadata())
        shutil.copytree(few, many)
        for kind in KINDS:
            paths = _save(photo, kind, many / "photos")
            # libvips' wheel has no HEVC decoder.
            peers = {"Pillow": _pillow} | ({} if kind.suffix == ".heic" else {"libvips": _libvips})
            sample = paths[::PEER_SHARE]
            rounds = [
                [index_cpu(many), index_cpu(few), *(_cpu(peer, sample) for peer in peers.values())]
                for _ in range(ROUNDS)
            ]
            whole, start_up, *theirs = map(median, zip(*rounds, strict=True))
            ours = (whole - start_up) / kind.count
            times = ", ".join(f"{name} {cpu * 1e3:.1f}" for name, cpu in zip(peers, theirs, strict=True))
            detail = f"{ours * 1e3:.1f} ms against {times}; {paths[0].stat().st_size / 1e6:.1f} MB"
            yield Figure(f"{kind.label}: times the fastest", ours / min(theirs), detail, at_most=kind.target)
            shutil.rmtree(many / "photos")


def _photo(originals: list[Path]) -> Image.Image:
    """Real pictures, enlarged by half, have about the detail that a camera's pixels do."""
    photo, chance = Image.new("RGB", SIZE), random.Random(0)
    for top in range(0, SIZE[1], TILE[1]):
        for left in range(0, SIZE[0], TILE[0]):
            with Image.open(chance.choice(originals)) as original:
                photo.paste(original.resize(TILE), (left, top))
    return photo


def _metadata() -> dict[str, bytes]:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.Model] = "Camera"
    exif[ExifTags.Base.ImageDescription] = "Scenes from many places"
    return {"exif": exif.tobytes(), "icc_profile": ADOBE_RGB}


def _save(photo: Image.Image, kind: Kind, folder: Path) -> list[Path]:
    folder.mkdir()
    paths = [folder / f"{number}{kind.suffix}" for number in range(kind.count)]
    photo.copy().save(paths[0], **_metadata(), **kind.options)
    content = paths[0].read_bytes()
    for number, path in enumerate(paths):
        # An empty ISO box, which decoders skip, keeps the indexer from taking the files for copies.
        path.write_bytes(content + b"\0\0\0\x0cfree" + number.to_bytes(4))
    return paths


def _cpu(decode: Callable[[Path], None], paths: list[Path]) -> float:
    started = time.process_time()
    for path in paths:
        decode(path)
    return (time.process_time() - started) / len(paths)


def _pillow(path: Path) -> None:
    with Image.open(path) as image:
        image.draft("RGB", (240, 240))
        image.load()


def _libvips(path: Path) -> None:
    if path.suffix == ".jpg":
        pyvips.Image.jpegload(str(path), shrink=8, access="sequential").write_to_memory()
    else:
        pyvips.Image.new_from_file(str(path), access="sequential").shrink(8, 8).write_to_memory()
