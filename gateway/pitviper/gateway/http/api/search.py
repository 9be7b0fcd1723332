"""A search. It is the hot route, so it reads its own body and leaves the event loop only once."""

import time
from collections.abc import Mapping
from typing import IO

import xxhash
from anyio.to_thread import run_sync
from fastapi import APIRouter, Request, Response
from pydantic import ValidationError
from starlette.datastructures import UploadFile
from starlette.routing import Route

from pitviper import documents
from pitviper.errors import InvalidRequest
from pitviper.gateway.documenting import answer_document
from pitviper.gateway.examples import MAX_EXAMPLES
from pitviper.gateway.http.api.asking import SCHEMAS, Search, Sources
from pitviper.gateway.http.callers import Caller
from pitviper.gateway.http.gate import MAX_BODY_BYTES, allow_body, reserve_of
from pitviper.gateway.http.replies import Json, invalid
from pitviper.gateway.log.entries import Entry
from pitviper.gateway.log.steps import details_of, mark_of
from pitviper.gateway.pictures.sources import Allowance, Pictures
from pitviper.gateway.queries import Query
from pitviper.gateway.requests import check_limit
from pitviper.printable import printable
from pitviper.telemetry.metrics import Stage

MAX_FORM_BYTES = 256 << 20
_PART = "search"
# One is needed. With room for more, a picture that was sent as text is refused by its name.
_MAX_FIELDS = 10
_SEARCH = {"$ref": f"{SCHEMAS}{Search.__name__}"}
_FORM = {
    "type": "object",
    "required": [_PART],
    "properties": {_PART: _SEARCH},
    "additionalProperties": {"type": "string", "format": "binary"},
}
_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": _SEARCH},
        "multipart/form-data": {"schema": _FORM, "encoding": {_PART: {"contentType": "application/json"}}},
    },
}

router = APIRouter()


@router.post("/search", response_model=documents.Answer, openapi_extra={"requestBody": _BODY})
async def search(request: Request) -> Response:
    """Rank images by examples and words. Uploads come in a form, with the JSON as its part `search`."""
    if not request.headers.get("Content-Type", "").startswith("multipart/form-data"):
        return await run_sync(_answer, Caller(request), await request.body(), {})
    allow_body(request, MAX_FORM_BYTES)
    async with request.form(
        max_files=MAX_EXAMPLES + 1, max_fields=_MAX_FIELDS, max_part_size=MAX_BODY_BYTES
    ) as form:
        if (part := form.get(_PART)) is None:
            raise InvalidRequest(f"the form needs a part named {_PART!r}, with the search as JSON")
        if isinstance(part, UploadFile):
            check_limit(part.size or 0, MAX_BODY_BYTES, "bytes of JSON")
        body = part if isinstance(part, str) else await part.read()
        files = {name: (f.filename or name, f.file) for name, f in form.items() if isinstance(f, UploadFile)}
        return await run_sync(_answer, Caller(request), body, files)


PLAIN_ROUTE = Route(f"{documents.PREFIX}/search", search, methods=["POST"])
"""This one answers, and the router's describes it."""


def _answer(caller: Caller, body: str | bytes, files: Mapping[str, tuple[str, IO[bytes]]]) -> Response:
    backend, service = caller.backend, caller.backend.service.seen_by(caller.viewer)
    try:
        asked = Search.model_validate_json(body)
    except ValidationError as error:
        raise invalid(error.errors()) from None
    pictures = Pictures(service, backend.origins, backend.outside)
    sources = Sources(files, pictures, Allowance(reserve_of(caller.request)))
    query = sources.query_of(asked, asked.collections or [service.default_collection()])
    with caller.turn(backend.turns_for(query, asked.options)):
        answer = service.search(query, asked.options)
        with Stage("reply"):
            reply = Json(answer_document(answer, caller.urls_in))
    backend.records.log(_entry(caller, asked, query))
    return reply


def _entry(caller: Caller, asked: Search, query: Query) -> Entry:
    """A search is a session of one transaction."""
    urls = (example.url or "upload:" for example in asked.marked)
    # In the form of a session's id, which the log writes as a pseudonym.
    session = f"{xxhash.xxh3_64_intdigest(asked.search_id.encode()):020}" if asked.search_id else ""
    who = caller.viewer.name, session, printable(asked.search_id)
    details = details_of(query, asked.options, asked.options.algorithm)
    marks = list(map(mark_of, query.examples, urls, strict=True))
    return Entry(time.time(), "query-step", *who, details, marks, caller.viewer.proof)
