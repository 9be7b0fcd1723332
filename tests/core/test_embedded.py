import struct
import subprocess
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from pitviper.annotations.text import MAX_CHARACTERS
from pitviper.annotations.xmp import MAX_XMP_BYTES, read_xmp
from pitviper.errors import InvalidRequest
from tests.support.pictures import decoded, encoded, scene, tiff

TAG = ExifTags.Base
SCENE = scene(1, size=(64, 48))


def xmp(body, attributes=""):
    return f"""<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
    <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
    <rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:ps="http://ns.adobe.com/photoshop/1.0/"
      xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:mm="http://ns.adobe.com/xap/1.0/mm/"
      xmlns:rs="http://www.metadataworkinggroup.com/schemas/regions/" {attributes}>{body}</rdf:Description>
    </rdf:RDF></x:xmpmeta><?xpacket end="w"?>""".encode()


def listed(name, *values):
    return f"<{name}><rdf:Bag>{''.join(f'<rdf:li>{value}</rdf:li>' for value in values)}</rdf:Bag></{name}>"


def iptc(*datasets):
    return b"".join(struct.pack(">BBBH", 0x1C, *key, len(value)) + value for key, value in datasets)


def photoshop(block):
    return b"8BIM\x04\x04\0\0" + struct.pack(">I", len(block)) + block


def jpeg_with_iptc(block, **options):
    segment = b"Photoshop 3.0\0" + photoshop(block)
    return encoded(
        SCENE, "JPEG", extra=b"\xff\xed" + struct.pack(">H", len(segment) + 2) + segment, **options
    )


def png_with(**chunks):
    info = PngImagePlugin.PngInfo()
    for key, text in chunks.items():
        info.add_text(key, text)
    return encoded(SCENE, pnginfo=info)


def exif(comment=None, **tags):
    made = Image.Exif()
    made.update({TAG[name]: value for name, value in tags.items()})
    if comment:
        made[ExifTags.IFD.Exif] = {TAG.UserComment: comment}
    return made.tobytes()


def annotations(content):
    return decoded(content).annotations


def test_xmp_gives_every_language_form_and_level():
    content = xmp(
        listed("dc:title", "Bus", "Автобус")
        + "<dc:description>Two\n lines</dc:description>"
        + listed("dc:subject", "red", "London")
        + listed("lr:hierarchicalSubject", "Places|England|London")
        + '<rs:Regions><rs:RegionList><rdf:Bag><rdf:li rs:Name="Ada"/></rdf:Bag></rs:RegionList></rs:Regions>'
        + f"<mm:Pantry>{listed('dc:title', 'A placed logo')}</mm:Pantry>",
        'ps:Headline="Last ride" ps:City="London" dc:creator="Bo"',
    )
    assert read_xmp(content) == {
        "title": ["Bus", "Автобус"],
        "caption": ["Two lines"],
        "keywords": ["red", "London", "Places", "England"],
        "people": ["Ada"],
        "headline": ["Last ride"],
        "place": ["London"],
        "creator": ["Bo"],
    }
    assert read_xmp(content.decode().encode("utf-16")) == read_xmp(b"\n" + content) == read_xmp(content)


def test_xmp_with_entities_damage_or_too_many_bytes_is_refused(tmp_path):
    (tmp_path / "other").write_text("other")
    entity = f'<!DOCTYPE x [<!ENTITY e SYSTEM "{(tmp_path / "other").as_uri()}">]>'.encode()
    for content, message in [
        (entity + xmp("<dc:title>&e;</dc:title>"), "DOCTYPE"),
        (xmp("<dc:title>"), "not well-formed.*line 5"),
        (b"", "not well-formed"),
        (bytes(MAX_XMP_BYTES + 1), "past the limit"),
    ]:
        with pytest.raises(InvalidRequest, match=message):
            read_xmp(content)


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "PNG", "WEBP", "HEIF", "AVIF"])
def test_each_format_gives_its_xmp_and_exif(format):
    packet = xmp(listed("dc:subject", "bus"))
    tags = {"ImageDescription": "Depot", "XPTitle": "Ōsaka\0".encode("utf-16-le")}
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", packet.decode())
    tags |= {"XMLPacket": packet} if format == "TIFF" else {}
    content = encoded(SCENE, format, exif=exif(b"ASCII\0\0\0note", **tags), xmp=packet, pnginfo=info)
    assert annotations(content) == {"keywords": ["bus"], "caption": ["Depot", "note"], "title": ["Ōsaka"]}
    assert annotations(encoded(SCENE, format)) == {}


