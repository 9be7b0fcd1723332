"""From a query's examples to the request's. An indexed image goes by its name, and any other as its rows."""

import io
import os
from collections.abc import Iterable

from pitviper.errors import InvalidRequest, NotFound, UnreadablePicture
from pitviper.features.cropping import WHOLE, checked_region
from pitviper.features.groups import Box
from pitviper.gateway.pictures.decoders import Extract, Extracted
from pitviper.gateway.pictures.images import Images
from pitviper.gateway.queries import Example, Indexed, Upload, is_neutral
from pitviper.gateway.requests import check_limit, features_needed
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.telemetry.metrics import Stage

MAX_EXAMPLES = 1000
MAX_UPLOADED_PIXELS = 2_000_000_000


def checked_examples(examples: Iterable[Example]) -> list[Example]:
    """Without the neutral ones."""
    marked = [example for example in examples if not is_neutral(example.relevance)]
    check_limit(len(marked), MAX_EXAMPLES, "examples")
    for _, relevance, region in marked:
        if not -1 <= relevance <= 1:
            raise InvalidRequest(f"a relevance must be from -1 to 1, not {relevance}")
        if region != WHOLE:
            checked_region(region, "the region")
    return marked


def add_examples(
    request: wire.SearchRequest, examples: Iterable[Example], images: Images, extract: Extract
) -> list[str]:
    """Returns notices, of regions that could not be cut from their originals."""
    pixels, notices = 0, list[str]()
    for picture, relevance, region in examples:
        if region != WHOLE:
            picture = _to_crop(picture, images, notices)
        if isinstance(picture, Indexed):
            name = wire.ImageName(collection=picture.collection, path=picture.path)
            request.examples.add(relevance=relevance, indexed=name)
            continue
        extracted = _extracted(picture, features_needed(request, images.describe), region, extract)
        # A tiny file can take seconds to decode, so bytes are no bound on the work.
        if (pixels := pixels + extracted.pixels) > MAX_UPLOADED_PIXELS:
            raise InvalidRequest(f"the examples are past the limit of {MAX_UPLOADED_PIXELS:,} pixels")
        request.examples.add(relevance=relevance, extracted=_on_wire(extracted, picture.indexed_as))
    return list(dict.fromkeys(notices))


def _to_crop(picture: Indexed | Upload, images: Images, notices: list[str]) -> Indexed | Upload:
    if isinstance(picture, Upload):
        return picture._replace(indexed_as=None)
    label = repr(os.fsdecode(picture.path[:500]))
    try:
        described = images.description(picture)
        if original := images.original(picture, described):
            return Upload(label, original)
        if preview := images.preview(picture, described):
            return Upload(label, io.BytesIO(preview))
        thumbnail = io.BytesIO(images.thumbnail(picture))
    except NotFound:
        # The coordinator knows whether it was deleted during the search, or never was there.
        notices.append(f"the region of {label} is ignored, as the picture is gone")
        return picture
    notices.append(f"the original of {label} cannot be read, so its region is cut from the thumbnail")
    return Upload(label, thumbnail)


def _extracted(upload: Upload, features: list[str], region: Box, extract: Extract) -> Extracted:
    try:
        with Stage("decode"):
            return extract(upload.file, features, region)
    except UnreadablePicture as error:
        raise UnreadablePicture(f"cannot read {upload.label}: {error}") from error


def _on_wire(extracted: Extracted, indexed_as: Indexed | None) -> wire.Features:
    rows = {name: wire.Row(version=version, content=row) for name, (version, row) in extracted.rows.items()}
    features = wire.Features(groups=rows)
    if indexed_as:
        features.words_of.collection, features.words_of.path = indexed_as
    return features
