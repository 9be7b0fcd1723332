"""Bytes in, one message out. MRML has no length prefix: a message ends where its root element does."""

from collections.abc import Callable
from contextlib import suppress

from lxml import etree

from pitviper.errors import InvalidRequest

MAX_OPENING_BYTES = 64 << 10
"""Up to the end of the root's start tag. Only then can a DOCTYPE be checked."""
MAX_DEPTH = 64
MAX_ATTRIBUTES = 500
"""On one element. The time to list them grows with the square of their number."""

# A data: URL is held by the parser, by the tree, as text and decoded.
_MEMORY_PER_BYTE, _MEMORY_PER_MARKUP = 6, 400
_TAIL = 32

Element = etree._Element


class MessageReader:
    def __init__(
        self, noun: str, max_bytes: int, max_markup: int, reserve: Callable[[int], None] = lambda _: None
    ) -> None:
        """`noun` is what errors call the message. Markup is tags and attributes, each of which takes far
        more memory than its bytes on the wire. `reserve` is told of the memory that each chunk will take."""
        self._noun, self._max_bytes, self._max_markup = noun, max_bytes, max_markup
        # `huge_tree` lifts the cap on one attribute, which a photo in a data: URL would pass.
        self._parser = etree.XMLPullParser(
            ("start", "end"), resolve_entities=False, load_dtd=False, no_network=True, huge_tree=True
        )
        self._reserve, self._tail = reserve, b""
        self.size = self._markup = self._depth = 0
        self._root: Element | None = None

    @property
    def session_id(self) -> str | None:
        """Known as soon as the root begins, although the rest may be malformed."""
        return None if self._root is None else self._root.get("session-id")

    @property
    def seems_whole(self) -> bool:
        """An open quote or a loose `&` makes the parser read past the closing tag, and wait for more."""
        return self._tail.rstrip().endswith(b"</mrml>")

    def feed(self, chunk: bytes) -> Element | None:
        """The message, once it is whole. What follows its end is ignored, as clients need."""
        if not self.size:
            chunk = chunk.lstrip()
        self._count(chunk)
        self._tail = (self._tail + chunk[-_TAIL:])[-_TAIL:]
        fault = None
        try:
            self._parser.feed(chunk)
        except etree.XMLSyntaxError as error:
            fault = error.msg
        for event, element in self._parser.read_events():
            if self._root is None:
                self._root = _checked_root(element)
            self._depth += 1 if event == "start" else -1
            if self._depth > MAX_DEPTH:
                raise InvalidRequest(f"{self._noun} is past the limit of {MAX_DEPTH} levels of elements")
            if len(element.attrib) > MAX_ATTRIBUTES:
                raise InvalidRequest(f"an element is past the limit of {MAX_ATTRIBUTES} attributes")
            if not self._depth:
                self._raise_logged(whole=True)
                return self._root
        self._raise_logged()
        if fault:
            raise InvalidRequest(f"{self._noun} is not well-formed XML: {fault[:500]}")
        if self._root is None and self.size > MAX_OPENING_BYTES:
            raise InvalidRequest(f"no <mrml> came within the limit of {MAX_OPENING_BYTES >> 10} KiB")
        return None

    def give_up(self) -> None:
        """No more will come. Raises what was wrong with a message that only seemed to be whole."""
        if self.seems_whole:
            with suppress(etree.XMLSyntaxError):
                self._parser.close()
            self._raise_logged()

    def close(self) -> None:
        """The parser and its tree refer to each other, and would otherwise wait for the garbage collector."""
        with suppress(etree.XMLSyntaxError):
            self._parser.close()
        for _ in self._parser.read_events():
            pass
        if self._root is not None:
            self._root.clear()

    def _raise_logged(self, *, whole: bool = False) -> None:
        for logged in self._parser.feed_error_log:
            # After a DOCTYPE, the parser drops an undeclared entity from its text, and only warns.
            is_fatal = logged.level == etree.ErrorLevels.FATAL and not whole
            if is_fatal or logged.type == etree.ErrorTypes.WAR_UNDECLARED_ENTITY:
                cause = f"{logged.message.strip()[:500]}, line {logged.line}, column {logged.column}"
                is_ampersand = "EntityRef" in cause or "not defined" in cause
                hint = ": write each & as &amp;, in URLs too" if is_ampersand else ""
                raise InvalidRequest(f"{self._noun} is not well-formed XML: {cause}{hint}")

    def _count(self, chunk: bytes) -> None:
        markup = chunk.count(b"<") + chunk.count(b"=") + chunk.count(b"&")
        self.size += len(chunk)
        self._markup += markup
        if self.size > self._max_bytes:
            raise InvalidRequest(f"{self._noun} is past the limit of {self._max_bytes >> 20} MiB")
        if self._markup > self._max_markup:
            raise InvalidRequest(
                f"{self._noun} is past the limit of {self._max_markup:,} tags and attributes"
            )
        self._reserve(len(chunk) * _MEMORY_PER_BYTE + markup * _MEMORY_PER_MARKUP)


def _checked_root(root: Element) -> Element:
    if root.tag != "mrml":
        raise InvalidRequest(f"the root element must be mrml, not {str(root.tag)[:100]!r}")
    tree = root.getroottree()
    subset = tree.docinfo.internalDTD
    # lxml does not list the declarations of attributes, and would apply their defaults.
    if subset is not None and (
        subset.entities() or subset.elements() or b"<!ATTLIST" in etree.tostring(tree)
    ):
        raise InvalidRequest("a DOCTYPE may not have an internal subset")
    return root
