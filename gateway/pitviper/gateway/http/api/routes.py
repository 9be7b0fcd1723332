"""The API's routes under their version, and their description."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from pitviper import documents
from pitviper.gateway.http.api import (
    account,
    administration,
    annotations,
    browse,
    catalog,
    details,
    duplicates,
    exports,
    search,
    uploads,
)
from pitviper.gateway.http.api.asking import SCHEMAS, Search

_ROUTERS = [
    search.router,
    browse.router,
    catalog.router,
    details.router,
    account.router,
    annotations.router,
    uploads.router,
    exports.router,
    duplicates.router,
    administration.router,
]
_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": documents.Error, "description": "The request is refused."},
    "5XX": {"model": documents.Error, "description": "The server cannot answer now."},
}


def add_api(app: FastAPI) -> None:
    for router in _ROUTERS:
        app.include_router(
            router,
            prefix=documents.PREFIX,
            responses=_ERRORS,
            generate_unique_id_function=lambda route: route.name,
        )
    generate = app.openapi

    def describe() -> dict[str, Any]:
        description = generate()
        # FastAPI does not see the body of a search, which is read by hand as it comes in two forms.
        _, read_by_hand = models_json_schema([(Search, "validation")], ref_template=SCHEMAS + "{model}")
        components = description["components"]
        components["schemas"] = read_by_hand["$defs"] | components["schemas"]
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        # Relative, because a proxy may put the gateway in a folder.
        return description | {"security": [{}, {"token": []}], "servers": [{"url": "."}]}

    app.openapi = describe  # type: ignore[method-assign]
