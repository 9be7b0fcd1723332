"""What is known of indexed images, for a large view, and for a link or a basket that holds only their ids."""

from fastapi import APIRouter

from pitviper import documents
from pitviper.annotations.fields import decode_annotations, merged
from pitviper.gateway.documenting import image_document, image_of
from pitviper.gateway.http.api.asking import IdInUrl
from pitviper.gateway.http.callers import Calling

router = APIRouter()


@router.get("/image")
def image(caller: Calling, image_id: IdInUrl) -> documents.Details:
    """Give an image's URLs and annotations."""
    named = image_of(image_id)
    with caller.turn() as service:
        described = service.images.description(named)
        size = described.size if service.images.original(named, described) else None
    annotations = merged(decode_annotations(described.annotations))
    return {**image_document(named, caller.urls_in), "annotations": annotations, "bytes": size}
