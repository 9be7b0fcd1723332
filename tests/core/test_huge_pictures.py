import json
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import pyvips
from PIL import Image

from pitviper.errors import UnreadablePicture
from pitviper.features import loading
from pitviper.features.jpeg import START_OF_SCAN, segments
from tests.support.pictures import decoded, distance, encoded, oriented, png_chunk, scene, tiff
from tests.support.profiles import PROPHOTO, in_space

ORIGINAL = scene(2, size=(1101, 1043))
DEEP = np.asarray(ORIGINAL, np.uint16) * 257
SIDE = 20_000
BAND = 128


def by_vips(suffix, **options):
    return pyvips.Image.new_from_array(np.asarray(ORIGINAL)).write_to_buffer(suffix, **options)


def logo():
    image = ORIGINAL.copy()
    image.putalpha(scene(3, (0, 0, 0), ORIGINAL.size).convert("L"))
    return image


def progressive(mode="RGB", **options):
    return encoded(ORIGINAL.convert(mode), "JPEG", progressive=True, **options)


KINDS = {
    **{
        f"{mode} png": lambda mode=mode: encoded(ORIGINAL.convert(mode))
        for mode in ("RGB", "L", "P", "1", "I;16")
    },
    **{
        f"{mode} tiff": lambda mode=mode: encoded(ORIGINAL.convert(mode), "TIFF")
        for mode in ("P", "CMYK", "LAB", "F")
    },
    **{f"{mode} jpeg": lambda mode=mode: progressive(mode) for mode in ("RGB", "L", "CMYK")},
    "transparent png": lambda: encoded(logo()),
    "transparent grey png": lambda: encoded(logo().convert("LA")),
    "interlaced png": lambda: by_vips(".png", interlace=True),
    "turned png": lambda: oriented(ORIGINAL, 6, "PNG"),
    "turned tiff": lambda: oriented(ORIGINAL, 6, "TIFF"),
    "fax": lambda: encoded(ORIGINAL.convert("1"), "TIFF", compression="group4"),
    "prophoto tiff": lambda: encoded(in_space(ORIGINAL, PROPHOTO), "TIFF", icc_profile=PROPHOTO),
    "jpeg tiles": lambda: by_vips(".tif", tile=True, compression="jpeg"),
    "deep tiff": lambda: tiff(DEEP, byteorder=">"),
    "planar tiff": lambda: tiff(DEEP.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
    "12 bits in 16": lambda: tiff(DEEP[..., 1] >> 4),
    "zero is white": lambda: tiff(DEEP[..., 1], photometric="miniswhite"),
    "4:2:2 jpeg": lambda: progressive(subsampling=1, restart_marker_blocks=7),
    "rgb jpeg": lambda: progressive(keep_rgb=True),
    "jpeg with a scan for each colour": lambda: by_vips(".jpg", interlace=True, optimize_scans=True),
    "jpeg short of its end": lambda: progressive()[:-6],
}


@pytest.fixture
def all_are_huge(monkeypatch):
    return lambda: [monkeypatch.setattr(loading, name, 0) for name in ("HUGE_PIXELS", "LARGE_PNG_PIXELS")]


@pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)
def test_the_way_of_huge_pictures_gives_what_a_whole_decode_does(make, all_are_huge):
    content = make()
    whole = decoded(content)
    all_are_huge()
    huge = decoded(content)
    assert huge.size == whole.size
    assert np.abs(huge.planes.astype(int) - whole.planes).mean() < 2.5


