"""The log's entries, and their rows. No row holds a session id, a password or an uploaded picture."""

import hmac
import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pitviper.features.cropping import WHOLE
from pitviper.features.groups import Box

_LIKE_A_SESSION_ID = re.compile("[0-9]{19,}")


class Mark(NamedTuple):
    collection: str | None
    """None for a picture from outside, whose path is then only the scheme of its URL."""
    path: bytes
    relevance: float
    region: Box = WHOLE


class Entry(NamedTuple):
    time: float
    kind: str
    """`query-step`, `begin-transaction`, `end-transaction` or `user-data`."""
    user_name: str
    session: str
    """Empty where there was none. Once written, it is a pseudonym."""
    transaction: str
    details: Mapping[str, str]
    """By their names in MRML. A step has its collections, algorithm and words here."""
    marks: Sequence[Mark] = ()
    proof: str = ""
    """The `Person`'s, or empty for a stranger."""

    def size(self) -> int:
        """About the bytes that it takes in memory."""
        return 1500 + sum(map(len, self.details.values())) + sum(400 + len(m.path) for m in self.marks)


def to_row(entry: Entry, secret: bytes) -> dict[str, object]:
    def pseudonym(digits: re.Match[str]) -> str:
        return "s-" + hmac.digest(secret, digits[0].encode(), "sha256")[:9].hex()

    def safe(text: str) -> str:
        # Clients put their session id in other fields too, such as the id of a transaction.
        return _LIKE_A_SESSION_ID.sub(pseudonym, text)

    return {
        "time": entry.time,
        "kind": entry.kind,
        "user_name": safe(entry.user_name),
        "session": safe(entry.session),
        "transaction": safe(entry.transaction),
        "proof": entry.proof,
        "details": json.dumps({name: safe(text) for name, text in entry.details.items()}),
        "marks": json.dumps(list(map(_listed, entry.marks))),
    }


def _listed(mark: Mark) -> list[object]:
    region = () if mark.region == WHOLE else mark.region
    return [mark.collection, os.fsdecode(mark.path), mark.relevance, *region]


def from_row(row: Mapping[Any, Any]) -> Entry:
    marks = [
        Mark(name, os.fsencode(path), relevance, Box._make(region or WHOLE))
        for name, path, relevance, *region in json.loads(row["marks"])
    ]
    who = row["user_name"], row["session"], row["transaction"]
    return Entry(row["time"], row["kind"], *who, json.loads(row["details"]), marks, row["proof"])
