"""A step of browsing. The client keeps the history, and sends all of it each time."""

from collections.abc import Sequence
from urllib.parse import unquote_to_bytes

from fastapi import APIRouter
from pydantic import Field

from pitviper import documents
from pitviper.errors import InvalidRequest
from pitviper.gateway import browsing
from pitviper.gateway.browsing import LARGEST_DISPLAY, LEAST_DISPLAY, MAX_SEED, MAX_STEPS, USUAL_DISPLAY
from pitviper.gateway.documenting import image_of, result_documents
from pitviper.gateway.http.api.asking import Body, ImageId, Name
from pitviper.gateway.http.callers import Calling
from pitviper.gateway.requests import MAX_FOLDERS, MAX_TEXT

router = APIRouter()


class Step(Body):
    shown: list[ImageId] = Field(max_length=LARGEST_DISPLAY)
    picked: list[ImageId] = Field([], max_length=LARGEST_DISPLAY)
    """Those of them that are most like the remembered picture. None says that all are far from it."""


class Browse(Body):
    """With no steps, it asks for the first display."""

    collection: Name | None = None
    """With none, the default is browsed."""
    steps: list[Step] = Field([], max_length=MAX_STEPS)
    """Oldest first. To undo one, leave it out."""
    size: int = Field(USUAL_DISPLAY, ge=LEAST_DISPLAY, le=LARGEST_DISPLAY)
    seed: int = Field(0, ge=0, le=MAX_SEED)
    """The same steps and seed give the same display."""
    folders: list[str] = Field([], max_length=MAX_FOLDERS)
    """The picture lies in one of these sub-folders. They are percent-encoded, as in an id."""
    keywords: list[str] = Field([], max_length=MAX_TEXT)
    """Its annotations hold every word of these."""
    annotations: bool = False


@router.post("/browse")
def browse(caller: Calling, asked: Browse) -> documents.Display:
    """Choose the next images to show to someone who remembers a picture and has no example."""
    with caller.turn() as service:
        name = asked.collection or service.default_collection()
        display = service.browse(
            browsing.Browse(
                name,
                [browsing.Step(_paths(step.shown, name), _paths(step.picked, name)) for step in asked.steps],
                asked.size,
                asked.seed,
                folders=list(map(unquote_to_bytes, asked.folders)),
                keywords=[words for words in asked.keywords if words.strip()],
                annotations=asked.annotations,
            )
        )
    return {
        "results": result_documents(display.results, caller.urls_in),
        "notices": list(display.notices),
        "unseen": display.unseen,
        "plausible": display.plausible,
    }


def _paths(ids: Sequence[str], collection: str) -> list[bytes]:
    images = list(map(image_of, ids))
    for image_id, image in zip(ids, images, strict=True):
        if image.collection != collection:
            raise InvalidRequest(f"{image_id[:300]!r} is not of collection {collection!r}, which is browsed")
    return [image.path for image in images]