@pytest.mark.parametrize("kind", ["RGB png", "interlaced png", "deep tiff", "RGB jpeg"])
def test_half_of_a_huge_picture_is_refused(kind, all_are_huge):
    content = KINDS[kind]()
    all_are_huge()
    with pytest.raises(UnreadablePicture, match=r"(?i)truncated"):
        decoded(content[: len(content) // 2])


def test_a_huge_picture_keeps_its_text(all_are_huge):
    all_are_huge()
    png = encoded(ORIGINAL)
    text_after_pixels = png[:-12] + png_chunk(b"tEXt", b"Description\0Map") + png[-12:]
    for content in (text_after_pixels, encoded(ORIGINAL, "TIFF", description="Map")):
        assert decoded(content).annotations == {"caption": ["Map"]}


def test_damage_to_a_huge_progressive_jpeg_is_an_error_or_a_picture(all_are_huge):
    all_are_huge()
    content, chance, refused = progressive(), np.random.default_rng(0), 0
    for _ in range(100):
        damaged = bytearray(content)
        damaged[chance.integers(150, 400)] = chance.integers(256)
        try:
            assert decoded(bytes(damaged)).planes.shape == (3, 256, 256)
        except UnreadablePicture:
            refused += 1
    assert 0 < refused < 100


def bars(mode):
    """A band of the scan. Each file below repeats it in its encoded form, which takes no time."""
    colours = Image.fromarray(np.array([[(200, 40, 30), (40, 170, 60), (30, 60, 200)]], np.uint8))
    return colours.resize((SIDE, BAND), Image.Resampling.NEAREST).convert(mode)


def jpeg_scan(mode, **options):
    content = encoded(bars(mode), "JPEG", subsampling=0, restart_marker_rows=1, **options)
    parts = [b"\xff\xd8"]
    for segment in segments(content):
        header = segment.header
        if segment.marker in (0xC0, 0xC2):
            header = header[:1] + struct.pack(">H", SIDE + BAND - SIDE % BAND) + header[3:]
        parts.append(struct.pack(">BBH", 0xFF, segment.marker, len(header) + 2) + header)
        if segment.marker == START_OF_SCAN:
            parts.append(b"\xff\xd7".join([segment.data] * (SIDE // BAND + 1)))
    return b"".join(parts) + b"\xff\xd9"


def samples(mode, bits):
    return np.asarray(bars(mode)) if bits == 8 else np.asarray(bars(mode), np.uint16) * 257


def png_scan(mode, bits):
    row = samples(mode, bits)[0]
    rows = (b"\0" + row.astype(row.dtype.newbyteorder(">")).tobytes()) * 100
    deflate = zlib.compressobj(1, wbits=-15)
    block, checksum = deflate.compress(rows) + deflate.flush(zlib.Z_FULL_FLUSH), 1
    for _ in range(SIDE // 100):
        checksum = zlib.adler32(rows, checksum)
    stream = b"\x78\x01" + block * (SIDE // 100) + deflate.flush() + struct.pack(">I", checksum)
    header = struct.pack(">IIBB3x", SIDE, SIDE, bits, 2 if mode == "RGB" else 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + png_chunk(b"IHDR", header)
        + png_chunk(b"IDAT", stream)
        + png_chunk(b"IEND", b"")
    )


def tiff_scan(mode, bits, *, tiled):
    band = samples(mode, bits)[:80]
    pieces = [zlib.compress(piece.tobytes(), 1) for piece in np.split(band, 10 if tiled else 1, axis=1)]
    layout = {"tile": (80, SIDE // 10)} if tiled else {"rowsperstrip": 80}
    shape = (SIDE, *band.shape[1:])
    return tiff(iter(pieces * (SIDE // 80)), shape=shape, dtype=band.dtype, compression="zlib", **layout)


DECODE = """
import json, resource, sys
from pitviper.features.picture import decode
picture = decode(open(sys.argv[1], "rb"))
picture.image.save(sys.argv[2], "PNG")
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([picture.size, peak]))
"""


@pytest.mark.parametrize(
    ("mode", "make"),
    [
        ("RGB", jpeg_scan),
        ("RGB", lambda mode: jpeg_scan(mode, progressive=True)),
        ("RGB", lambda mode: png_scan(mode, 8)),
        ("RGB", lambda mode: tiff_scan(mode, 8, tiled=True)),
        ("L", lambda mode: tiff_scan(mode, 16, tiled=False)),
    ],
    ids=["jpeg", "progressive jpeg", "png", "tiles", "deep strips"],
)
def test_a_scan_20000_pixels_square_takes_under_a_gigabyte(tmp_path, mode, make):
    scan, small = tmp_path / "scan", tmp_path / "small"
    scan.write_bytes(make(mode))
    size, peak = json.loads(subprocess.check_output([sys.executable, "-c", DECODE, scan, small]))
    assert min(size) == SIDE
    assert peak < 10**9
    assert distance(small.read_bytes(), encoded(bars(mode))) < 2