@pytest.mark.parametrize(
    ("escape", "encoding", "text"),
    [
        (b"\x1b%G", "utf-8", "Łódź"),
        (b"", "utf-8", "Łódź"),
        (b"", "cp1252", "Cœur"),
        (b"\x1b-L", "iso8859-5", "Мир"),
    ],
)
def test_iptc_is_read_in_its_character_set_from_each_format(escape, encoding, text):
    block = iptc(((1, 90), escape), ((2, 25), text.encode(encoding)), ((2, 25), b"bus"), ((2, 5), b"Title"))
    profile = f"\niptc\n{len(block) + 12}\n{photoshop(block).hex()}\n"
    for content in (
        jpeg_with_iptc(block + b"junk"),
        encoded(SCENE, "TIFF", tiffinfo={33723: block}),
        png_with(**{"Raw profile type iptc": profile}),
    ):
        assert annotations(content) == {"keywords": [text, "bus"], "title": ["Title"]}


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_tiff_gives_iptc_that_is_declared_to_be_integers(compression):
    block = iptc(((2, 25), b"bus"), ((2, 5), b"Two red"))
    tag = (33723, "I", len(block) // 4, np.frombuffer(block, "<u4"))
    content = tiff(np.asarray(SCENE), compression=compression, extratags=[tag], metadata=None)
    assert annotations(content) == {"keywords": ["bus"], "title": ["Two red"]}


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-16"])
@pytest.mark.parametrize("text", ["A café", "Привет"])
def test_a_unicode_comment_is_read_in_either_byte_order(encoding, text):
    content = encoded(SCENE, "JPEG", exif=exif(b"UNICODE\0" + text.encode(encoding)))
    assert annotations(content) == {"caption": [text]}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_exif_description_need_not_be_ascii(encoding):
    content = encoded(SCENE, "JPEG", exif=exif(ImageDescription="Café".encode(encoding)))
    assert annotations(content) == {"caption": ["Café"]}


def test_png_text_chunks_are_read():
    content = png_with(Title="バス", Description="Café".encode(), author="Zoë", Software="Paint")
    assert annotations(content) == {"title": ["バス"], "caption": ["Café"], "creator": ["Zoë"]}


@pytest.mark.parametrize(
    "text",
    [
        "OLYMPUS DIGITAL CAMERA   ",
        "SONY DSC",
        "     ",
        "\0\0\0",
        "DCIM\\100GOPRO",
        "Created with GIMP",
        '{"shape": [1]}',
    ],
)
def test_what_a_camera_writes_into_every_file_is_dropped(text):
    metadata = exif(b"ASCII\0\0\0" + text.encode(), ImageDescription=text)
    assert annotations(encoded(SCENE, "JPEG", exif=metadata)) == {}


def test_a_caption_that_mentions_a_camera_is_kept():
    content = encoded(SCENE, "JPEG", exif=exif(ImageDescription="Ada with a digital camera"))
    assert annotations(content) == {"caption": ["Ada with a digital camera"]}


def test_damage_to_some_metadata_costs_no_other():
    content = jpeg_with_iptc(iptc(((2, 25), b"bus")) + b"\x1c\x02", xmp=b"<x><", exif=b"Exif\0\0junk")
    assert annotations(content) == {"keywords": ["bus"]}


def test_an_essay_is_cut_and_the_keywords_are_kept():
    fields = annotations(png_with(Description="word " * 50_000, Keywords="bus"))
    assert fields["keywords"] == ["bus"]
    assert len(fields["caption"][0]) == MAX_CHARACTERS - len("bus")


def test_the_readers_of_text_files_load_neither_pillow_nor_numba():
    modules = ", ".join(f"pitviper.annotations.{name}" for name in ("matching", "pages", "xmp"))
    script = f"import sys, {modules}; sys.exit('PIL' in sys.modules or 'numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
