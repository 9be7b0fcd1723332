"""What is measured: an algorithm, with its attributes, on one collection of one server."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, unquote

from pitviper.errors import InvalidRequest
from pitviper.mrml.address import ServerAddress

_SERVER = re.compile(r"((?:\w+://)?[^/]*)/?([^/]*)/?(.*)", re.DOTALL)


@dataclass(frozen=True)
class System:
    address: ServerAddress
    collection: str
    """An id or a name. Empty for the server's first."""
    algorithm: str
    """Empty for the server's default."""
    attributes: Mapping[str, str]

    def parts(self) -> tuple[str, str, str, str]:
        attributes = " ".join(f"{name}={value}" for name, value in self.attributes.items())
        return str(self.address), self.collection, self.algorithm, attributes


def systems_of(servers: Sequence[str], collection: str, algorithms: Sequence[str]) -> list[System]:
    """A server that names no algorithm of its own is run with each of `algorithms`."""
    systems = []
    for server in servers:
        origin, own_collection, own_algorithm = _SERVER.findall(server)[0]
        if "@" in own_collection:
            raise InvalidRequest("write a / in a password as %2F, and an @ in a collection's name as %40")
        system = System(ServerAddress.parse(origin), unquote(own_collection) or collection, "", {})
        for algorithm in [own_algorithm] if own_algorithm or not algorithms else algorithms:
            name, _, stated = algorithm.partition("?")
            systems.append(replace(system, algorithm=unquote(name), attributes=_attributes(stated)))
    return systems


def labels_of(systems: Sequence[System]) -> list[str]:
    """Distinct. Each is its algorithm, with whatever else sets the systems apart."""
    servers, collections, algorithms, attributes = zip(*(system.parts() for system in systems), strict=True)
    telling = [column for column in (servers, collections) if len(set(column)) > 1]
    labels = [" ".join(filter(None, parts)) for parts in zip(*telling, algorithms, attributes, strict=True)]
    return [f"{label} ({n})" if labels.count(label) > 1 else label for n, label in enumerate(labels, 1)]


def _attributes(stated: str) -> dict[str, str]:
    try:
        return dict(parse_qsl(stated, keep_blank_values=True, strict_parsing=True))
    except ValueError:
        raise InvalidRequest(f"write attributes as ID?NAME=VALUE&NAME=VALUE, not ?{stated}") from None
