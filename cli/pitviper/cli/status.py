"""`pitviper status`."""

import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from google.protobuf import json_format

from pitviper.cli.terminal import counted, print_table
from pitviper.documents import PREFIX
from pitviper.errors import PitviperError, Unavailable
from pitviper.gateway.status import status_as_json
from pitviper.printable import printable
from pitviper.proto.discovery import Discovery
from pitviper.proto.links import RemoteLink
from pitviper.proto.ports import COORDINATOR_PORT
from pitviper.proto.security import Security
from pitviper.proto.v1 import coordinator_pb2 as wire

_SECONDS = 15


def run_status(
    *,
    server: str,
    token: str | None,
    coordinators: Sequence[str] | None,
    cluster_token: str | None,
    tls_ca: Path | None,
    shards: bool,
    as_json: bool,
) -> None:
    security = Security(cluster_token or "", authority=tls_ca)
    status = (
        _ask_coordinators(coordinators, security) if coordinators else _ask_gateway(server, token, tls_ca)
    )
    if as_json:
        print(json.dumps(status_as_json(status)))
    else:
        _print_tables(status, shards)
    if status.faults:
        raise Unavailable("; ".join(status.faults))
    if cold := sum(not shard.warm for collection in status.collections for shard in collection.shards):
        raise Unavailable(f"no worker has {counted(cold, 'shard')} ready")


def _ask_coordinators(targets: Sequence[str], security: Security) -> wire.ClusterStatus:
    fault: PitviperError = Unavailable(f"{', '.join(targets)} has no address")
    for address, host in Discovery(targets, COORDINATOR_PORT).addresses().items():
        with closing(
            RemoteLink(wire.DESCRIPTOR.services_by_name["Coordinator"], address, security, host)
        ) as link:
            try:
                status: wire.ClusterStatus = link.call("GetStatus", wire.StatusRequest(), _SECONDS)
                return status
            except Unavailable as error:
                fault = error
    raise fault


def _ask_gateway(server: str, token: str | None, authority: Path | None) -> wire.ClusterStatus:
    from pitviper.client.connection import Connection

    with closing(Connection(server, token, authority, _SECONDS)) as connection:
        status = connection.json("GET", f"{PREFIX}/status")
    return json_format.ParseDict(status, wire.ClusterStatus(), ignore_unknown_fields=True)


def _print_tables(status: wire.ClusterStatus, all_shards: bool) -> None:
    replicas = counted(status.replicas, "replica")
    print(f"Coordinator {printable(status.coordinator)} shards by {status.shard_by}, with {replicas}.\n")
    workers = [
        (
            w.name or "?",
            w.address,
            f"{w.shards:,}",
            _megabytes(w.bytes),
            f"down: {w.fault}" if w.fault else "up",
        )
        for w in status.workers
    ]
    _print(("worker", "address", "shards", "MB", "state"), "<<>><", workers)
    collections = [
        (
            c.name,
            f"{c.generation}",
            f"{c.images:,}",
            f"{len(c.shards):,}",
            str(min((len(s.warm) for s in c.shards), default="")),
        )
        for c in status.collections
    ]
    _print(("collection", "generation", "images", "shards", "fewest replicas"), "<>>>>", collections)
    shards = [
        (c.name, f"{s.segment}", s.group or "all", f"{s.images:,}", _megabytes(s.bytes), _whereabouts(s))
        for c in status.collections
        for s in c.shards
        if all_shards or s.fault or len(s.warm) < max(1, len(s.placed))
    ]
    _print(("collection", "segment", "groups", "images", "MB", "ready on"), "<><>><", shards)


def _whereabouts(shard: wire.ShardStatus) -> str:
    awaited = [name for name in shard.placed if name not in shard.warm]
    notes = [
        ", ".join(shard.warm) or "none",
        f"awaited on {', '.join(awaited)}" if awaited else "",
        shard.fault,
    ]
    return "; ".join(filter(None, notes))


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f}"


def _print(headings: Sequence[str], alignments: str, rows: Sequence[Sequence[str]]) -> None:
    if rows:
        print_table(headings, alignments, [list(map(printable, row)) for row in rows])
        print()
