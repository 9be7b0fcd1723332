"""What the server says of itself: its properties, collections, algorithms and their query paradigms."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import version

from lxml import etree

from pitviper.gateway.browsing import BROWSE
from pitviper.gateway.definitions import ALGORITHMS, DEFINITIONS, MAX_RESULTS
from pitviper.gateway.examples import MAX_EXAMPLES
from pitviper.gateway.mrml.attributes import METHOD_OPTIONS, weighting_name
from pitviper.gateway.mrml.framing import MAX_REQUEST_BYTES
from pitviper.gateway.mrml.replies import encode
from pitviper.gateway.mrml.sheets import browsing_sheet, property_sheet
from pitviper.gateway.requests import OBJECTS
from pitviper.mrml.reader import Element
from pitviper.proto.v1.coordinator_pb2 import Collection

_BROWSING = "Browse for a picture that you remember"
# kmrml sends back whatever is advertised, for any collection, so none of it may depend on one.
_ADVERTISED = {
    "cui-base-type": "inverted_file",
    METHOD_OPTIONS["weighting"][0]: weighting_name(str(DEFINITIONS["weighting"].default)),
    METHOD_OPTIONS["percentage"][0]: str(DEFINITIONS["percentage"].default),
}


@cache
def server_properties(tag: str) -> bytes:
    properties = {
        "pv-server": "Pitviper",
        "pv-version": version("pitviper"),
        "pv-max-result-size": str(MAX_RESULTS),
        "pv-max-examples": str(MAX_EXAMPLES),
        "pv-max-request-bytes": str(MAX_REQUEST_BYTES),
    }
    return encode(etree.Element(tag, properties))


def matching(collections: Iterable[Collection], request: Element) -> list[Collection]:
    """Those with a query paradigm that the request asks for. A paradigm with no name matches any."""
    asked = [
        entry.get("query-paradigm-id") or entry.get("type")
        for entry in request.iterfind("query-paradigm-list/query-paradigm")
    ]
    wanted = set(asked or [request.get("query-paradigm-id")])
    return [c for c in collections if not all(wanted) or wanted.intersection(_paradigms(c))]


def collection_list(collections: Iterable[Collection], engine_of: Callable[[str], str]) -> bytes:
    listed = etree.Element("collection-list")
    for collection in collections:
        attributes = {
            "collection-id": collection.name,
            "collection-name": collection.name,
            "cui-number-of-images": str(collection.images),
            "pv-features": ",".join(collection.groups),
        }
        if engine := engine_of(collection.name):
            attributes["pv-engine"] = engine
        _add_paradigms(etree.SubElement(listed, "collection", attributes), _paradigms(collection))
    return encode(listed)


def algorithm_list(collection: Collection | None) -> bytes:
    """Flat, because the Geneva client would list nested algorithms as choices too."""
    listed = etree.Element("algorithm-list")
    if collection is not None:
        for algorithm, name in ALGORITHMS.items():
            paradigms = [p for p in _paradigms(collection) if algorithm != OBJECTS or p == "pv-objects"]
            if not paradigms:
                continue
            element = etree.SubElement(listed, "algorithm", _named(algorithm, name, collection) | _ADVERTISED)
            _add_paradigms(element, paradigms)
            element.append(property_sheet(collection.groups))
        if set(collection.groups) - {"text"}:
            element = etree.SubElement(listed, "algorithm", _named(BROWSE, _BROWSING, collection))
            _add_paradigms(element, _paradigms(collection))
            element.append(browsing_sheet())
    return encode(listed)


def _named(algorithm: str, name: str, collection: Collection) -> dict[str, str]:
    # GIFT's Perl client uses the type as the id.
    ids = {"algorithm-id": algorithm, "algorithm-type": algorithm, "collection-id": collection.name}
    return ids | {"algorithm-name": name}


def _paradigms(collection: Collection) -> list[str]:
    return ["inverted-file", *(f"pv-{group}" for group in ("text", OBJECTS) if group in collection.groups)]


def _add_paradigms(parent: Element, paradigms: Iterable[str]) -> None:
    # kmrml pairs an algorithm with a collection only if an entry is identical on both.
    listed = etree.SubElement(parent, "query-paradigm-list")
    for paradigm in paradigms:
        etree.SubElement(listed, "query-paradigm", type=paradigm)
