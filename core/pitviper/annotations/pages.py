"""What a saved web page says about the local pictures that it shows, in one pass over the page.

The largest element that holds a picture and no other is its box, such as a gallery's cell.
The words in a box describe no other picture. Those between two boxes describe both.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from lxml import etree

from pitviper.annotations.addresses import local_paths, picture_addresses
from pitviper.annotations.fields import Fields
from pitviper.annotations.text import PICTURE_NAME, decode_text, gather
from pitviper.errors import InvalidRequest

MAX_PAGE_BYTES = 32 * 2**20
CONTEXT_WORDS = 25

# Some scripts put no spaces between words.
_CONTEXT_CHARACTERS = 16 * CONTEXT_WORDS
# A title or a caption is copied to each of its pictures.
_SHARED_CHARACTERS = 2000
_ICON_SIDE = re.compile(r"([12]?\d|3[0-2])(px)?")
_UNSEEN = {"script", "style", "nav", "noscript", "template", "svg", "select", "textarea", "button", "iframe"}
_UNSEEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_WITHIN_WORDS = {"a", "b", "i", "u", "em", "strong", "span", "font", "small", "big", "mark", "sub", "wbr"}


class _Text:
    def __init__(self) -> None:
        self._parts = [" "]
        self.length = 1

    def add(self, text: str) -> None:
        text = re.sub(r"\s+", " ", text)
        if text := text.lstrip() if self._parts[-1].endswith(" ") else text:
            self._parts.append(text)
            self.length += len(text)

    def __str__(self) -> str:
        return "".join(self._parts)

    @cached_property
    def opening(self) -> str:
        return str(self)[:_SHARED_CHARACTERS]


@dataclass(slots=True)
class _Shown:
    addresses: list[str]
    labels: list[str]
    caption: _Text | None
    at: int
    box: tuple[int, int]
    context: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _Element:
    """What an open element passes on to those inside it, and where it began."""

    text: _Text | None
    caption: _Text | None = None
    link: Mapping[str, str] = field(default_factory=dict)
    sources: list[str] | None = None
    start: int = 0
    pictures_before: int = 0


def read_page(content: bytes, page_path: bytes) -> dict[bytes, Fields]:
    """By path relative to the folder, as `page_path` is. Some may not exist. Raises InvalidRequest."""
    if len(content) > MAX_PAGE_BYTES:
        raise InvalidRequest(f"the page is past the limit of {MAX_PAGE_BYTES >> 20} MiB")
    page = _Page()
    parser = etree.HTMLParser(target=page, no_network=True, huge_tree=True)  # type: ignore[call-overload]
    parser.feed(decode_text(content, is_html=True).replace("\0", "") or " ")
    parser.close()
    _add_context(page.pictures, str(page.body))
    values: dict[bytes, list[tuple[str, str]]] = defaultdict(list)
    for shown in page.pictures + page.asides:
        described = list(_described(shown, page.title))
        for address in dict.fromkeys(shown.addresses):
            for path in local_paths(address, page_path, page.base or ""):
                values[path] += described
    return {path: fields for path, pairs in values.items() if (fields := gather(dict.fromkeys(pairs)))}


def _described(shown: _Shown, title: _Text) -> Iterator[tuple[str, str]]:
    yield "page", title.opening
    yield from (("alt", label[:_SHARED_CHARACTERS]) for label in shown.labels)
    yield "context", shown.caption.opening if shown.caption else ""
    yield from (("context", words) for words in shown.context)


def _add_context(pictures: list[_Shown], text: str) -> None:
    def is_bare(start: int, end: int) -> bool:
        return end - start < 4 and not text[start:end].strip()

    # Pictures side by side, with no words of their own, share the words around the whole row.
    starts, ends = [0], [len(text)]
    for before, shown in pairwise(pictures):
        starts.append(starts[-1] if is_bare(before.box[0], shown.box[0]) else before.box[1])
    for after, shown in pairwise(reversed(pictures)):
        ends.append(ends[-1] if is_bare(shown.box[1], after.box[1]) else after.box[0])
    for shown, start, end in zip(pictures, starts, reversed(ends), strict=False):
        above = text[max(start, shown.at - _CONTEXT_CHARACTERS) : shown.at].split()[-CONTEXT_WORDS:]
        below = text[shown.at : min(end, shown.at + _CONTEXT_CHARACTERS)].split()[:CONTEXT_WORDS]
        shown.context = [" ".join(above), " ".join(below)]


class _Page:
    """A target for lxml's parser, which closes every element that it opens."""

    def __init__(self) -> None:
        self.title, self.body = _Text(), _Text()
        self.base: str | None = None
        self.pictures: list[_Shown] = []
        self.asides: list[_Shown] = []
        self._open = [_Element(self.body)]

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._separate(tag)
        outer = self._open[-1]
        element = _Element(
            outer.text, outer.caption, outer.link, outer.sources, self.body.length, len(self.pictures)
        )
        self._open.append(element)
        if tag in _UNSEEN or _is_unseen(attributes):
            element.text = None
        if tag == "title" and element.text:
            element.text = self.title
        elif tag == "figure":
            element.caption = _Text()
        elif tag == "figcaption" and element.text and element.caption:
            element.text = element.caption
        elif tag == "a":
            element.link = attributes
        elif tag == "base" and self.base is None:
            self.base = attributes.get("href")
        elif tag == "picture":
            element.sources = []
        elif tag == "source" and element.sources is not None:
            element.sources.extend(picture_addresses(attributes))
        elif tag == "img":
            self._show(element, attributes)

    def end(self, tag: str) -> None:
        self._separate(tag)
        element = self._open.pop()
        if len(self.pictures) == element.pictures_before + 1:
            self.pictures[-1].box = element.start, self.body.length

    def data(self, text: str) -> None:
        if target := self._open[-1].text:
            target.add(text)

    def close(self) -> None:
        pass

    def _separate(self, tag: str) -> None:
        if tag not in _WITHIN_WORDS:
            self.data(" ")

    def _show(self, element: _Element, attributes: Mapping[str, str]) -> None:
        addresses = [*picture_addresses(attributes), *(element.sources or ())]
        if element.sources:
            element.sources.clear()
        if PICTURE_NAME.search(re.split("[?#]", link := element.link.get("href", "").strip())[0]):
            addresses.append(link)
        labels = [attributes.get("alt", ""), attributes.get("title", ""), element.link.get("title", "")]
        at = self.body.length
        # Bullets, spacers and a lazy picture's `noscript` twin must not part a picture from its words.
        is_icon = any(_ICON_SIDE.fullmatch(attributes.get(side, "")) for side in ("width", "height"))
        shown = _Shown(addresses, labels, None if is_icon else element.caption, at, (at, at))
        (self.asides if is_icon or not element.text else self.pictures).append(shown)


def _is_unseen(attributes: Mapping[str, str]) -> bool:
    is_navigation = attributes.get("role") == "navigation"
    return is_navigation or "hidden" in attributes or bool(_UNSEEN_STYLE.search(attributes.get("style", "")))
