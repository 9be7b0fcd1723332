"""The text inside a picture file. Damage to one kind of metadata costs neither the others nor the picture."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress

from PIL import ExifTags, Image, TiffImagePlugin, TiffTags

from pitviper.annotations.boilerplate import is_boilerplate
from pitviper.annotations.fields import Fields
from pitviper.annotations.text import decode_text, gather

Values = Iterator[tuple[str, str]]

_TAG = ExifTags.Base
_EXIF_TEXT = {_TAG.ImageDescription: "caption", _TAG.Artist: "creator"}
_WINDOWS_TEXT = {
    _TAG.XPTitle: "title",
    _TAG.XPSubject: "headline",
    _TAG.XPComment: "caption",
    _TAG.XPKeywords: "keywords",
    _TAG.XPAuthor: "creator",
}
_PNG_TEXT = {
    "title": "title",
    "description": "caption",
    "caption": "caption",
    "comment": "caption",
    "keywords": "keywords",
    "author": "creator",
}
_IPTC_TEXT = {5: "title", 25: "keywords", 80: "creator", 105: "headline", 120: "caption"} | dict.fromkeys(
    (90, 92, 95, 101), "place"
)
_IPTC_RESOURCE = 0x0404
_IPTC_CHARACTER_SET = (1, 90)
# The last byte of the ISO 2022 escape that selects each part of ISO 8859 but the first.
_ISO_8859 = {b"B": 2, b"C": 3, b"D": 4, b"L": 5, b"G": 6, b"F": 7, b"H": 8, b"M": 9, b"b": 15}
# Scientific programs keep their settings in the description.
_SETTINGS = re.compile(r'\s*(\{"|<\?xml|<OME|ImageJ=|Aperio )')


def read_embedded(image: Image.Image) -> Fields:
    """Reads no pixels. A PNG's text that follows its pixels is seen only once it is loaded."""
    values: list[tuple[str, str]] = []
    for source in (_xmp, _iptc, _exif, _user_comment, _png_text):
        # Pillow reports damaged metadata through many types. What came before the damage is kept.
        with suppress(Exception):
            values.extend(source(image))
    return gather(pair for pair in values if not is_boilerplate(pair[1]) and not _SETTINGS.match(pair[1]))


def exif_of(image: Image.Image) -> Image.Exif:
    # A PNG's own method would load all its pixels, in case more metadata follows them.
    return Image.Image.getexif(image)


def _xmp(image: Image.Image) -> Values:
    if packet := image.info.get("xmp") or _raw_profile(image, "xmp"):
        from pitviper.annotations.xmp import xmp_values

        content = packet.encode() if isinstance(packet, str) else packet
        # Writers leave NULs and stray bytes after the packet. In UTF-16 the NULs are part of it.
        yield from xmp_values(content if b"\0" in content[:4] else content[: content.rindex(b">") + 1])


def _iptc(image: Image.Image) -> Values:
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        # Photoshop declares these bytes to be integers.
        image.tag_v2.tagtype[TiffImagePlugin.IPTC_NAA_CHUNK] = TiffTags.UNDEFINED
        block = image.tag_v2.get(TiffImagePlugin.IPTC_NAA_CHUNK, b"")
    else:
        block = image.info.get("photoshop", {}).get(_IPTC_RESOURCE) or _raw_profile(image, "iptc")
    part = None
    for key, content in _iptc_datasets(block):
        if key == _IPTC_CHARACTER_SET and (escape := re.search(rb"\x1b[-./](.)", content)):
            part = _ISO_8859.get(escape[1])
        elif key[0] == 2 and key[1] in _IPTC_TEXT:
            text = content.decode(f"iso8859-{part}", "replace") if part else decode_text(content)
            yield _IPTC_TEXT[key[1]], text


def _iptc_datasets(block: bytes) -> Iterator[tuple[tuple[int, int], bytes]]:
    """Pillow's reader takes no PNG, and gives nothing of a block that ends in junk."""
    # In a PNG, the header of a Photoshop resource may come first.
    first = re.search(rb"\x1c[\x01\x02]", block)
    at = first.start() if first else len(block)
    while block[at : at + 1] == b"\x1c":
        record, number, length = struct.unpack_from(">xBBH", block, at)
        at += 5
        if length & 0x8000:
            digits = length & 0x7FFF
            length, at = int.from_bytes(block[at : at + digits]), at + digits
        yield (record, number), block[at : at + length]
        at += length


def _exif(image: Image.Image) -> Values:
    exif = exif_of(image)
    for tag, field in _EXIF_TEXT.items():
        if content := _bytes(exif.get(tag)).partition(b"\0")[0].strip():
            yield field, decode_text(content)
    for tag, field in _WINDOWS_TEXT.items():
        text = _bytes(exif.get(tag)).decode("utf-16-le", "ignore").partition("\0")[0]
        for value in text.split(";") if field in ("keywords", "creator") else [text]:
            yield field, value


def _user_comment(image: Image.Image) -> Values:
    comment = _bytes(exif_of(image).get_ifd(ExifTags.IFD.Exif).get(_TAG.UserComment))
    code, content = comment[:8].rstrip(b"\0 ").upper(), comment[8:]
    if code == b"UNICODE":
        # Programs disagree on the byte order. Text has few distinct high bytes, and mostly zeros.
        first, second = ((half.count(0), -len(set(half))) for half in (content[::2], content[1::2]))
        order = "utf-16-be" if first > second else "utf-16-le"
        has_mark = content.startswith((b"\xff\xfe", b"\xfe\xff"))
        yield "caption", content.decode("utf-16" if has_mark else order, "ignore")
    elif code == b"JIS":
        yield "caption", content.decode("iso2022_jp" if content.isascii() else "shift_jis")
    else:
        text = (content if code in (b"ASCII", b"") else comment).rstrip(b"\0 ")
        # Some cameras keep binary data here.
        if text and not re.search(rb"[\0-\x08\x0e-\x1f]", text):
            yield "caption", decode_text(text)


def _png_text(image: Image.Image) -> Values:
    for key, text in image.info.items() if image.format == "PNG" else ():
        if field := _PNG_TEXT.get(str(key).lower()):
            # Pillow reads plain chunks as Latin-1, as specified, but many programs write UTF-8 there.
            yield field, decode_text(text.encode("latin-1")) if type(text) is str else str(text)


def _raw_profile(image: Image.Image, kind: str) -> bytes:
    """ImageMagick and ExifTool put metadata into a PNG as a name, a length and hexadecimal lines."""
    text = image.info.get(f"Raw profile type {kind}")
    return bytes.fromhex(text.split(maxsplit=2)[2]) if text else b""


def _bytes(value: str | bytes | tuple[int, ...] | None) -> bytes:
    """What the file holds. Pillow reads EXIF's strings as Latin-1, whatever they are."""
    if isinstance(value, str):
        return value.encode("latin-1")
    return bytes(value) if isinstance(value, bytes | tuple) else b""
