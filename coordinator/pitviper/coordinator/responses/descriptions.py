"""What the catalogs hold of named images."""

from collections import defaultdict

from pitviper.coordinator.collections.generations import Pins
from pitviper.proto.v1 import coordinator_pb2 as wire


def describe_images(request: wire.ImageNames, pins: Pins) -> wire.Descriptions:
    response, by_collection = wire.Descriptions(), defaultdict(list)
    for image in request.images:
        by_collection[image.collection].append((image.path, response.images.add()))
    for collection, asked in by_collection.items():
        snapshot = pins[collection].snapshot
        for (_, described), place in zip(asked, snapshot.locate([path for path, _ in asked]), strict=True):
            if place:
                catalog, upload = snapshot.catalogs[place.segment], snapshot.upload(place)
                described.is_indexed, described.upload = True, upload.name if upload else ""
                described.size = catalog.details(place.row).size
                described.checksum = catalog.content_hash(place.row).hex()
                described.annotations = snapshot.encoded_annotations(place)
    return response
