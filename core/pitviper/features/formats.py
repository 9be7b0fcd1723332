"""The picture formats that Pitviper reads. A name selects a file; its content selects the decoder."""

from pitviper.errors import UnreadablePicture

SIDE = 256
"""Of the square that extractors see, and of a thumbnail."""
PREVIEW_SIDE = 1600
"""At most, of a JPEG for a screen."""

MAX_PIXELS = 1_000_000_000
MAX_WHOLE_PIXELS = 500_000_000
"""For the formats that can only be decoded whole."""
MAX_BYTES = 8 * 2**30
"""Enough for MAX_PIXELS of uncompressed 16-bit RGBA."""

# Pillow's name for each format, its media type and its extensions. Pillow also knows formats
# that it decodes by running other programs, such as EPS, and those are left out on purpose.
_FORMATS = (
    ("JPEG", "image/jpeg", b"jpg jpeg jpe jfif mpo"),
    ("PNG", "image/png", b"png apng"),
    ("GIF", "image/gif", b"gif"),
    ("WEBP", "image/webp", b"webp"),
    ("TIFF", "image/tiff", b"tif tiff"),
    ("BMP", "image/bmp", b"bmp"),
    ("AVIF", "image/avif", b"avif avifs"),
    ("HEIF", "image/heif", b"heic heif hif"),
    ("JPEG2000", "image/jp2", b"jp2 j2k jpx"),
    ("PPM", "image/x-portable-anymap", b"ppm pgm pbm pnm"),
)
_DECODED_IN_PARTS = ("JPEG", "MPO", "PNG", "TIFF", "JPEG2000")

DECODERS = tuple(decoder for decoder, _, _ in _FORMATS)
_MEDIA_TYPES = {extension: media for _, media, extensions in _FORMATS for extension in extensions.split()}


def media_type(path: bytes) -> str | None:
    _, dot, extension = path.rpartition(b".")
    return _MEDIA_TYPES.get(extension.lower()) if dot else None


def check_size(size: tuple[int, int], format: str | None) -> None:
    width, height = size
    limit = MAX_PIXELS if format in _DECODED_IN_PARTS else MAX_WHOLE_PIXELS
    if width * height > limit:
        raise UnreadablePicture(f"{width} x {height} pixels is past the limit of {limit:,} for {format}")


def reduction(size: tuple[int, int], side: int = SIDE) -> tuple[int, int]:
    """How many pixels, across and down, are averaged into one to leave under 4 * side each way."""
    width, height = size
    return max(1, width // (2 * side)), max(1, height // (2 * side))
