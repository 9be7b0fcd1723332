"""From whatever a program holds as a picture to an example that can be sent. No pixel is lost on the way."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from pitviper.client.images import Image
from pitviper.errors import InvalidRequest, UnreadablePicture

if TYPE_CHECKING:
    import PIL.Image

_URLS = ("http://", "https://", "file:", "data:")
_PNG_MODES = {"1", "L", "LA", "P", "RGB", "RGBA", "I;16"}
_ORIENTATION = 0x0112


@runtime_checkable
class Array(Protocol):
    def __array__(self) -> Any: ...


type Picture = str | os.PathLike[str] | bytes | IO[bytes] | PIL.Image.Image | Array | Image
"""Text or a path is a file if there is one, and otherwise a URL or a path as results show it."""


@dataclass(frozen=True)
class Example:
    picture: Picture
    relevance: float = 1.0
    """How good an example it is, from -1 to 1. Under `unlike`, how bad. 0 takes an earlier mark back."""
    region: Sequence[float] | None = None
    """Left, top, width and height, in fractions of the upright picture."""


type Examples = Picture | Example | Iterable[Picture | Example]


class Source(NamedTuple):
    field: str
    """`image`, `url` or `upload`, as the API calls it."""
    value: str
    """An id, a URL, or what an error should call the upload."""
    content: bytes = b""


type Marks = dict[tuple[Source, tuple[float, ...]], float]


def marks_of(like: Examples, unlike: Examples, id_of: Callable[[str], str]) -> Marks:
    """Files are read now, because every later step sends them again."""
    return {
        (_source(example.picture, id_of), _sides(example.region)): sign * example.relevance
        for sign, examples in ((1, like), (-1, unlike))
        for example in _each(examples)
    }


def content_of(picture: Picture) -> bytes:
    if isinstance(picture, Image):
        return picture.read()
    if (source := _source(picture, str)).field != "upload":
        raise UnreadablePicture(f"cannot read {source.value[:300]}: there is no such file")
    return source.content


def _sides(region: Sequence[float] | None) -> tuple[float, ...]:
    if region is not None and len(region) != 4:
        raise InvalidRequest(f"a region must be left, top, width and height, and not {region!r}")
    return () if region is None else tuple(region)


def _each(examples: Examples) -> Iterator[Example]:
    is_one = isinstance(examples, str | bytes | bytearray | memoryview | Array) or hasattr(examples, "read")
    listed: Iterable[Any] = examples if isinstance(examples, Iterable) and not is_one else [examples]
    return (each if isinstance(each, Example) else Example(each) for each in listed)


def _source(picture: Picture, id_of: Callable[[str], str]) -> Source:
    if isinstance(picture, Image):
        return Source("image", picture.id)
    if isinstance(picture, bytes | bytearray | memoryview):
        return Source("upload", "the bytes", bytes(picture))
    if isinstance(picture, str | os.PathLike):
        return _named(os.fspath(picture), id_of)
    if hasattr(picture, "read"):
        return Source("upload", str(getattr(picture, "name", "the file")), picture.read())
    return Source("upload", "the picture", _encoded(picture))


def _named(name: str, id_of: Callable[[str], str]) -> Source:
    if name.startswith(_URLS):
        return Source("url", name)
    if not os.path.exists(path := os.path.expanduser(name)):
        return Source("image", id_of(name))
    try:
        with open(path, "rb") as file:
            return Source("upload", name, file.read())
    except OSError as error:
        raise UnreadablePicture(f"cannot read {name}: {error.strerror}") from error


def _encoded(picture: object) -> bytes:
    # Imported here, because it is slow to load and files do not need it.
    import PIL.Image

    image = PIL.Image.fromarray(_pixels(picture)) if isinstance(picture, Array) else picture
    if not isinstance(image, PIL.Image.Image):
        raise InvalidRequest(
            "an example must be a path, bytes, a Pillow image, an array or a result, "
            f"not {type(image).__name__}"
        )
    # Loading a TIFF turns it upright, and drops its orientation.
    image.load()
    file, exif = io.BytesIO(), PIL.Image.Exif()
    exif[_ORIENTATION] = image.getexif().get(_ORIENTATION, 1)
    image.save(file, "PNG" if image.mode in _PNG_MODES else "TIFF", exif=exif, compress_level=1)
    return file.getvalue()


def _pixels(array: Array) -> Any:
    import numpy as np

    pixels = np.asarray(array)
    if pixels.shape[2:] == (1,):
        pixels = pixels[..., 0]
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)) or not pixels.size:
        raise InvalidRequest(
            f"an array must be height by width, by 3 or 4 if in colour, but its shape is {pixels.shape}"
        )
    if pixels.dtype == np.uint16:
        return pixels if pixels.ndim == 2 else (pixels >> 8).astype(np.uint8)
    white = 255 if pixels.dtype.kind in "iu" else 1
    if not 0 <= pixels.min() <= pixels.max() <= white:
        raise InvalidRequest(
            f"an array of {pixels.dtype} must hold values from 0 to {white}, "
            f"and this one's are from {pixels.min():g} to {pixels.max():g}"
        )
    return (pixels if white == 255 else np.rint(pixels * 255.0)).astype(np.uint8, copy=False)
