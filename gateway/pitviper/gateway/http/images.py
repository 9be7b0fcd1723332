"""Images and thumbnails. Only what is in a catalog, or what another engine's search gave, is ever served."""

import os
from functools import partial

import xxhash
from fastapi import Request, Response
from fastapi.responses import FileResponse
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.routing import Route

from pitviper.errors import Denied, NotFound
from pitviper.features.formats import media_type
from pitviper.gateway.http.callers import Caller
from pitviper.gateway.pictures.locations import IMAGES, SIGNED, THUMBNAILS, image_at, ticket_at
from pitviper.gateway.queries import Indexed
from pitviper.telemetry.metrics import REFUSALS, Stage


class _AnyPath(PathConvertor):
    regex = "(?s:.*)"  # A file name may hold a line break.


register_url_convertor("any_path", _AnyPath())


def thumbnail(request: Request) -> Response:
    caller, image = _requested(request)
    with caller.turn(caller.backend.turns_for_picture(image)) as service, Stage("picture"):
        return _jpeg_response(request, service.images.thumbnail(image))


def original(request: Request) -> Response:
    caller, image = _requested(request)
    with caller.turn(caller.backend.turns_for_picture(image)) as service, Stage("picture"):
        images = service.images
        if relayed := images.relayed(image):
            return Response(relayed.content, headers=_headers_for(request), media_type=relayed.media_type)
        described = images.description(image)
        if not (path := images.original(image, described)):
            return _jpeg_response(request, images.smaller_copy(image, described))
    if request.query_params.get("fit") == "screen":
        stored = partial(images.preview, image, described)
        with caller.turn(caller.backend.slow_turns), Stage("preview"):
            if jpeg := caller.backend.previews.for_screen(path, described.checksum, stored):
                return _jpeg_response(request, jpeg)
    return FileResponse(os.fsdecode(path), headers=_headers_for(request), media_type=media_type(image.path))


def _requested(request: Request) -> tuple[Caller, Indexed]:
    """A ticket lends its holder's rights, for this image alone."""
    # The decoded path has lost any bytes that are not UTF-8.
    path, caller = request.scope["raw_path"].decode(errors="replace"), Caller(request)
    if (image := image_at(path)) is None:
        raise NotFound("the URL must end in a collection and an image's path")
    if ticket := ticket_at(path):
        access = caller.backend.access
        credential = access.signatures.credential_of(ticket, image)
        holder = access.holder_of(credential) if credential else None
        if holder and holder.may_see(image.collection):
            caller.viewer = holder._replace(is_admin=False)
        elif not (holder or caller.viewer.may_see(image.collection)):
            REFUSALS.labels("signature").inc()
            raise Denied("the URL has expired, or is not one that a search gave: search again")
    return caller, image


def _headers_for(request: Request) -> dict[str, str]:
    return {"Cache-Control": "private, max-age=600"} if "ticket" in request.path_params else {}


def _jpeg_response(request: Request, jpeg: bytes) -> Response:
    headers = _headers_for(request) | {"ETag": f'"{xxhash.xxh3_64_hexdigest(jpeg)}"'}
    if request.headers.get("If-None-Match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(jpeg, headers=headers, media_type="image/jpeg")


ROUTES = [
    Route(f"{start}/{kind}/{{image:any_path}}", answer)
    for kind, answer in ((THUMBNAILS, thumbnail), (IMAGES, original))
    for start in ("", f"/{SIGNED}/{{ticket}}")
]
