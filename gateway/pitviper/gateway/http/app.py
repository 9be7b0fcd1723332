"""Images and thumbnails over HTTP. Only what is in a collection's catalog is ever served."""

import os

import xxhash
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.exceptions import HTTPException

from pitviper.errors import NotFound, PitviperError
from pitviper.features.formats import media_type
from pitviper.gateway.backend import Backend
from pitviper.gateway.http.callers import (
    explained,
    own_hosts_only,
    raw_path,
    turn_of,
    viewer_of,
    viewer_of_image,
)
from pitviper.gateway.locations import IMAGES, SIGNED, THUMBNAILS, image_at
from pitviper.gateway.queries import Indexed
from pitviper.gateway.status import status_as_json
from pitviper.telemetry.metrics import Stage

# A file that only claims to be a picture must not run as a page.
_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "private, no-cache"}
_SIGNED_HEADERS = _HEADERS | {"Cache-Control": "private, max-age=600"}


class _AnyPath(PathConvertor):
    regex = "(?s:.*)"  # A file name may hold a line break.


register_url_convertor("any_path", _AnyPath())


def create_app(backend: Backend) -> FastAPI:
    # FastAPI's documentation pages load scripts from other hosts.
    app = FastAPI(title="Pitviper", docs_url=None, redoc_url=None, openapi_url=None)
    app.add_middleware(own_hosts_only, backend.origins)
    access = backend.access

    @app.exception_handler(PitviperError)
    def explain(request: Request, error: PitviperError) -> Response:
        return explained(request, access, error)

    @app.exception_handler(HTTPException)
    def explain_routing(_: Request, error: HTTPException) -> Response:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    @app.get("/")
    def collections(request: Request) -> Response:
        with turn_of(request, backend, viewer_of(request, access)) as service:
            listed = [{"name": c.name, "images": c.images} for c in service.collections()]
        return JSONResponse({"collections": listed}, headers=_HEADERS)

    @app.get("/status")
    def status(request: Request) -> Response:
        with turn_of(request, backend, viewer_of(request, access)) as service:
            return JSONResponse(status_as_json(service.status()), headers=_HEADERS)

    def thumbnail(request: Request) -> Response:
        image = _requested(request)
        with turn_of(request, backend, viewer_of_image(request, access, image)) as service, Stage("picture"):
            return _thumbnail_response(request, service.thumbnail(image))

    def original(request: Request) -> Response:
        image = _requested(request)
        with turn_of(request, backend, viewer_of_image(request, access, image)) as service, Stage("picture"):
            if not (path := service.original(image)):
                return _thumbnail_response(request, service.thumbnail(image))
        return FileResponse(os.fsdecode(path), headers=_headers_for(request), media_type=media_type(path))

    for kind, answer in ((THUMBNAILS, thumbnail), (IMAGES, original)):
        for start in ("", f"/{SIGNED}/{{ticket}}"):
            app.add_api_route(f"{start}/{kind}/{{image:any_path}}", answer, methods=["GET", "HEAD"])
    return app


def _requested(request: Request) -> Indexed:
    image = image_at(raw_path(request))
    if image is None:
        raise NotFound("the URL must end in a collection and an image's path")
    return image


def _headers_for(request: Request) -> dict[str, str]:
    return _SIGNED_HEADERS if "ticket" in request.path_params else _HEADERS


def _thumbnail_response(request: Request, jpeg: bytes) -> Response:
    headers = _headers_for(request) | {"ETag": f'"{xxhash.xxh3_64_hexdigest(jpeg)}"'}
    if request.headers.get("If-None-Match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(jpeg, headers=headers, media_type="image/jpeg")
