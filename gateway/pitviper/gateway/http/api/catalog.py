"""The collections, and their algorithms with property sheets made from the definitions of the options."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Query

from pitviper import documents
from pitviper.errors import InvalidRequest
from pitviper.gateway import queries
from pitviper.gateway.definitions import ALGORITHMS, DEFINITIONS, MAX_WEIGHT
from pitviper.gateway.http.api.asking import Name
from pitviper.gateway.http.callers import Calling
from pitviper.gateway.options import MAX_COLLECTIONS, Method, SearchOptions
from pitviper.gateway.requests import OBJECTS, request_for, searchable_groups, weight_in
from pitviper.proto.v1.coordinator_pb2 import Collection

_TYPES: dict[object, Literal["choice", "switch", "integer", "number"]] = {
    bool: "switch",
    bool | None: "switch",
    int: "integer",
    int | None: "integer",
    float: "number",
    float | None: "number",
}
# A sheet belongs to one algorithm, and a weight means something only beside other parts.
_OFF_THE_SHEET = {"algorithm", "weight"}
_WITHOUT_EFFECT = {"viper": {"descriptors"}, OBJECTS: {"weighting", "percentage", "time_limit"}}

router = APIRouter()


@router.get("/collections")
def collections(caller: Calling) -> documents.Collections:
    """List the collections that the caller may search."""
    with caller.turn() as service:
        listed = service.collections()
    return {
        "collections": [
            {
                "name": c.name,
                "images": c.images,
                "features": list(c.features),
                "groups": list(c.groups),
                "engine": service.engine_of(c.name) or None,
            }
            for c in listed
        ]
    }


@router.get("/algorithms")
def algorithms(
    caller: Calling,
    collection: Annotated[list[Name], Query(default_factory=list, max_length=MAX_COLLECTIONS)],
) -> documents.Algorithms:
    """List the algorithms for these collections, or for the default, each with its options."""
    with caller.turn() as service:
        described = {name: service.collection(name) for name in collection or [service.default_collection()]}
    off = set() if any(map(service.engine_of, described)) else {"side_by_side"}
    listed: list[documents.Algorithm] = []
    for algorithm, title in ALGORITHMS.items():
        with suppress(InvalidRequest):  # The collections lack what it needs.
            sheet = _sheet(algorithm, _weights(algorithm, described), off)
            listed.append({"id": algorithm, "title": title, "sheet": list(sheet)})
    return {"algorithms": listed}


def _weights(algorithm: str, described: Mapping[str, Collection]) -> dict[str, float]:
    """What each group weighs in this algorithm by default."""
    query, options = queries.Query(list(described)), SearchOptions(algorithm=algorithm)
    method = request_for(query, options, described.__getitem__).methods[0]
    return {group.name: weight_in(method, group) for group in searchable_groups(described.values())}


def _sheet(algorithm: str, weights: Mapping[str, float], off: set[str]) -> Iterator[documents.Property]:
    for name, field in SearchOptions.model_fields.items():
        if name in _OFF_THE_SHEET | off or name in _WITHOUT_EFFECT.get(algorithm, ()):
            continue
        defined = DEFINITIONS[name]
        described: documents.Property = {
            "name": name,
            "title": defined.title,
            "description": defined.description,
            "type": _TYPES.get(field.annotation, "choice"),
            "scope": "method" if name in Method.model_fields else "results",
            "default": defined.default,
            "minimum": defined.minimum,
            "maximum": defined.maximum,
            "choices": _choices(defined.choices or {}),
        }
        if name == "groups":
            yield described | {
                "description": "How much each counts. One that weighs 0 is off.",
                "type": "weights",
                "default": weights,
                "minimum": 0,
                "maximum": MAX_WEIGHT,
                "choices": _choices({group: group.replace("-", " ").capitalize() for group in weights}),
            }
        elif defined.choices or field.annotation in _TYPES:
            yield described


def _choices(titles: Mapping[str, str]) -> list[documents.Choice]:
    return [{"value": value, "title": title} for value, title in titles.items()]
