"""Exports of a list of images. They also take a form, so that a browser can save one as it comes."""

from functools import partial
from typing import Literal
from urllib.parse import parse_qs

from anyio.to_thread import run_sync
from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field, ValidationError

from pitviper.gateway.curating.exports import MAX_IMAGES, as_csv, as_zip, entries_of
from pitviper.gateway.documenting import image_of
from pitviper.gateway.http.api.asking import Body, ImageId
from pitviper.gateway.http.callers import Caller
from pitviper.gateway.http.replies import invalid
from pitviper.gateway.pictures.locations import unsigned_url

_TYPES = {"csv": "text/csv; charset=utf-8", "zip": "application/zip"}
_FORM = "application/x-www-form-urlencoded"

router = APIRouter()


class Export(Body):
    format: Literal["csv", "zip"]
    images: list[ImageId] = Field(min_length=1, max_length=MAX_IMAGES)


_BODY = {
    "required": True,
    "content": {kind: {"schema": Export.model_json_schema()} for kind in ("application/json", _FORM)},
}


@router.post(
    "/export",
    response_class=Response,
    responses={200: {"content": {"text/csv": {}, "application/zip": {}}}},
    openapi_extra={"requestBody": _BODY},
)
async def export(request: Request) -> Response:
    """Give images' names and annotations as CSV, or their originals as ZIP."""
    body = await request.body()
    return await run_sync(_export, Caller(request), body)


def _export(caller: Caller, body: bytes) -> Response:
    asked = _read(caller.request, body)
    # Unsigned, because a spreadsheet is passed on and kept.
    url_of = partial(unsigned_url, caller.backend.origins.url)
    with caller.turn(caller.backend.slow_turns) as service:
        entries = entries_of(service.images, list(map(image_of, asked.images)))
    content = as_zip(service.images, entries) if asked.format == "zip" else as_csv(entries, url_of)
    headers = {"Content-Disposition": f'attachment; filename="pitviper.{asked.format}"'}
    return StreamingResponse(content, headers=headers, media_type=_TYPES[asked.format])


def _read(request: Request, body: bytes) -> Export:
    try:
        if not request.headers.get("Content-Type", "").startswith(_FORM):
            return Export.model_validate_json(body)
        form = parse_qs(body.decode(errors="replace"))
        return Export.model_validate(form | {"format": form.get("format", [""])[0]})
    except ValidationError as error:
        raise invalid(error.errors()) from None
