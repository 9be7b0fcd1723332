"""The descriptive text of an XMP packet or sidecar. No entity is expanded, and nothing is fetched."""

from collections.abc import Iterator

from lxml import etree

from pitviper.annotations.boilerplate import is_boilerplate
from pitviper.annotations.fields import Fields
from pitviper.annotations.text import gather, one_line
from pitviper.errors import InvalidRequest

MAX_XMP_BYTES = 16 * 2**20

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
# For each namespace, the properties that give each field.
_SCHEMAS = {
    "http://purl.org/dc/elements/1.1/": {
        "title": "title",
        "caption": "description",
        "keywords": "subject",
        "creator": "creator",
    },
    "http://ns.adobe.com/photoshop/1.0/": {"headline": "Headline", "place": "City State Country"},
    "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/": {
        "caption": "AltTextAccessibility ExtDescrAccessibility",
        "place": "Location",
    },
    "http://iptc.org/std/Iptc4xmpExt/2008-02-29/": {
        "title": "AOTitle",
        "creator": "AOCreator",
        "keywords": "Event",
        "people": "PersonInImage PersonName",
        "place": "LocationName Sublocation City ProvinceState CountryName WorldRegion",
    },
    "http://ns.adobe.com/xap/1.0/": {"title": "Title", "caption": "Description", "keywords": "Keywords"},
    "http://ns.adobe.com/tiff/1.0/": {"caption": "ImageDescription", "creator": "Artist"},
    "http://ns.adobe.com/exif/1.0/": {"caption": "UserComment"},
    "http://ns.adobe.com/pdf/1.3/": {"keywords": "Keywords"},
    "http://ns.adobe.com/lightroom/1.0/": {"keywords": "hierarchicalSubject"},
    "http://www.digikam.org/ns/1.0/": {"keywords": "TagsList"},
    "http://ns.microsoft.com/photo/1.0/": {"keywords": "LastKeywordXMP"},
    "http://ns.microsoft.com/photo/1.2/t/Region#": {"people": "PersonDisplayName"},
    "http://www.metadataworkinggroup.com/schemas/regions/": {"people": "Name"},
    "http://www.metadataworkinggroup.com/schemas/keywords/": {"keywords": "Keyword"},
}
# Programs differ on a namespace's last slash.
_FIELDS = {
    f"{{{spelling}}}{name}": field
    for namespace, fields in _SCHEMAS.items()
    for spelling in (namespace, namespace.rstrip("/"))
    for field, names in fields.items()
    for name in names.split()
}
_LEVELS = {"hierarchicalSubject": "|", "TagsList": "/", "LastKeywordXMP": "/"}
# These describe other documents: those placed in this one, and editing presets.
_ABOUT_OTHERS = ("{http://ns.adobe.com/xap/1.0/mm/}", "{http://ns.adobe.com/camera-raw-settings/1.0/}")


def read_xmp(content: bytes) -> Fields:
    """Raises InvalidRequest."""
    return gather(pair for pair in xmp_values(content) if not is_boilerplate(pair[1]))


def xmp_values(content: bytes) -> Iterator[tuple[str, str]]:
    if len(content) > MAX_XMP_BYTES:
        raise InvalidRequest(f"the XMP is past the limit of {MAX_XMP_BYTES >> 20} MiB")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise InvalidRequest(f"the XMP is not well-formed XML: {one_line(error.msg)}") from None
    if root.getroottree().docinfo.internalDTD is not None:
        raise InvalidRequest("the XMP has a DOCTYPE, which XMP does not allow")
    for name, text in _properties(root):
        separator = _LEVELS.get(name.partition("}")[2])
        for value in text.split(separator) if separator else [text]:
            yield _FIELDS[name], value


def _properties(element: etree._Element) -> Iterator[tuple[str, str]]:
    """libxml2 limits the depth, and so this recursion."""
    tag = str(element.tag)
    if tag.startswith(_ABOUT_OTHERS):
        return
    yield from ((name, value) for name, value in element.items() if name in _FIELDS)
    if tag in _FIELDS:
        yield tag, element.get(f"{_RDF}value", "")
        yield from ((tag, text) for text in element.itertext())
    else:
        for child in element:
            yield from _properties(child)
