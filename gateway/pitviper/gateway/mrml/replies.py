"""The elements of MRML replies, spelled as GNU GIFT's clients expect."""

from collections.abc import Iterable, Sequence
from urllib.parse import quote_from_bytes

from lxml import etree

from pitviper.gateway.locations import IMAGES, THUMBNAILS, url_prefix
from pitviper.gateway.mrml.framing import Element
from pitviper.gateway.options import ALGORITHMS
from pitviper.gateway.service import Result
from pitviper.proto.v1.coordinator_pb2 import Collection


def message(session_id: str | None, replies: Iterable[Element]) -> bytes:
    root = etree.Element("mrml", {"session-id": session_id} if session_id else {})
    root.extend(replies)
    # One client reads by lines, and needs each result on its own.
    body = etree.tostring(root, encoding="utf-8", pretty_print=True)
    return b'<?xml version="1.0" encoding="UTF-8"?>\n' + body


def error(cause: str) -> Element:
    # XML cannot carry control characters, which a path in a message may hold.
    return etree.Element("error", message="".join(c if c.isprintable() else ascii(c)[1:-1] for c in cause))


def acknowledgement(session_id: str, names: dict[str, str]) -> Element:
    return etree.Element("acknowledge-session-op", {"session-id": session_id, **names})


def collection_list(collections: Iterable[Collection]) -> Element:
    listed = etree.Element("collection-list")
    for collection in collections:
        name, images = collection.name, str(collection.images)
        attributes = {"collection-id": name, "collection-name": name, "cui-number-of-images": images}
        _add_paradigms(etree.SubElement(listed, "collection", attributes))
    return listed


def algorithm_list(collection: str) -> Element:
    listed = etree.Element("algorithm-list")
    for algorithm, name in ALGORITHMS.items():
        # One client uses the type as the id.
        ids = {"algorithm-id": algorithm, "algorithm-type": algorithm, "collection-id": collection}
        _add_paradigms(etree.SubElement(listed, "algorithm", {**ids, "algorithm-name": name}))
    return listed


def _add_paradigms(parent: Element) -> None:
    # One client pairs an algorithm with a collection only if these are identical on both.
    etree.SubElement(etree.SubElement(parent, "query-paradigm-list"), "query-paradigm", type="inverted-file")


def query_result(origin: str, collection: str, results: Sequence[Result]) -> Element:
    images, thumbnails = url_prefix(origin, IMAGES, collection), url_prefix(origin, THUMBNAILS, collection)
    reply = etree.Element("query-result")
    listed = etree.SubElement(reply, "query-result-element-list")
    for path, score in results:
        quoted = quote_from_bytes(path)
        attributes = {
            "calculated-similarity": f"{score:z.6f}",
            "image-location": images + quoted,
            "thumbnail-location": thumbnails + quoted,
        }
        etree.SubElement(listed, "query-result-element", attributes)
    return reply
