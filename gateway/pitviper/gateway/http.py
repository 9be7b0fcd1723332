"""Images and thumbnails over HTTP. Only what is in a collection's catalog is ever served."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
import xxhash
from fastapi import FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import FileResponse, JSONResponse
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.exceptions import HTTPException

from pitviper.errors import InvalidRequest, NotFound, PitviperError
from pitviper.features.formats import media_type
from pitviper.gateway.locations import IMAGES, OWN_HOSTS, THUMBNAILS, image_at
from pitviper.gateway.queries import Indexed
from pitviper.gateway.service import SearchService
from pitviper.gateway.status import status_as_json

# A file that only claims to be a picture must not run as a page.
_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "private, no-cache"}


class _AnyPath(PathConvertor):
    regex = "(?s:.*)"  # A file name may hold a line break.


register_url_convertor("any_path", _AnyPath())


def create_app(service: SearchService) -> FastAPI:
    # FastAPI's documentation pages load scripts from other hosts.
    app = FastAPI(title="Pitviper", docs_url=None, redoc_url=None, openapi_url=None)
    # Otherwise any web page could read the pictures, by pointing its own name at loopback.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=list(OWN_HOSTS))

    @app.exception_handler(PitviperError)
    def explain(_: Request, error: PitviperError) -> Response:
        status = 404 if isinstance(error, NotFound) else 400 if isinstance(error, InvalidRequest) else 503
        return JSONResponse({"error": str(error)}, status)

    @app.exception_handler(HTTPException)
    def explain_routing(_: Request, error: HTTPException) -> Response:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    @app.get("/")
    def collections() -> Response:
        return JSONResponse(
            {"collections": [{"name": c.name, "images": c.images} for c in service.collections()]}
        )

    @app.get("/status")
    def status() -> Response:
        return JSONResponse(status_as_json(service.status()))

    @app.api_route(f"/{THUMBNAILS}/{{image:any_path}}", methods=["GET", "HEAD"])
    def thumbnail(request: Request) -> Response:
        return _thumbnail_response(request, service.thumbnail(_requested(request)))

    @app.api_route(f"/{IMAGES}/{{image:any_path}}", methods=["GET", "HEAD"])
    def original(request: Request) -> Response:
        image = _requested(request)
        jpeg = service.thumbnail(image)
        collection = service.collection(image.collection)
        path = os.path.join(collection.folder, image.path)
        # A link put in the file's place since it was indexed could lead anywhere.
        is_in_place = collection.follows_links or os.path.realpath(path) == path
        if is_in_place and os.path.isfile(path) and os.access(path, os.R_OK):
            return FileResponse(os.fsdecode(path), headers=_HEADERS, media_type=media_type(path))
        return _thumbnail_response(request, jpeg)

    return app


def _requested(request: Request) -> Indexed:
    # From the raw path, because the decoded one has lost any bytes that are not UTF-8.
    image = image_at(request.scope["raw_path"].decode(errors="replace"))
    if image is None:
        raise NotFound("the URL must end in a collection and an image's path")
    return image


def _thumbnail_response(request: Request, jpeg: bytes) -> Response:
    headers = _HEADERS | {"ETag": f'"{xxhash.xxh3_64_hexdigest(jpeg)}"'}
    if request.headers.get("If-None-Match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(jpeg, headers=headers, media_type="image/jpeg")


@contextmanager
def serving_http(listener: socket.socket, service: SearchService) -> Iterator[None]:
    config = uvicorn.Config(
        create_app(service),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
