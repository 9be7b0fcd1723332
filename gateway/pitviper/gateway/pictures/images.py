"""Indexed images and their files, this server's and other engines' alike, as one viewer may see them.

Only what is in a catalog has an original, so no path from a request is ever opened.
"""

import io
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pitviper.errors import NotFound, PitviperError
from pitviper.gateway.accounts.viewer import Viewer
from pitviper.gateway.calls import CoordinatorCalls
from pitviper.gateway.pictures.decoders import Source
from pitviper.gateway.queries import Encoded, Indexed
from pitviper.gateway.requests import Describe
from pitviper.index.store import Store, StoredFile
from pitviper.printable import printable
from pitviper.proto.v1 import coordinator_pb2 as wire

if TYPE_CHECKING:
    from pitviper.gateway.meta.engines import Engines

_log = logging.getLogger(__name__)


@dataclass
class Images:
    viewer: Viewer
    coordinator: CoordinatorCalls
    """Behind the viewer's guard."""
    describe: Describe
    store: Callable[[], Store] | None
    engines: Engines | None

    def description(self, image: Indexed) -> wire.Description:
        (described,) = self.descriptions([image])
        if not described.is_indexed:
            raise NotFound(f"{os.fsdecode(image.path[:500])!r} is not in collection {image.collection!r}")
        return described

    def descriptions(self, images: Iterable[Indexed]) -> Sequence[wire.Description]:
        asked = list(images)
        remote = self.engines.descriptions(self.viewer, asked) if self.engines else {}
        names = [
            wire.ImageName(collection=printable(i.collection), path=i.path) for i in asked if i not in remote
        ]
        local = iter(self.coordinator.describe_images(wire.ImageNames(images=names)).images)
        return [remote[image] if image in remote else next(local) for image in asked]

    def thumbnail(self, image: Indexed) -> bytes:
        if self.engines and self.engines.owner_of(image.collection):
            return self.engines.thumbnail(self.viewer, image)
        name = wire.ImageName(collection=image.collection, path=image.path)
        return self.coordinator.get_thumbnail(name).jpeg

    def relayed(self, image: Indexed) -> Encoded | None:
        """The picture itself, if it is another engine's."""
        if self.engines and self.engines.owner_of(image.collection):
            return self.engines.original(self.viewer, image)
        return None

    def original(self, image: Indexed, described: wire.Description) -> bytes | None:
        """The path of its file, if this process may read that."""
        if described.upload:
            file = StoredFile(described.upload, described.size, described.checksum)
            try:
                return os.fsencode(self.store().local_path(image.collection, file)) if self.store else None
            except PitviperError as error:
                _log.warning("the original of an upload cannot be read: %s", error)
                return None
        collection = self.describe(image.collection)
        if not collection.folder:
            return None
        path = os.path.join(collection.folder, image.path)
        # A link put in the file's place since it was indexed could lead anywhere.
        is_in_place = collection.follows_links or os.path.realpath(path) == path
        return path if is_in_place and os.path.isfile(path) and os.access(path, os.R_OK) else None

    def preview(self, image: Indexed, described: wire.Description) -> bytes:
        """The one that `index --previews` has stored, or nothing."""
        try:
            return self.store().read_preview(image.collection, described.checksum) if self.store else b""
        except PitviperError:
            return b""

    def smaller_copy(self, image: Indexed, described: wire.Description) -> bytes:
        """A JPEG, for when the original cannot be read."""
        return self.preview(image, described) or self.thumbnail(image)

    def best_copy(self, image: Indexed) -> Source:
        described = self.description(image)
        return self.original(image, described) or io.BytesIO(self.smaller_copy(image, described))
