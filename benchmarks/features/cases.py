"""Each feature, as a function that prepares one timed call of an interface that offers it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from benchmarks.features.asks import SEARCHES, TOP, Ask, Inventor
from benchmarks.features.interfaces import Call

PAGES = 20


class Case(NamedTuple):
    method: str
    """That which an interface needs for it."""
    prepare: Callable[[Any, Inventor], Call]


def _search(invent: Callable[[Inventor], Ask], interface: Any, new: Inventor) -> Call:
    ask = invent(new)
    cursor = interface.search(ask._replace(top=ask.skipped))() if ask.skipped else ""
    return interface.search(ask._replace(cursor=cursor))


def _pages(interface: Any, new: Inventor) -> Call:
    def turn_pages(ask: Ask) -> None:
        for _ in range(PAGES):
            ask = ask._replace(cursor=interface.search(ask)())

    return partial(turn_pages, Ask(new.images()))


def _upload(interface: Any, new: Inventor) -> Call:
    return interface.upload(f"uploads/{new.chance.getrandbits(64)}.png", new.outsider())


def _search_after_upload(interface: Any, new: Inventor) -> Call:
    _upload(interface, new)()
    return interface.search(Ask(new.images()))


SEARCHING = {label: Case("search", partial(_search, invent)) for label, invent in SEARCHES.items()}
READING = SEARCHING | {
    f"{PAGES} pages in a row": Case("search", _pages),
    "browse, fifth pick": Case("browse", lambda interface, new: interface.browse(new.chance.getrandbits(32))),
    f"{TOP} thumbnails": Case("thumbnails", lambda interface, new: interface.thumbnails(new.images(TOP))),
}
WRITING = {
    "edit, until searched": Case(
        "edit", lambda interface, new: interface.edit(*new.images(), new.words(3, 9999))
    ),
    "upload, until searched": Case("upload", _upload),
    "first search after that": Case("upload", _search_after_upload),
}
