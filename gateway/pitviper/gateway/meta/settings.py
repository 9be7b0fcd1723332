"""What the operator says of one engine. No message quotes it, because it may hold a password."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import parse_qs

from pitviper.errors import InvalidRequest
from pitviper.gateway.outside.web import AllowedUrls
from pitviper.mrml.address import ServerAddress
from pitviper.mrml.client import DEFAULT_ALGORITHM

MAX_SECONDS = 30
INDEXED, UPLOADS = "indexed", "uploads"
_USUAL_SECONDS = "5"
_KEYS = ("pictures", "send", "collections", "algorithm", "seconds")
_NAMED = re.compile(r"([A-Za-z0-9][\w.-]{0,39})=([^?]*)\??(.*)", re.ASCII)


class EngineSettings(NamedTuple):
    name: str
    address: ServerAddress
    pictures: AllowedUrls
    """Where its images and thumbnails may be fetched from."""
    sends: frozenset[str]
    """Which pictures that are not its own it may be sent."""
    collections: frozenset[str]
    """If there are any, the engine's others are left out."""
    algorithm: str
    seconds: float
    """How long a search waits for it."""

    @property
    def patience(self) -> float:
        """How long an exchange with it may run, although nobody waits any more."""
        return max(MAX_SECONDS, 2 * self.seconds)


def read_engines(stated: Sequence[str]) -> list[EngineSettings]:
    engines: dict[str, EngineSettings] = {}
    for text in stated:
        if not (named := _NAMED.fullmatch(text.strip())):
            raise InvalidRequest(
                "--engine must be like NAME=HOST:PORT?pictures=URL, where NAME is up to 40 letters, digits, "
                "dots and hyphens"
            )
        name, address, query = named.groups()
        if name in engines:
            raise InvalidRequest(f"--engine names {name!r} twice")
        try:
            engines[name] = _engine(
                name, ServerAddress.parse(address), parse_qs(query, keep_blank_values=True)
            )
        except InvalidRequest as error:
            raise InvalidRequest(f"--engine {name}: {error}") from None
    return list(engines.values())


def _engine(name: str, address: ServerAddress, stated: dict[str, list[str]]) -> EngineSettings:
    def listed(key: str) -> list[str]:
        return [item.strip() for items in stated.get(key, ()) for item in items.split(",") if item.strip()]

    if unknown := stated.keys() - _KEYS:
        # Only a plain word is shown: after a ? in a password, this would be the rest of it.
        shown = f" {key!r}" if (key := min(unknown)).isalpha() else ""
        raise InvalidRequest(f"unknown setting{shown}: the settings are {', '.join(_KEYS)}")
    if not listed("pictures"):
        raise InvalidRequest("add ?pictures=URL, with how its pictures' URLs begin, such as http://HOST:8080")
    if unknown := set(listed("send")) - {INDEXED, UPLOADS}:
        raise InvalidRequest(f"send cannot be {min(unknown)!r}: it lists {INDEXED}, {UPLOADS} or both")
    return EngineSettings(
        name,
        address,
        AllowedUrls(listed("pictures"), "pictures"),
        frozenset(listed("send")),
        frozenset(listed("collections")),
        stated.get("algorithm", [""])[-1] or DEFAULT_ALGORITHM,
        _seconds(stated.get("seconds", [_USUAL_SECONDS])[-1]),
    )


def _seconds(text: str) -> float:
    if not (re.fullmatch(r"\d*\.?\d+", text) and 0 < float(text) <= MAX_SECONDS):
        raise InvalidRequest(f"seconds must be a number above 0 and up to {MAX_SECONDS}, not {text!r}")
    return float(text)
