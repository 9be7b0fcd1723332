"""The images of a server's collection, by names that do not depend on where the server keeps them.

MRML cannot list a collection, so its images are gathered from random samples. An image's name is its
decoded URL without the start that all of them share. It goes back to the server as the server spelled it.
"""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from urllib.parse import unquote

from pitviper.annotations.matching import match_rows
from pitviper.annotations.table import Table, TableRow
from pitviper.errors import InvalidRequest
from pitviper.gateway.accounts.signatures import TICKET
from pitviper.gateway.definitions import MAX_RESULTS
from pitviper.gateway.pictures.locations import SIGNED
from pitviper.mrml.client import Session

MAX_IMAGES = 1_000_000

# After so many draws for each image bring nothing new, the chance that one was missed is e^-10.
_PATIENCE = 10
# A protected picture's URL changes with time.
_TICKET = re.compile(rf"/{SIGNED}/{TICKET}(?=/)")
_ROOT = re.compile(r".*[/=]|", re.DOTALL)
_ORIGIN = re.compile(r"^\w+:(//[^/]*)?")


class Listing:
    def __init__(self, urls: Mapping[str, str]) -> None:
        """Each URL is under its `_decoded` form."""
        # By characters, since a name may also follow the = of a query string.
        self._root = _ROOT.findall(os.path.commonprefix(list(urls)))[0]  # noqa: RUF071
        self.urls = {decoded.removeprefix(self._root): url for decoded, url in urls.items()}
        self._names = {url: name for name, url in self.urls.items()}
        self._aliases: dict[str, str] = {}

    @property
    def folder(self) -> str:
        return _ORIGIN.sub("", self._root, count=1).replace("=", "/") or "/"

    def name_of(self, url: str) -> str:
        if (name := self._names.get(url)) is not None:
            return name
        name = _decoded(url).removeprefix(self._root)
        return self._aliases.get(name, name)

    def adopt_names(self, other: Listing) -> None:
        """Of the images that both have, though one has them in a sub-folder or in another letter case."""
        unknown, unused = self.urls.keys() - other.urls.keys(), other.urls.keys() - self.urls.keys()
        from_root = {os.path.join(self.folder, name): name for name in unknown}
        found, _ = find_images(from_root, unused, other.folder, Path())
        self._aliases = {from_root[path]: name for path, name in found.items()}
        self.urls = {self._aliases.get(name, name): url for name, url in self.urls.items()}
        self._names = {url: name for name, url in self.urls.items()}


def list_images(session: Session, stated: int | None) -> Listing:
    """`stated` is how many the server says that it has, which in GIFT is only a note in its settings."""
    urls: dict[str, str] = {}
    in_vain = 0
    while len(urls) != stated and in_vain <= _PATIENCE * len(urls):
        if max(len(urls), stated or 0) > MAX_IMAGES:
            raise InvalidRequest(f"the collection is past the limit of {MAX_IMAGES:,} images")
        before, hits = len(urls), session.query([], MAX_RESULTS).hits
        if not hits:
            raise InvalidRequest("the collection is empty, or the server gives no random sample of it")
        urls.update((_decoded(hit.image), hit.image) for hit in hits)
        in_vain = 0 if len(urls) > before else in_vain + len(hits)
    return Listing(urls)


def find_images(
    written: Iterable[str], names: Collection[str], folder: str, source: Path
) -> tuple[dict[str, str], dict[str, str]]:
    """The name of each image that is found, and for each of the others why not."""
    # The matcher spells names as this machine's files are spelled, whose encoding need not be UTF-8.
    texts = {os.fsdecode(name_bytes(text)): text for text in written}
    table = Table(source, [TableRow(0, path, {"written": [text]}) for path, text in texts.items()])
    matches = match_rows(table, name_bytes(folder), map(name_bytes, names))
    found = {
        text: name.decode(errors="surrogateescape")
        for name, fields in matches.fields.items()
        for text in fields["written"]
    }
    return found, {texts[path]: reason for _, path, reason in matches.unmatched}


def name_bytes(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def _decoded(url: str) -> str:
    # Not parsed, because GIFT's file: URLs may hold a raw ? or #.
    return unquote(_TICKET.sub("", url, count=1), errors="surrogateescape")
