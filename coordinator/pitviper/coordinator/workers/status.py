"""The cluster as one coordinator sees it."""

from collections.abc import Mapping

from pitviper.coordinator.workers.cluster import Cluster
from pitviper.index.manifest import Manifest
from pitviper.proto.v1 import coordinator_pb2 as wire


def status_of(
    cluster: Cluster, manifests: Mapping[str, Manifest], faults: Mapping[str, str]
) -> wire.ClusterStatus:
    status = wire.ClusterStatus(replicas=cluster.layout.replicas, shard_by=cluster.layout.shard_by)
    workers = {
        peer: status.workers.add(
            name=peer.name, address=peer.address, fault=peer.fault, calls=len(peer.calls)
        )
        for peer in sorted(cluster.peers.all, key=lambda peer: (peer.name, peer.address))
    }
    status.faults.extend(filter(None, faults.values()))
    for name, manifest in sorted(manifests.items()):
        if name in cluster.layout.homes and not any(cluster.layout.admits(name, p.name) for p in workers):
            status.faults.append(f"no worker's name matches the --place of collection {name!r}")
        collection = status.collections.add(name=name, generation=manifest.generation, images=manifest.images)
        for number, segment in enumerate(manifest.segments):
            for key in dict.fromkeys(cluster.key_of(segment.catalog.name, group) for group in segment.groups):
                if not (shard := cluster.shards.get(name, {}).get(key)):
                    continue
                warm = [peer for peer in cluster.all_warm(name, key) if peer in workers]
                reported = (peer.report.faults.get(key) for peer in cluster.peers.up() if peer.report)
                collection.shards.add(
                    segment=number,
                    group=key.partition("/")[2],
                    images=segment.live,
                    bytes=shard.size,
                    placed=shard.workers,
                    warm=[peer.name for peer in warm],
                    fault=next(filter(None, reported), ""),
                )
                for peer in warm:
                    workers[peer].shards += 1
                    workers[peer].bytes += shard.size
    return status
