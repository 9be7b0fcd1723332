"""A manifest: everything that one generation of a collection consists of.

Manifest N is created once, and only after every file that it names is durable, so a reader sees
all of generation N or none of it. On disk it is JSON: the format version, a checksum, and the body.
"""

import json
from typing import Any
from urllib.parse import unquote_to_bytes

import xxhash
from pydantic import BaseModel, Field

from pitviper.errors import NotFound, StoreError
from pitviper.features.kinds import Kind
from pitviper.index.store import Store, StoredFile, is_valid_name

FORMAT_VERSION = 1


class Group(BaseModel, frozen=True):
    version: str
    kind: Kind = Field(discriminator="type")


class FeatureSet(BaseModel, frozen=True):
    """What all segments of a collection have in common."""

    names: tuple[str, ...]
    """As given to `--features`."""
    groups: dict[str, Group]

    def __str__(self) -> str:
        return ", ".join(f"{name} version {group.version}" for name, group in self.groups.items())


class Segment(BaseModel, frozen=True):
    rows: int
    catalog: StoredFile
    thumbnails: StoredFile
    groups: dict[str, StoredFile]
    deleted: StoredFile | None = None


class Manifest(BaseModel, frozen=True):
    generation: int
    quoted_folder: str
    """Percent-encoded, because a path need not be UTF-8."""
    feature_set: FeatureSet
    segments: tuple[Segment, ...]
    images: int
    """Live images, as are those in `counts`."""
    counts: StoredFile

    @property
    def folder(self) -> bytes:
        return unquote_to_bytes(self.quoted_folder)


def read_manifest(store: Store, collection: str) -> Manifest:
    """The latest manifest. Raises NotFound, naming the collections that there are."""
    generation = store.latest_generation(collection) if is_valid_name(collection) else 0
    if not generation:
        known = ", ".join(store.collections()) or "none"
        raise NotFound(f"unknown collection {collection!r}; the store has: {known}")
    path = store.manifest_path(collection, generation)
    try:
        document = json.loads(store.read_manifest(collection, generation))
        if document["format"] != FORMAT_VERSION:
            raise StoreError(
                f"{path} has format version {document['format']}, and this release reads version "
                f"{FORMAT_VERSION}: upgrade Pitviper"
            )
        if document["checksum"] != _checksum(document["manifest"]):
            raise ValueError("its checksum does not match")
        return Manifest.model_validate(document["manifest"])
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{path} is damaged: {str(error).splitlines()[0]}") from error


def publish_manifest(store: Store, collection: str, manifest: Manifest) -> None:
    """Losing the race for the number raises CommitConflict, and changes nothing visible."""
    body = manifest.model_dump(mode="json")
    document = {"format": FORMAT_VERSION, "checksum": _checksum(body), "manifest": body}
    store.create_manifest(collection, manifest.generation, json.dumps(document, indent=1).encode())


def _checksum(body: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(body, sort_keys=True).encode())
