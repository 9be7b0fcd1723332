"""The log as one MRML document, with an element for each entry."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from urllib.parse import quote_from_bytes

from lxml import etree

from pitviper.features.cropping import WHOLE, written_region
from pitviper.gateway.log.entries import Entry, Mark
from pitviper.gateway.mrml.replies import DECLARATION, encode
from pitviper.gateway.pictures.locations import IMAGES, url_prefix
from pitviper.mrml.reader import Element


def exported(entries: Iterable[Entry], origin: str) -> Iterator[bytes]:
    yield DECLARATION + b"<mrml>\n"
    for entry in entries:
        yield encode(_element(entry, origin))
    yield b"</mrml>\n"


def _element(entry: Entry, origin: str) -> Element:
    attributes = {
        "pv-time": datetime.fromtimestamp(entry.time, UTC).isoformat(timespec="milliseconds"),
        "pv-user": entry.user_name,
        "pv-session": entry.session,
        "transaction-id": entry.transaction,
        **entry.details,
    }
    element = etree.Element(entry.kind, {name: text for name, text in attributes.items() if text})
    if "/" in element.get("collection-id", ""):
        for collection in element.attrib.pop("collection-id").split("/"):
            etree.SubElement(element, "pv-collection", {"collection-id": collection})
    if entry.marks:
        listed = etree.SubElement(element, "user-relevance-element-list")
        for mark in entry.marks:
            graded = {"image-location": _location(mark, origin), "user-relevance": f"{mark.relevance:g}"}
            if mark.region != WHOLE:
                graded["pv-region"] = written_region(mark.region)
            etree.SubElement(listed, "user-relevance-element", graded)
    return element


def _location(mark: Mark, origin: str) -> str:
    if mark.collection is None:
        return mark.path.decode()
    return url_prefix(origin, IMAGES, mark.collection) + quote_from_bytes(mark.path)
