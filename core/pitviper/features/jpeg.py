"""The structure of a JPEG, for what Pillow does not tell: its scans, and how much of it is missing."""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from PIL import Image

from pitviper.errors import UnreadablePicture

START_OF_SCAN, END_OF_IMAGE = 0xDA, 0xD9
TRUNCATED = "the JPEG is truncated"

# Within a scan's data, 0xFF is followed by a zero or by a restart marker.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")


@dataclass(frozen=True)
class Segment:
    marker: int
    header: bytes
    data: memoryview
    """What follows the header, up to the next marker."""
    end: int


@dataclass(frozen=True)
class Scan:
    tables: dict[int, int]
    """For each component's id, the number of its DC Huffman table."""
    coefficients: range
    is_refinement: bool
    bits_left: int

    @classmethod
    def parse(cls, header: bytes) -> Scan:
        first, last, bits = header[-3:]
        tables = {header[at]: header[at + 1] >> 4 for at in range(1, len(header) - 3, 2)}
        return cls(tables, range(first, last + 1), bits >= 16, bits & 15)


def segments(content: bytes) -> Iterator[Segment]:
    """Up to the end of the first image, or of the content."""
    found = _MARKER.search(content)
    while found and (marker := found[0][1]) != END_OF_IMAGE and found.end() + 2 <= len(content):
        start = found.end()
        end = start + struct.unpack_from(">H", content, start)[0]
        if end > len(content):
            return
        found = _MARKER.search(content, end)
        data_end = found.start() if found else len(content)
        yield Segment(marker, content[start + 2 : end], memoryview(content)[end:data_end], data_end)


def check_last_scan_begins(content: bytes, components: int) -> None:
    """A progressive JPEG that stops earlier still gives a picture, but has lost much of its detail."""
    if content.endswith(bytes([0xFF, END_OF_IMAGE])):
        return
    parts = list(segments(content))
    scans = [Scan.parse(part.header) for part in parts if part.marker == START_OF_SCAN]
    finished = {
        (c, k) for scan in scans if not scan.bits_left for c in scan.tables for k in scan.coefficients
    }
    # The last scan of a flat colour is so short that the cut may fall in its header.
    in_cut_header = 0 if parts[-1].marker == START_OF_SCAN else 63
    if len(finished) + in_cut_header < 64 * components:
        raise UnreadablePicture(TRUNCATED)


def load_nearly_whole(content: bytes, side: int) -> Image.Image:
    """A JPEG that lacks its end, as some phones write it, if no more than its bottom edge is lost."""
    *_, last = segments(content)
    image = Image.open(io.BytesIO(content[: last.end] + bytes([0xFF, END_OF_IMAGE])), formats=["JPEG"])
    image.draft(None, (side, side))
    image.load()
    if image.info.get("progressive"):
        check_last_scan_begins(content, len(image.getbands()))
    else:
        # libjpeg fills what is missing with mid-grey, in rows of blocks up to 16 pixels high.
        rows = min(max(17, image.height // 50), -(-image.height // 4))
        if set(image.crop((0, image.height - rows, image.width, image.height)).tobytes()) <= {127, 128}:
            raise UnreadablePicture(TRUNCATED)
    return image
