"""Bytes in, one request out. MRML has no length prefix: a request ends where its root element does."""

from lxml import etree

from pitviper.errors import InvalidRequest

MAX_REQUEST_BYTES = 64 << 20
MAX_MARKUP = 200_000
"""Tags and attributes. Each takes far more memory than its bytes on the wire."""

Element = etree._Element


class RequestReader:
    def __init__(self) -> None:
        # `huge_tree` lifts the cap on one attribute, which a photo in a data: URL would pass.
        self._parser = etree.XMLPullParser(
            ("start", "end"), resolve_entities=False, load_dtd=False, no_network=True, huge_tree=True
        )
        self._root: Element | None = None
        self._bytes = self._markup = 0

    def feed(self, chunk: bytes) -> Element | None:
        """The request, once it is whole. What follows its end is ignored, as clients need."""
        if not self._bytes:
            chunk = chunk.lstrip()
        self._bytes += len(chunk)
        self._markup += chunk.count(b"<") + chunk.count(b"=")
        if self._bytes > MAX_REQUEST_BYTES:
            raise InvalidRequest(f"the request is past the limit of {MAX_REQUEST_BYTES >> 20} MiB")
        if self._markup > MAX_MARKUP:
            raise InvalidRequest(f"the request is past the limit of {MAX_MARKUP:,} tags and attributes")
        fault = None
        try:
            self._parser.feed(chunk)
        except etree.XMLSyntaxError as error:
            fault = error.msg
        for _, element in self._parser.read_events():
            if self._root is None:
                self._root = _checked_root(element)
            elif element is self._root:
                return self._root
        # An undeclared entity stops the parser, and lxml only logs that.
        for logged in self._parser.feed_error_log.filter_from_fatals():
            fault = fault or logged.message
        if fault:
            raise InvalidRequest(f"the request is not well-formed XML: {fault}")
        return None


def _checked_root(root: Element) -> Element:
    if root.tag != "mrml":
        raise InvalidRequest(f"the root element must be mrml, not {str(root.tag)[:100]!r}")
    subset = root.getroottree().docinfo.internalDTD
    if subset is not None and (subset.entities() or subset.elements()):
        raise InvalidRequest("a DOCTYPE may not have an internal subset")
    return root
