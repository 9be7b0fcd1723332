"""A collection's duplicates, page by page."""

from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Query

from pitviper import documents
from pitviper.duplicates.strictness import DEFAULT_STRICTNESS, STRICTNESSES
from pitviper.errors import UnknownCollection
from pitviper.gateway.accounts.guard import unknown_to
from pitviper.gateway.documenting import UrlsIn, id_of, image_document
from pitviper.gateway.http.api.asking import Name
from pitviper.gateway.http.callers import Calling
from pitviper.gateway.queries import Indexed

if TYPE_CHECKING:
    from pitviper.duplicates.finder import Copy

MAX_GROUPS = 200
MAX_COPIES = 200

router = APIRouter()


@router.get("/duplicates")
def duplicates(
    caller: Calling,
    collection: Name,
    strictness: Annotated[str, Query(pattern=f"^({'|'.join(STRICTNESSES)})$")] = DEFAULT_STRICTNESS,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_GROUPS)] = 50,
) -> documents.Duplicates:
    """List groups of copies. The first request starts the work: ask again until `state` is `done`."""
    with caller.turn() as service:
        name = service.collection(collection).name
        service.require_own(name, "searched for duplicates")
        try:
            state, done, total, finding = caller.backend.curator.duplicates.standing(name, strictness)
        except UnknownCollection:
            # It has just been removed, and the store's own error names all the others.
            raise unknown_to(caller.viewer, [name]) from None
    groups = finding.groups if finding else []
    return {
        "state": state,
        "done": done,
        "total": total,
        "version": finding.pictures if finding else None,
        "images": finding.images if finding else 0,
        "group_count": len(groups),
        "spare_bytes": finding.spare_bytes if finding else 0,
        "groups": [
            {"size": len(copies), "images": [_copy(name, c, caller.urls_in) for c in copies[:MAX_COPIES]]}
            for copies in groups[offset : offset + limit]
        ],
    }


def _copy(collection: str, copy: Copy, urls_in: UrlsIn) -> documents.Copy:
    twin = id_of(Indexed(collection, copy.identical_to)) if copy.identical_to else None
    return {
        **image_document(Indexed(collection, copy.path), urls_in),
        "bytes": copy.size,
        "identical_to": twin,
    }
