"""An image's annotations as an editor sees them, and their edits."""

from fastapi import APIRouter
from pydantic import Field

from pitviper import documents
from pitviper.annotations.fields import decode_annotations, merged
from pitviper.gateway.documenting import image_of
from pitviper.gateway.http.api.asking import Body, IdInUrl
from pitviper.gateway.http.callers import Caller, Calling
from pitviper.gateway.queries import Indexed
from pitviper.indexing.amendments import MAX_EDITED_FIELDS

router = APIRouter()


class Edits(Body):
    fields: dict[str, list[str] | None] = Field(max_length=MAX_EDITED_FIELDS)
    """Each stands in for the field of its name. An empty list hides that, and null takes the edit back."""


@router.get("/annotations")
def annotations(caller: Calling, image_id: IdInUrl) -> documents.Annotations:
    """Give an image's annotations, which of them are edits, and what those stand in for."""
    return _annotations(caller, image_of(image_id))


@router.patch("/annotations")
def edit_annotations(caller: Calling, image_id: IdInUrl, edits: Edits) -> documents.Edited:
    """Edit some fields, and leave the others. For admins, and for editors with a grant."""
    return _edit(caller, image_of(image_id), edits.fields)


@router.delete("/annotations")
def revert_annotations(caller: Calling, image_id: IdInUrl) -> documents.Edited:
    """Take back all edits of an image."""
    return _edit(caller, image_of(image_id), None)


def _edit(caller: Caller, image: Indexed, fields: dict[str, list[str] | None] | None) -> documents.Edited:
    with caller.turn(caller.backend.curator.turns):
        committed = caller.backend.curator.edit(caller.viewer, image, fields)
    return {**_annotations(caller, image), "is_searchable": committed.is_searchable}


def _annotations(caller: Caller, image: Indexed) -> documents.Annotations:
    with caller.turn() as service:
        described = service.images.description(image)
    by_source = decode_annotations(described.annotations)
    may_edit = caller.viewer.may_edit(image.collection) and not service.engine_of(image.collection)
    shown, edited = merged(by_source), by_source.pop("edited", {})
    return {
        "annotations": shown,
        # An edit may have been made to hide something.
        "edited": edited if may_edit else {},
        "original": merged(by_source) if may_edit else shown,
        "may_edit": may_edit,
        "is_upload": bool(described.upload),
    }
