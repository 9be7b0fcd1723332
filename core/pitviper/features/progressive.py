"""A huge progressive JPEG at an eighth of its size, from the scans that hold each block's mean.

libjpeg keeps every coefficient of such a file in memory at any scale: 2.4 GB for 20,000 pixels square.
The format is that of ITU-T T.81, annexes C, F.2 and G.
"""

import re

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops
from PIL.JpegImagePlugin import JpegImageFile

from pitviper.compiled.jit import kernel
from pitviper.errors import UnreadablePicture
from pitviper.features.jpeg import START_OF_SCAN, Scan, check_last_scan_begins, segments

_HUFFMAN_FRAME, _HUFFMAN_TABLES, _RESTART_INTERVAL = 0xC2, 0xC4, 0xDD


def block_means(image: JpegImageFile, content: bytes) -> Image.Image:
    check_last_scan_begins(content, image.layers)
    codes = np.zeros((4, 1 << 16), np.uint16)
    planes: dict[int, Image.Image] = {}
    interval, is_huffman = 0, False
    for segment in segments(content):
        is_huffman |= segment.marker == _HUFFMAN_FRAME
        if segment.marker == _HUFFMAN_TABLES:
            _define_codes(codes, segment.header)
        elif segment.marker == _RESTART_INTERVAL:
            interval = int.from_bytes(segment.header)
        elif segment.marker == START_OF_SCAN:
            if not is_huffman:
                raise UnreadablePicture("a progressive JPEG this large must use Huffman coding")
            scan = Scan.parse(segment.header)
            if scan.coefficients.start == 0 and not scan.is_refinement:
                planes |= _planes(image, scan, segment.data, codes, interval)
            if len(planes) == image.layers:
                return _merged(image, [planes[component] for component, *_ in image.layer])
    raise UnreadablePicture("the JPEG lacks the first scan of a colour")


def _define_codes(codes: NDArray[np.uint16], header: bytes) -> None:
    """For each 16 bits that start with a code: its length * 256, plus how many bits of value follow."""
    while header:
        counts = list(header[1:17])
        end = 17 + sum(counts)
        if header[0] < len(codes):
            lengths = np.repeat(np.arange(1, 17), counts)
            entries = np.repeat(lengths << 8 | np.frombuffer(header[17:end], np.uint8), 1 << 16 - lengths)
            codes[header[0]] = np.pad(entries, (0, codes.shape[1] - len(entries)))
        header = header[end:]


def _planes(
    image: JpegImageFile, scan: Scan, data: memoryview, codes: NDArray[np.uint16], interval: int
) -> dict[int, Image.Image]:
    layers = [layer for layer in image.layer if layer[0] in scan.tables]
    widest, tallest = (max(layer[axis] for layer in image.layer) for axis in (1, 2))
    # A unit holds several blocks of each component, or one block where a scan has one component.
    shapes = [(down, across) for _, across, down, _ in layers]
    unit = 8 * widest, 8 * tallest
    if len(layers) == 1:
        shapes, unit = [(1, 1)], (unit[0] // layers[0][1], unit[1] // layers[0][2])
    columns, rows = -(-image.width // unit[0]), -(-image.height // unit[1])
    owners = np.repeat(np.arange(len(layers)), [down * across for down, across in shapes])
    tables = codes[[scan.tables[layer[0]] for layer in layers]]
    means = np.zeros((rows * columns, len(owners)), np.int16)
    step = interval or len(means)
    for start, run in zip(range(0, len(means), step), re.split(rb"\xff+[\xd0-\xd7]", data), strict=False):
        bits = np.frombuffer(run.replace(b"\xff\0", b"\xff"), np.uint8)
        if not _read_means(bits, tables, owners, means[start : start + step]):
            raise UnreadablePicture("the JPEG's first scan is damaged")
    planes = {}
    for number, ((component, _, _, table), (down, across)) in enumerate(zip(layers, shapes, strict=True)):
        blocks = means[:, owners == number].reshape(rows, columns, down, across).swapaxes(1, 2)
        # Later scans refine the low bits, so the middle of their range stands in for them.
        steps = blocks.reshape(rows * down, -1) * np.float32(2**scan.bits_left) + (2**scan.bits_left - 1) / 2
        levels = (steps * (image.quantization[table][0] / 8) + 128.5).clip(0, 255).astype(np.uint8)
        box = 0, 0, image.width * across / unit[0], image.height * down / unit[1]
        size = -(-image.width // 8), -(-image.height // 8)
        planes[component] = Image.fromarray(levels).resize(size, Image.Resampling.NEAREST, box)
    return planes


@kernel
def _read_means(
    data: NDArray[np.uint8], tables: NDArray[np.uint16], owners: NDArray[np.int64], means: NDArray[np.int16]
) -> bool:
    previous = np.zeros(len(tables), np.int64)
    window, held, at = 0, 0, 0
    for unit in range(len(means)):
        for block in range(len(owners)):
            while held < 32:
                window = (window & 0xFFFFFFFF) << 8 | (np.int64(data[at]) if at < len(data) else 0)  # type: ignore[assignment]
                held, at = held + 8, at + 1
            owner = owners[block]
            entry = np.int64(tables[owner, window >> held - 16 & 0xFFFF])
            length, size = int(entry >> 8), int(entry & 0xFF)
            if length == 0 or size > 15:
                return False
            held -= length + size
            value = window >> held & (1 << size) - 1
            previous[owner] += value - (1 << size) + 1 if 2 * value < 1 << size else value
            means[unit, block] = previous[owner]
    return 8 * at - held <= 8 * len(data)


def _merged(image: JpegImageFile, planes: list[Image.Image]) -> Image.Image:
    """With libjpeg's rules for the colour space, and Pillow's for Adobe's inverted inks."""
    transform = image.info.get("adobe_transform")
    if len(planes) == 1:
        return planes[0]
    if len(planes) == 3:
        is_rgb = "jfif" not in image.info and (transform == 0 or bytes(c for c, *_ in image.layer) == b"RGB")
        return Image.merge("RGB" if is_rgb else "YCbCr", planes).convert("RGB")
    inks = [ImageChops.invert(plane) for plane in planes]
    if transform == 2:
        inks[:3] = Image.merge("YCbCr", planes[:3]).convert("RGB").split()
    return Image.merge("CMYK", inks)
