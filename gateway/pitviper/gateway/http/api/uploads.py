"""Uploads, and their removal."""

from typing import IO, Annotated, Literal

from anyio.to_thread import run_sync
from fastapi import APIRouter, Query
from starlette.requests import ClientDisconnect

from pitviper import documents
from pitviper.errors import InvalidRequest, StoreError
from pitviper.gateway.curating.curator import MAX_UPLOAD_BYTES
from pitviper.gateway.documenting import image_document, image_of
from pitviper.gateway.http.api.asking import IdInUrl, Name
from pitviper.gateway.http.callers import Caller, Calling
from pitviper.gateway.http.gate import allow_body

_FILE = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}

router = APIRouter()


@router.post("/uploads", openapi_extra={"requestBody": _FILE})
async def upload(
    caller: Calling,
    collection: Annotated[Name, Query(description="It is made if there is none of this name.")],
    name: Annotated[str, Query(description="The picture's path in the collection, such as scans/001.jpg.")],
    if_taken: Annotated[
        Literal["refuse", "rename"], Query(description="If another picture has it.")
    ] = "refuse",
) -> documents.Uploaded:
    """Add the picture that is the body. For admins. Sending it again changes nothing."""
    curator = caller.backend.curator

    def scratch_file() -> IO[bytes]:
        curator.check_upload(caller.viewer, collection, name)
        return curator.scratch_file()

    def commit() -> documents.Uploaded:
        with caller.turn(curator.turns):
            image, done = curator.upload(caller.viewer, collection, name, file, rename=if_taken == "rename")
        return {
            **image_document(image, caller.urls_in),
            "is_new": done.is_change,
            "is_searchable": done.is_searchable,
        }

    with await run_sync(scratch_file) as file:
        await _receive(caller, file)
        return await run_sync(commit)


@router.delete("/uploads")
def remove_upload(caller: Calling, image_id: IdInUrl) -> documents.Change:
    """Remove an upload, with its file and annotations. For admins. No file of a folder is ever removed."""
    curator = caller.backend.curator
    with caller.turn(curator.turns):
        return {"is_searchable": curator.remove(caller.viewer, image_of(image_id)).is_searchable}


async def _receive(caller: Caller, file: IO[bytes]) -> None:
    if caller.request.headers.get("Content-Type", "").startswith("multipart/"):
        raise InvalidRequest("send the picture itself as the body, and not in a form")
    allow_body(caller.request, MAX_UPLOAD_BYTES, is_trusted=True)
    try:
        async for chunk in caller.request.stream():
            await run_sync(file.write, chunk)
    except ClientDisconnect:
        raise InvalidRequest("the upload broke off") from None
    except OSError as error:
        raise StoreError(f"this gateway has no room for the upload: {error.strerror}") from error
