"""What is known of indexed images, for a large view, and for a link or a basket that holds only their ids."""

import os
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query

from pitviper import documents
from pitviper.gateway import queries
from pitviper.gateway.documenting import image_document, image_of
from pitviper.gateway.http.api.asking import ImageId
from pitviper.gateway.http.callers import Calling
from pitviper.gateway.options import SearchOptions

_ANNOTATED = SearchOptions(top=1, annotations=True)

router = APIRouter()


@router.get("/image")
def image(caller: Calling, image_id: Annotated[ImageId, Query(alias="id")]) -> documents.Details:
    """Give an image's URLs and annotations."""
    named, size = image_of(image_id), None
    with caller.turn() as service:
        original = service.original(named)
        (found,) = service.search(queries.Query([named.collection], only=[named]), _ANNOTATED).results
    with suppress(OSError):
        size = os.path.getsize(original) if original else None
    return {**image_document(named, caller.urls_in), "annotations": found.annotations or {}, "bytes": size}
