"""A gateway, a coordinator and two workers as processes, with a token and TLS between them."""

import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import grpc
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from pitviper.errors import Denied, Unreachable
from pitviper.proto.links import RemoteLink, open_channel
from pitviper.proto.security import Security
from pitviper.proto.server import RoleServer
from pitviper.proto.v1 import worker_pb2
from tests.support.mrml import results, step
from tests.support.processes import run, wait_for
from tests.support.roles import TOKEN, Roles, start_all

WORKER = worker_pb2.DESCRIPTOR.services_by_name["Worker"]
QUERY = f"<mrml>{step('http://127.0.0.1/images/scenes/red/0.jpg', size=8)}</mrml>"


@pytest.fixture(scope="module")
def cluster(library, tmp_path_factory):
    folder, issuer = tmp_path_factory.mktemp("cluster"), trustme.CA()
    authority, both = folder / "authority.pem", folder / "certificate.pem"
    issuer.cert_pem.write_to_path(authority)
    issuer.issue_cert("localhost", "127.0.0.1").private_key_and_cert_chain_pem.write_to_path(both)
    tls = ["--tls-cert", both, "--tls-key", both, "--tls-ca", authority]
    with (
        Roles(library / "store", *tls, authority=authority) as inner,
        Roles(folder, "--tls-ca", authority) as outer,
    ):
        workers = inner.workers(2)
        coordinator = inner.coordinator(workers, "--shard-by", "features", "--place", "Other & more=*-1")
        gateway = outer.gateway([coordinator], "--default-collection", "scenes")
        start_all(*workers, coordinator, gateway)
        yield SimpleNamespace(workers=workers, coordinator=coordinator, gateway=gateway, authority=authority)


def test_the_roles_answer_as_serve_does_and_log_one_id_for_a_query(cluster, server):
    assert results(cluster.gateway.ask(QUERY)) == results(server.ask(QUERY))
    query = [line for line in cluster.gateway.log if line.get("call") == "search"][-1]["query"]
    lines = [line for role in (cluster.coordinator, *cluster.workers) for line in role.log]
    calls = {(line["role"], line["call"], line["outcome"]) for line in lines if line.get("query") == query}
    assert calls == {("coordinator", "Search", "ok"), ("worker", "ReadRows", "ok"), ("worker", "Score", "ok")}


def test_each_role_has_metrics_for_its_stages(cluster):
    cluster.gateway.ask(QUERY)
    stages = {"gateway": ["search", "coordinator"], "coordinator": ["examples", "weigh", "workers", "merge"]}
    for role, names in stages.items():
        _, text = getattr(cluster, role).monitored("/metrics")
        assert all(f'pitviper_stage_seconds_count{{stage="{name}"}}' in text for name in names)
    assert any('{stage="score"}' in worker.monitored("/metrics")[1] for worker in cluster.workers)
    assert [cluster.workers[0].monitored(path)[0] for path in ("/live", "/other")] == [200, 404]


def test_status_shows_workers_shards_and_replicas(cluster):
    def status():
        return json.loads(
            run("status", "--server", f"127.0.0.1:{cluster.gateway.http_port}", "--json").stdout
        )

    wait_for(lambda: all(worker["shards"] for worker in status()["workers"]))
    other, scenes = status()["collections"]
    assert {name for shard in other["shards"] for name in shard["placed"]} == {"worker-1"}
    assert {tuple(shard["placed"]) for shard in scenes["shards"]} == {("worker-0", "worker-1")}
    direct = [
        "--coordinators",
        f"localhost:{cluster.coordinator.port}",
        "--tls-ca",
        cluster.authority,
        "--shards",
    ]
    shown = run("status", *direct, env=os.environ | {"PITVIPER_CLUSTER_TOKEN": TOKEN})
    assert all(word in shown.stdout for word in ("by features", "worker-0", "colour-blocks", "Other & more"))
    assert "cluster token is missing" in run("status", *direct).stderr


@pytest.mark.parametrize(
    ("token", "uses_tls", "error"),
    [("", True, Denied), ("x" * 16, True, Denied), (TOKEN, False, Unreachable)],
)
def test_an_inner_role_takes_no_call_without_the_token_and_tls(cluster, token, uses_tls, error):
    security = Security(token, authority=cluster.authority if uses_tls else None)
    with (
        closing(RemoteLink(WORKER, f"127.0.0.1:{cluster.workers[0].port}", security)) as link,
        pytest.raises(error),
    ):
        link.call("Hold", worker_pb2.HoldRequest(), 30)


def test_health_is_open_and_reflection_needs_the_token(cluster):
    with open_channel(
        f"127.0.0.1:{cluster.workers[0].port}", Security(authority=cluster.authority)
    ) as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(
            health_pb2.HealthCheckRequest(service=WORKER.full_name)
        )
        assert health.status == health_pb2.HealthCheckResponse.SERVING
        reflect = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo
        question = reflection_pb2.ServerReflectionRequest(list_services="")
        (reply,) = reflect(iter([question]), metadata=[("authorization", f"Bearer {TOKEN}")])
        assert WORKER.full_name in [service.name for service in reply.list_services_response.service]
        with pytest.raises(grpc.RpcError, match="cluster token"):
            list(reflect(iter([question])))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["worker", "--port", "{taken}"], "port {taken} is already in use"),
        (["worker", "--host", "0.0.0.0"], "needs --cluster-token"),
        (["coordinator", "--workers", "http://worker:1"], "not an address such as HOST"),
        (["coordinator", "--place", "maps"], "give a collection and workers' names"),
        (["worker", "--tls-cert", "absent.pem", "--tls-key", "absent.pem"], "cannot use absent.pem"),
    ],
    ids=range(5),
)
def test_a_mistake_stops_a_role_with_one_line(cluster, tmp_path, arguments, cause):
    taken = cluster.workers[0].port
    finished = run(*(word.format(taken=taken) for word in arguments), "--store", tmp_path)
    (line,) = finished.stderr.splitlines()
    assert (finished.returncode, cause.format(taken=taken) in line) == (1, True)


def test_a_server_that_is_stopped_finishes_its_calls_and_turns_new_ones_away():
    entered, may_finish = threading.Event(), threading.Event()

    def hold(_):
        entered.set()
        may_finish.wait(30)
        return worker_pb2.HoldResponse(name="finished")

    server = RoleServer("127.0.0.1", 0, Security())
    server.start(
        WORKER, dict.fromkeys(WORKER.methods_by_name, hold) | {"Score": lambda _: worker_pb2.ScoreResponse()}
    )
    with (
        closing(RemoteLink(WORKER, f"127.0.0.1:{server.port}", Security())) as link,
        ThreadPoolExecutor() as threads,
    ):
        in_hand = threads.submit(link.call, "Hold", worker_pb2.HoldRequest(), 30)
        entered.wait(30)
        threads.submit(server.close)
        wait_for(lambda: threads.submit(link.call, "Score", worker_pb2.ScoreRequest(), 30).exception())
        may_finish.set()
        assert in_hand.result().name == "finished"


def test_readiness_follows_the_workers_and_sigterm_ends_each_role_cleanly(cluster):
    assert [worker.stop(signal.SIGTERM) for worker in cluster.workers] == [0, 0]
    wait_for(lambda: cluster.gateway.monitored("/ready")[0] == 503)
    assert "no worker is up" in cluster.gateway.monitored("/ready")[1]
    start_all(*cluster.workers)
    cluster.gateway.await_ready()
    assert results(cluster.gateway.ask(QUERY))
