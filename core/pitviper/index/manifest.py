"""A manifest: everything that one generation of a collection consists of.

Manifest N is created once, and only after every file that it names is durable, so a reader sees
all of generation N or none of it. On disk it is JSON: the format version, a checksum, and the body.
"""

import json
from collections.abc import Collection
from functools import cached_property
from typing import Any
from urllib.parse import unquote_to_bytes

import xxhash
from pydantic import BaseModel, Field
from pydantic_core import to_json

from pitviper.errors import Expired, StoreError, UnknownCollection
from pitviper.features.groups import unpinned
from pitviper.features.kinds import Kind
from pitviper.index import GRACE_SECONDS
from pitviper.index.store import REMOVED, Store, StoredFile, is_valid_name

FORMAT_VERSION = 1


class Group(BaseModel, frozen=True):
    version: str
    kind: Kind = Field(discriminator="type")
    feature: str = ""
    """The name in `--features` that it comes from."""


class FeatureSet(BaseModel, frozen=True):
    names: tuple[str, ...]
    """As given to `--features`."""
    groups: dict[str, Group]

    def __or__(self, other: FeatureSet) -> FeatureSet:
        for name in self.groups.keys() & other.groups.keys():
            held, offered = self.groups[name], other.groups[name]
            if (held.version, held.kind) != (offered.version, offered.kind):
                raise StoreError(
                    f"the collection holds {name} version {held.version}, not {offered.version}: drop it "
                    f"with `pitviper remove NAME --features {unpinned(held.feature)}`, then index again"
                )
        groups = self.groups | {name: g for name, g in other.groups.items() if name not in self.groups}
        added = {group.feature for group in groups.values()} - set(self.names)
        return FeatureSet(names=(*self.names, *(n for n in other.names if n in added)), groups=groups)

    def without(self, features: Collection[str]) -> FeatureSet:
        return FeatureSet(
            names=tuple(name for name in self.names if name not in features),
            groups={name: group for name, group in self.groups.items() if group.feature not in features},
        )


class Origin(BaseModel, frozen=True):
    """Where a collection's pictures come from, and what `index` was told to keep for it."""

    quoted_folder: str
    """Percent-encoded, because a path need not be UTF-8. Empty for a collection of uploads alone."""
    follows_links: bool = False
    keeps_previews: bool = False
    grace: float = GRACE_SECONDS
    """Here, so that no writer deletes what another was told to keep."""


class Segment(BaseModel, frozen=True):
    rows: int
    live: int
    catalog: StoredFile
    thumbnails: StoredFile
    annotations: StoredFile
    groups: dict[str, StoredFile]
    """While features are being added to a collection, its older segments lack them."""
    deleted: StoredFile | None = None

    @property
    def files(self) -> list[StoredFile]:
        own = self.catalog, self.thumbnails, self.annotations, self.deleted
        return [*filter(None, own), *self.groups.values()]


class Manifest(BaseModel, frozen=True):
    generation: int
    first_generation: int
    """Tells this collection from an earlier one of the same name."""
    swept_generation: int = 0
    """A file that was written before this generation, and is not in it, may be deleted at any time."""
    committed_at: float
    origin: Origin
    feature_set: FeatureSet
    segments: tuple[Segment, ...]
    counts: StoredFile
    documents: dict[str, StoredFile] = {}
    """What the indexer keeps for itself between runs."""

    @property
    def folder(self) -> bytes:
        return unquote_to_bytes(self.origin.quoted_folder)

    @cached_property
    def images(self) -> int:
        """Live images, as are those in `counts`."""
        return sum(segment.live for segment in self.segments)

    @cached_property
    def searchable(self) -> FeatureSet:
        """The features that every image has."""
        groups = self.feature_set.groups.items()
        return self.feature_set.without(
            {group.feature for name, group in groups if any(name not in s.groups for s in self.segments)}
        )

    def changed(self, **fields: Any) -> Manifest:
        # Pydantic's own copy would take the cached properties along.
        return Manifest(**{name: getattr(self, name) for name in Manifest.model_fields} | fields)

    @property
    def files(self) -> list[StoredFile]:
        return [self.counts, *self.documents.values(), *(f for s in self.segments for f in s.files)]


def read_manifest(store: Store, collection: str, generation: int | None = None) -> Manifest:
    """The latest unless a generation is given, which may have Expired. An error names the collections."""
    while True:
        latest = store.latest_generation(collection) if is_valid_name(collection) else 0
        if not latest or store.is_removal(collection, latest):
            known = ", ".join(store.collections()) or "none"
            raise UnknownCollection(f"unknown collection {collection!r}; the store has: {known}")
        number = latest if generation is None else generation
        content = store.read_manifest(collection, number)
        if content not in (b"", REMOVED) or number == store.latest_generation(collection):
            return parse_manifest(content, number, store.locate_manifest(collection, number))
        if generation is not None:
            raise Expired(f"generation {generation} of collection {collection!r} has expired")


def publish_manifest(store: Store, collection: str, manifest: Manifest) -> None:
    """Losing the race for the number raises CommitConflict, and changes nothing visible."""
    body = manifest.model_dump(mode="json")
    document = {"format": FORMAT_VERSION, "checksum": _checksum(body), "manifest": body}
    store.create_manifest(collection, manifest.generation, to_json(document, indent=1))


def parse_manifest(content: bytes, generation: int, path: str) -> Manifest:
    try:
        document = json.loads(content)
        if document["format"] != FORMAT_VERSION:
            raise StoreError(
                f"{path} has format version {document['format']}, and this release reads version "
                f"{FORMAT_VERSION}: upgrade Pitviper"
            )
        if document["checksum"] != _checksum(document["manifest"]):
            raise ValueError("its checksum does not match")
        manifest = Manifest.model_validate(document["manifest"])
        if manifest.generation != generation:
            raise ValueError(f"it holds generation {manifest.generation}")
        return manifest
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{path} is damaged: {str(error).splitlines()[0]}") from error


def _checksum(body: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(body, sort_keys=True).encode())
