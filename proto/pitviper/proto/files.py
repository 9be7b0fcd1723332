"""A store's files, to and from the wire."""

from pitviper.index.mapping import StoredFile
from pitviper.proto.v1.worker_pb2 import File


def wire_file(file: StoredFile) -> File:
    return File(name=file.name, size=file.size, checksum=file.checksum)


def stored(file: File) -> StoredFile:
    return StoredFile(file.name, file.size, file.checksum)
