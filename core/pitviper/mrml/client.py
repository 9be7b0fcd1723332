"""A client of any MRML server. It sends only standard MRML, unless the caller adds attributes.

Each call is one exchange with a deadline of its own, and any thread may make it. Requests go one to a
message, because GIFT runs a step under the old session if its message opens a new one.

    client = MrmlClient(ServerAddress.parse("gift.example.org:12789"))
    session = client.open_session()
    session.configure("photos", "adefault")
    hits = session.query([Mark("http://gift.example.org/photos/1.jpg", 1)], size=20).hits
"""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from lxml import etree

from pitviper.errors import InvalidRequest, PitviperError
from pitviper.mrml.address import ServerAddress
from pitviper.mrml.exchange import BadReply, exchange
from pitviper.mrml.reader import Element
from pitviper.printable import printable

DEFAULT_ALGORITHM = "adefault"
MAX_REPLY_BYTES = 32 << 20
_MAX_QUOTED = 300
_MAX_COUNT_DIGITS = 15


class Refused(PitviperError):
    """The server answered a request with an `error`."""


class Collection(NamedTuple):
    id: str
    name: str
    images: int | None
    """None if the server does not say."""
    attributes: Mapping[str, str]


class Algorithm(NamedTuple):
    id: str
    type: str
    name: str
    collection: str


class Mark(NamedTuple):
    image: str
    relevance: float
    attributes: Mapping[str, str] = {}


class Hit(NamedTuple):
    """As the server wrote it: its URLs may be any text."""

    image: str
    thumbnail: str
    score: float | None
    """None if it is not a finite number."""


class Ranking(NamedTuple):
    hits: list[Hit]
    """In the server's order, each image once, and no more than were asked for."""
    notices: list[str]


class MrmlClient:
    def __init__(
        self, address: ServerAddress, seconds: float = 60, max_reply_bytes: int = MAX_REPLY_BYTES
    ) -> None:
        self.address, self._seconds, self._max_reply_bytes = address, seconds, max_reply_bytes

    def open_session(self, name: str = "pitviper") -> Session:
        signed_in = {"password": self.address.password} if self.address.password else {}
        stated = {"user-name": self.address.user or "anonymous", "session-name": name, **signed_in}
        reply = self.ask(_element("open-session", stated), "acknowledge-session-op")
        if not (session_id := reply.get("session-id")):
            raise BadReply(f"{self.address} opened a session without an id")
        return Session(self, session_id)

    def ask(self, request: Element, expected: str, session_id: str = "") -> Element:
        """The reply's element named `expected`. Raises `Refused`, `BadReply`, `Unreachable` or `Late`."""
        root = _element("mrml", {"session-id": session_id} if session_id else {})
        root.append(request)
        # Not indented: to GIFT, a step that holds only white space is not a request for a random sample.
        message = etree.tostring(root, encoding="UTF-8", xml_declaration=True)
        reply = exchange(self.address, message, self._seconds, self._max_reply_bytes)
        if (error := reply.find("error")) is not None:
            raise Refused(f"{self.address} refused {request.tag!s}: {_quoted(error)}")
        if (found := reply.find(expected)) is None:
            raise BadReply(f"{self.address} did not answer {request.tag!s}")
        return found


class Session:
    """GIFT takes a step's collection only from its session, so a session searches what it configured last."""

    def __init__(self, client: MrmlClient, session_id: str) -> None:
        self._client, self.id = client, session_id
        self._step = {"algorithm-id": DEFAULT_ALGORITHM}

    def collections(self) -> list[Collection]:
        listed = self._client.ask(_element("get-collections", {}), "collection-list", self.id)
        return [
            Collection(name, e.get("collection-name") or name, _count(e), dict(e.items()))
            for e in listed.iterchildren("collection")
            if (name := e.get("collection-id"))
        ]

    def algorithms(self, collection: str = "") -> list[Algorithm]:
        """The outermost ones. GIFT lists those of every collection, whichever is asked for."""
        request = _element("get-algorithms", {"collection-id": collection})
        return [
            Algorithm(
                name,
                e.get("algorithm-type") or name,
                e.get("algorithm-name") or name,
                e.get("collection-id", ""),
            )
            for e in self._client.ask(request, "algorithm-list", self.id).iterchildren("algorithm")
            if (name := e.get("algorithm-id"))
        ]

    def configure(
        self,
        collection: str,
        algorithm: Algorithm | str = DEFAULT_ALGORITHM,
        attributes: Mapping[str, str] = {},
    ) -> None:
        """Text is both an algorithm's id and its type. A failure wrecks GIFT's session, so open another."""
        name, kind = (algorithm, algorithm) if isinstance(algorithm, str) else (algorithm.id, algorithm.type)
        step = {"algorithm-id": name, "collection-id": collection}
        # GIFT ignores the request unless it names the session itself.
        request = _element("configure-session", {"session-id": self.id})
        request.append(_element("algorithm", {"algorithm-type": kind, **attributes, **step}))
        self._client.ask(request, "acknowledge-session-op", self.id)
        self._step = step

    def query(self, marks: Iterable[Mark], size: int, attributes: Mapping[str, str] = {}) -> Ranking:
        """With no marks, a random sample."""
        step = _element("query-step", {**attributes, **self._step, "result-size": str(size)})
        graded = [
            _element(
                "user-relevance-element",
                {**more, "image-location": image, "user-relevance": f"{relevance:g}"},
            )
            for image, relevance, more in marks
            if relevance
        ]
        if graded:
            etree.SubElement(step, "user-relevance-element-list").extend(graded)
        return _ranking(self._client.ask(step, "query-result", self.id), size)

    def delete(self) -> None:
        """GIFT's sessions never expire, and it ignores close-session."""
        self._client.ask(
            _element("delete-session", {"session-id": self.id}), "acknowledge-session-op", self.id
        )


def _element(tag: str, attributes: Mapping[str, str]) -> Element:
    element = etree.Element(tag)
    for name, value in attributes.items():
        try:
            element.set(name, value)
        except ValueError:
            raise InvalidRequest(f"XML cannot carry the name or the value of {name!r} on {tag}") from None
    return element


def _ranking(result: Element, size: int) -> Ranking:
    hits: dict[str, Hit] = {}
    # A query-result may nest inside another.
    for element in result.iter("query-result-element"):
        if len(hits) >= size:
            break
        if image := element.get("image-location"):
            hits.setdefault(image, Hit(image, element.get("thumbnail-location", ""), _score(element)))
    return Ranking(list(hits.values()), [_quoted(notice) for notice in result.iter("pv-notice", "error")])


def _score(element: Element) -> float | None:
    try:
        score = float(element.get("calculated-similarity", ""))
    except ValueError:
        return None
    return score if math.isfinite(score) else None


def _count(collection: Element) -> int | None:
    stated = collection.get("cui-number-of-images", "").strip()
    return int(stated) if stated.isdecimal() and len(stated) <= _MAX_COUNT_DIGITS else None


def _quoted(element: Element) -> str:
    return printable(element.get("message", "")[:_MAX_QUOTED])
