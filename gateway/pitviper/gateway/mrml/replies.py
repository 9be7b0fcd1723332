"""The elements of MRML replies, spelled as GNU GIFT's clients expect."""

from collections.abc import Iterable, Sequence
from urllib.parse import quote_from_bytes

from lxml import etree

from pitviper.gateway.definitions import ALGORITHMS
from pitviper.gateway.locations import IMAGES, THUMBNAILS, url_prefix
from pitviper.gateway.mrml.framing import Element
from pitviper.gateway.queries import Result
from pitviper.printable import printable
from pitviper.proto.v1.coordinator_pb2 import Collection


def message(session_id: str | None, replies: Iterable[bytes]) -> bytes:
    root = etree.Element("mrml", {"session-id": session_id} if session_id else {})
    root.text = "\n"
    opening = etree.tostring(root, encoding="utf-8").removesuffix(b"</mrml>")
    return b"".join([b'<?xml version="1.0" encoding="UTF-8"?>\n', opening, *replies, b"</mrml>\n"])


def _encode(element: Element) -> bytes:
    return etree.tostring(element, encoding="utf-8", pretty_print=True)


def error(cause: str) -> bytes:
    # XML cannot carry control characters, which a path in a message may hold.
    return _encode(etree.Element("error", message=printable(cause)))


def acknowledgement(session_id: str, names: dict[str, str]) -> bytes:
    return _encode(etree.Element("acknowledge-session-op", {"session-id": session_id, **names}))


def collection_list(collections: Iterable[Collection]) -> bytes:
    listed = etree.Element("collection-list")
    for collection in collections:
        name, images = collection.name, str(collection.images)
        attributes = {"collection-id": name, "collection-name": name, "cui-number-of-images": images}
        _add_paradigms(etree.SubElement(listed, "collection", attributes))
    return _encode(listed)


def algorithm_list(collection: str) -> bytes:
    listed = etree.Element("algorithm-list")
    for algorithm, name in ALGORITHMS.items():
        # One client uses the type as the id.
        ids = {"algorithm-id": algorithm, "algorithm-type": algorithm, "collection-id": collection}
        _add_paradigms(etree.SubElement(listed, "algorithm", {**ids, "algorithm-name": name}))
    return _encode(listed)


def _add_paradigms(parent: Element) -> None:
    # One client pairs an algorithm with a collection only if these are identical on both.
    etree.SubElement(etree.SubElement(parent, "query-paradigm-list"), "query-paradigm", type="inverted-file")


def query_result(origin: str, collection: str, results: Sequence[Result]) -> bytes:
    # Numbers and percent-encoded URLs hold nothing that XML escapes, and a template is faster
    # than a tree. One client reads by lines, and needs each result on its own.
    images, thumbnails = url_prefix(origin, IMAGES, collection), url_prefix(origin, THUMBNAILS, collection)
    lines = [
        f'<query-result-element calculated-similarity="{score:z.6f}" '
        f'image-location="{images}{(quoted := quote_from_bytes(path))}" '
        f'thumbnail-location="{thumbnails}{quoted}"/>\n'
        for _, path, score, *_ in results
    ]
    listed = f"<query-result-element-list>\n{''.join(lines)}</query-result-element-list>"
    return f"<query-result>{listed}</query-result>\n".encode()
