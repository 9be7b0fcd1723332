"""The body of a search, and the query that it stands for."""

from collections.abc import Mapping, Sequence
from typing import IO, Annotated, Self
from urllib.parse import unquote_to_bytes

from fastapi import Query as Parameter
from pydantic import BaseModel, ConfigDict, Field, model_validator

from pitviper.errors import InvalidRequest
from pitviper.features.cropping import WHOLE
from pitviper.features.groups import Box
from pitviper.gateway import queries
from pitviper.gateway.documenting import image_of
from pitviper.gateway.examples import MAX_EXAMPLES
from pitviper.gateway.http.gate import MAX_BODY_BYTES
from pitviper.gateway.options import MAX_COLLECTIONS, SearchOptions
from pitviper.gateway.pictures.sources import Allowance, Pictures
from pitviper.gateway.queries import Indexed, Query, Upload, is_neutral
from pitviper.gateway.requests import MAX_FOLDERS, MAX_LISTED

SCHEMAS = "#/components/schemas/"
_MAX_KEYWORDS = _MAX_OBJECTS = 1000

ImageId = Annotated[
    str, Field(pattern="^[^/]+/.", description="As results give it: COLLECTION/PATH, percent-encoded.")
]
"""`documenting.image_of` reads it."""
IdInUrl = Annotated[ImageId, Parameter(alias="id")]
Name = Annotated[str, Field(min_length=1, max_length=255)]


class Body(BaseModel, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True):
    """A misspelt field is refused, or it would be ignored in silence."""

    # Pydantic checks that text is valid Unicode only if it has a bound, and JSON can escape any.
    model_config = ConfigDict(str_max_length=MAX_BODY_BYTES)


class Region(Body):
    """Part of the upright picture, in fractions of its width and height."""

    left: float
    top: float
    width: float
    height: float


class Example(Body):
    """It has one of `image`, `upload` and `url`."""

    image: ImageId | None = None
    upload: Name | None = None
    """The name of the form's part that holds the picture."""
    url: str | None = None
    """A `data:` URL, an indexed image's, or one that the operator allows."""
    relevance: float = Field(1, ge=-1, le=1)
    region: Region | None = None

    @model_validator(mode="after")
    def _has_one_picture(self) -> Self:
        if (self.image, self.upload, self.url).count(None) != 2:
            raise ValueError("an example needs exactly one of image, upload and url")
        return self


class Search(Body):
    """With no words and no examples, it asks for a random sample."""

    collections: list[Name] = Field([], max_length=MAX_COLLECTIONS)
    """With none, the default is searched."""
    examples: list[Example] = Field([], max_length=MAX_EXAMPLES)
    text: str = ""
    folders: list[str] = Field([], max_length=MAX_FOLDERS)
    """A result lies in one of these sub-folders. They are percent-encoded, as in an id."""
    keywords: list[str] = Field([], max_length=_MAX_KEYWORDS)
    """A result's annotations hold every word of these."""
    only: list[ImageId] = Field([], max_length=MAX_LISTED)
    """If there are any, no other image is a result."""
    objects: list[Annotated[int, Field(ge=0, lt=_MAX_OBJECTS)]] = Field([], max_length=_MAX_OBJECTS)
    """If there are any, only these objects of the first positive example are looked for."""
    options: SearchOptions = SearchOptions()
    cursor: str | None = None
    """From the answer to the same search, for its next page."""
    search_id: str = Field("", max_length=255)
    """Any text that is the same for all steps of one search, and tells the log that they belong together."""

    @property
    def marked(self) -> list[Example]:
        return [example for example in self.examples if not is_neutral(example.relevance)]


class Sources:
    """Where the examples of one request may come from."""

    def __init__(self, files: Mapping[str, tuple[str, IO[bytes]]], pictures: Pictures, allowance: Allowance):
        """`files` has each part's file name and content."""
        self._files, self._pictures, self._allowance = files, pictures, allowance

    def query_of(self, search: Search, collections: Sequence[str]) -> Query:
        return Query(
            collections,
            [self._example(each, collections) for each in search.marked],
            text=search.text,
            folders=list(map(unquote_to_bytes, search.folders)),
            keywords=[words for words in search.keywords if words.strip()],
            only=list(map(image_of, search.only)),
            cursor=search.cursor or "",
            objects=search.objects,
        )

    def _example(self, example: Example, collections: Sequence[str]) -> queries.Example:
        region = Box(**dict(example.region)) if example.region else WHOLE
        return queries.Example(self._picture(example, collections), example.relevance, region)

    def _picture(self, example: Example, collections: Sequence[str]) -> Indexed | Upload:
        if example.image is not None:
            return image_of(example.image)
        if example.url is not None:
            return self._pictures.at(example.url, collections, self._allowance)
        if not example.upload or example.upload not in self._files:
            raise InvalidRequest(
                f"no file is named {example.upload!r}: send it in a multipart form, with a file name"
            )
        name, file = self._files[example.upload]
        return Upload(repr(name[:300]), file)
