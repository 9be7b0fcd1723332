"""Cursors, sealed with a digest of themselves and their query: no other query can continue from one."""

import xxhash
from google.protobuf.message import DecodeError

from pitviper.errors import InvalidRequest
from pitviper.proto.v1 import coordinator_pb2 as wire


def seal(cursor: wire.Cursor, request: wire.SearchRequest) -> bytes:
    cursor.lessons[:] = request.lessons
    cursor.digest = _digest(cursor, request)
    return cursor.SerializeToString()


def unseal(request: wire.SearchRequest) -> wire.Cursor | None:
    if not request.cursor:
        return None
    try:
        cursor = wire.Cursor.FromString(request.cursor)
    except DecodeError:
        raise InvalidRequest("the cursor is not one that a search gave") from None
    if cursor.digest != _digest(cursor, request):
        raise InvalidRequest(
            "the cursor is not from this search: send the same examples, words, filters and options with it"
        )
    return cursor


def search_digest(cursor: wire.Cursor, request: wire.SearchRequest) -> int:
    """The same for all pages of one search."""
    start = wire.Cursor(generations=cursor.generations, features=cursor.features, lessons=cursor.lessons)
    return _digest(start, request)


def _digest(cursor: wire.Cursor, request: wire.SearchRequest) -> int:
    place, query = wire.Cursor(), wire.SearchRequest()
    place.CopyFrom(cursor)
    query.CopyFrom(request)
    place.digest, query.top, query.explain, query.annotations = 0, 0, False, False
    query.ClearField("lesson_contents")
    query.cursor = place.SerializeToString(deterministic=True)
    return xxhash.xxh3_64_intdigest(query.SerializeToString(deterministic=True))
