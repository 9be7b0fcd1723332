import json
import re
import socket
import stat

import httpx
import psutil
import pytest
from lxml import etree

from tests.support.compose import Composition, compose_config, copy_of_deploy, services_of, write_env
from tests.support.mrml import errors, step
from tests.support.pictures import draw_folder, save, scene
from tests.support.processes import wait_for


@pytest.fixture
def deploy(tmp_path):
    return copy_of_deploy(tmp_path)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos").resolve()
    draw_folder(folder, per_theme=3)
    return folder


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, photos, postgres):
    folder = tmp_path_factory.mktemp("compose")
    write_env(deploy := copy_of_deploy(folder), photos, check=True)
    services = services_of(deploy, DATABASE_PASSWORD="p@ss/word: 100% $own")
    with Composition(services, folder, postgres) as running:
        running.up()
        yield running


def search(cluster, path, password=None):
    password = password or cluster.services["first-admin"]["environment"]["PITVIPER_PASSWORD"]
    address = cluster.addresses["gateway"]
    query = step(f"http://{address}:8080/images/photos/{path}", size=3)
    with socket.create_connection((address, 12789), timeout=90) as connection:
        login = f'<open-session user-name="admin" password="{password}"/>'
        connection.sendall(f"<mrml>{login}{query}</mrml>".encode())
        return etree.fromstring(connection.makefile("rb").read())


def found(cluster, path):
    return search(cluster, path).xpath("//query-result-element/@image-location")


@pytest.mark.parametrize("missing", ["PHOTOS", "CLUSTER_TOKEN", "DATABASE_PASSWORD", "ADMIN_PASSWORD"])
def test_no_secret_has_a_default(deploy, missing):
    given = dict.fromkeys({"PHOTOS", "CLUSTER_TOKEN", "DATABASE_PASSWORD", "ADMIN_PASSWORD"} - {missing}, "x")
    result = compose_config(deploy, "--env-file=example.env", **given)
    assert result.returncode
    assert re.search(f"{missing}.*write-env", result.stderr)


@pytest.mark.parametrize("name", ["Ann's $HOME #1", 'a "b" \\n ${c}: é\\', "-photos"])
def test_the_env_file_names_any_folder(deploy, tmp_path, name):
    (tmp_path / name).mkdir()
    write_env(deploy, name, cwd=tmp_path, check=True)
    sources = [volume["source"] for volume in services_of(deploy)["indexer"]["volumes"]]
    assert sources == ["store", str(tmp_path.resolve() / name)]


def test_the_env_file_has_private_secrets_that_are_never_replaced(deploy, tmp_path):
    assert "is not a folder" in write_env(deploy, tmp_path / "absent").stderr
    write_env(deploy, tmp_path, check=True)
    written = (deploy / ".env").read_text()
    assert len(set(re.findall(r"=([0-9a-f]{32})\n", written))) == 3
    assert stat.S_IMODE((deploy / ".env").stat().st_mode) == 0o600
    assert "exists already" in write_env(deploy, tmp_path).stderr
    assert (deploy / ".env").read_text() == written


def test_only_the_gateway_is_published_and_on_loopback(deploy, tmp_path):
    write_env(deploy, tmp_path, check=True)
    services = services_of(deploy, HTTP_PORT="8000")
    ports = [(name, p["host_ip"], p["published"]) for name, s in services.items() for p in s.get("ports", [])]
    assert ports == [("gateway", "127.0.0.1", "8000"), ("gateway", "127.0.0.1", "12789")]
    assert services["gateway"]["environment"]["PITVIPER_PUBLIC_URL"] == "http://127.0.0.1:8000"
    assert all(service["read_only"] and service["cap_drop"] == ["ALL"] for service in services.values())


def test_the_first_admin_searches_and_fetches_an_original(cluster, photos):
    # The first commit may hold only some of the pictures.
    wait_for(lambda: [url.split("/")[-2] for url in found(cluster, "red/0.jpg")] == ["red"] * 3)
    url = found(cluster, "red/0.jpg")[0]
    assert url.startswith(f"http://{cluster.addresses['gateway']}:8080/signed/")
    assert httpx.get(url, trust_env=False, timeout=90).content == (photos / "red/0.jpg").read_bytes()


def test_a_wrong_password_finds_nothing(cluster):
    reply = search(cluster, "red/0.jpg", "not the password")
    assert errors(reply)
    assert reply.find("query-result") is None


def test_the_commands_of_the_manual_work_in_the_gateway(cluster):
    status = cluster.execute("gateway", "pitviper", "status", "--json").stdout
    assert sorted(w["name"] for w in json.loads(status)["workers"]) == ["worker-1", "worker-2", "worker-3"]
    assert "admin" in cluster.execute("gateway", "pitviper", "users", "list").stdout
    result = cluster.execute("gateway", "pitviper", "search", "photos", "--like", "red/0.jpg")
    assert "red/1.jpg" in result.stdout, result.stderr
    token = cluster.execute("gateway", "pitviper", "users", "token", "add", "admin").stdout.strip()
    asking = "pitviper", "status", f"--server={cluster.addresses['gateway']}:8080", f"--token={token}"
    # This service has no cluster token, so the gateway answers. It learns of a token within a second.
    assert "worker-3" in wait_for(lambda: cluster.execute("indexer", *asking).stdout)


def test_a_second_start_keeps_the_admin(cluster):
    again = cluster.execute("first-admin", "pitviper", *cluster.services["first-admin"]["command"])
    assert again.returncode == 0, again.stderr


def test_a_new_picture_is_found(cluster, photos):
    save(scene("new"), photos / "new.jpg")
    wait_for(lambda: found(cluster, "new.jpg"))


def test_the_services_use_loopback_alone(cluster):
    running = [daemon for daemon in cluster.daemons.values() if daemon.process.poll() is None]
    sockets = [c for daemon in running for c in psutil.Process(daemon.process.pid).net_connections()]
    ends = {end.ip.removeprefix("::ffff:") for c in sockets for end in (c.laddr, c.raddr) if end}
    assert ends <= set(cluster.addresses.values())


def test_stopped_workers_exit_cleanly_and_the_gateway_turns_unhealthy(cluster):
    workers = [daemon.process for name, daemon in cluster.daemons.items() if name.startswith("worker")]
    for worker in workers:
        worker.terminate()
    assert [worker.wait(35) for worker in workers] == [0, 0, 0]
    wait_for(lambda: not cluster.is_healthy("gateway"))
