import base64
import copy
import re
from importlib.metadata import version

import click
import pytest
import yaml

from pitviper.cli.main import pitviper
from pitviper.proto.ports import COORDINATOR_PORT, WORKER_PORT
from pitviper.proto.server import DRAIN_SECONDS
from tests.support.image import DEPLOY, image_options
from tests.support.kubernetes import ApiServer, helm

CHART = DEPLOY / "helm/pitviper"
EXAMPLES = {path.stem: yaml.safe_load(path.read_text()) for path in DEPLOY.glob("helm/examples/*.yaml")}
IN_EXISTING_SECRETS = {"database-url": "postgresql://pitviper@database/pitviper"}
GIVEN = {
    "image": {"repository": "registry.example/pitviper"},
    "store": {"url": "s3://archive/index", "endpoint": "http://s3.example:8333"},
    "secrets": {
        "clusterToken": {"value": "sixteen characters"},
        "databaseUrl": {"value": "postgresql://pitviper:secret@database/pitviper"},
        "adminPassword": {"value": 'a "long": $(password)'},
        "s3AccessKeyId": {"value": "key"},
        "s3SecretAccessKey": {"value": "secret"},
    },
}
ODD_NAME = 'Maps: "old" & $(PITVIPER_STORE) #1'
VALUES = EXAMPLES | {
    "given secrets": GIVEN,
    "public": GIVEN
    | {
        "store": {"url": "s3://archive", "workloadIdentity": True},
        "secrets": {name: GIVEN["secrets"][name] for name in ("clusterToken", "databaseUrl")},
        "public": True,
        "admin": {"name": ""},
        "publicUrl": "http://pictures.example:8080",
        "service": {"type": "NodePort"},
        "tls": {"allowPlaintext": True},
        "networkPolicy": {"enabled": False},
        "serviceAccount": {"name": "default"},
        "prometheusAnnotations": False,
    },
    "everything": GIVEN
    | {
        "image": {"repository": "registry.example/pitviper", "tag": "1.0", "pullSecrets": ["pull"]},
        "secrets": GIVEN["secrets"]
        | {"engines": {"value": "gift=gift.example?pictures=http://gift.example"}},
        "collections": {
            "fifteen-letters": {"claim": "scans", "name": ODD_NAME, "schedule": "@daily", "originals": True},
            "1900": {
                "claim": "scans",
                "subPath": "1900",
                "originals": True,
                "extraArgs": ["--features=viper"],
            },
        },
        "coordinator": {"shardBy": "features", "extraArgs": ["--place=1900=*-worker-0"]},
        "worker": {"persistentCache": True, "storageClass": "fast", "nodeSelector": {"disk": "fast"}},
        "indexer": {"tolerations": [{"key": "batch", "operator": "Exists"}]},
        "service": {"type": "LoadBalancer", "httpPort": 443, "annotations": {"a": "b"}},
        "ingress": {"host": "pictures.example", "className": "main", "tlsSecret": "outer"},
        "tls": {"clusterSecret": "inner", "gatewaySecret": "outer"},
        "networkPolicy": {"clients": [{"podSelector": {}}], "egress": [{"ports": [{"port": 5432}]}]},
        "podLabels": {"team": "archive"},
        "extraEnv": [{"name": "TZ", "value": "UTC"}],
    },
}
# With the chart's own name added, it is the longest that is allowed.
RELEASE = "twenty-one-characters"


@pytest.fixture(scope="module")
def api():
    with ApiServer() as server:
        yield server


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    home = tmp_path_factory.mktemp("helm")

    def run(values, *arguments, release=RELEASE):
        return helm("template", release, CHART, "--values=-", *arguments, home=home, input=yaml.dump(values))

    return run


@pytest.fixture(scope="module", params=VALUES)
def resources(request, template):
    return parsed(template(VALUES[request.param]))


def parsed(result):
    assert result.returncode == 0, result.stderr
    return list(filter(None, yaml.safe_load_all(result.stdout)))


def of_kind(kind, resources):
    return {r["metadata"]["name"]: r for r in resources if r["kind"] == kind}


def pods_of(resources):
    specs = [r.get("spec", {}) for r in resources]
    specs = [spec["jobTemplate"]["spec"] if "jobTemplate" in spec else spec for spec in specs]
    return [spec["template"] for spec in specs if "template" in spec]


def pod_from(template, name):
    pod = copy.deepcopy(template) | {"apiVersion": "v1", "kind": "Pod"}
    pod.setdefault("metadata", {})["name"] = name
    # A StatefulSet adds the volume of its claim template.
    volumes, mounts = pod["spec"]["volumes"], pod["spec"]["containers"][0]["volumeMounts"]
    if {mount["name"] for mount in mounts} - {volume["name"] for volume in volumes} == {"cache"}:
        volumes.append({"name": "cache", "persistentVolumeClaim": {"claimName": "cache"}})
    return pod


def expanded(text):
    """As by the kubelet."""
    return re.sub(r"\$\$|\$\(\w+\)", lambda match: "$" if match[0] == "$$" else "(a variable)", text)


def variables_of(container, resources):
    variables = {}
    for source in container.get("envFrom", []):
        variables |= of_kind("ConfigMap", resources)[source["configMapRef"]["name"]]["data"]
    for entry in container.get("env", []):
        if not (reference := entry.get("valueFrom", {}).get("secretKeyRef")):
            variables[entry["name"]] = expanded(entry.get("value", "the pod's name"))
        elif secret := of_kind("Secret", resources).get(reference["name"]):
            variables[entry["name"]] = base64.b64decode(secret["data"][reference["key"]]).decode()
        else:
            variables[entry["name"]] = IN_EXISTING_SECRETS.get(reference["key"], "sixteen characters")
    return variables


def options_of(pod, resources):
    """What the real parser makes of a pod. It would pass over a variable that the command lacks."""
    (container,) = pod["spec"]["containers"]
    command, arguments, variables = pitviper, container["args"], variables_of(container, resources)
    while isinstance(command, click.Group):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    known = {parameter.envvar for parameter in command.params} | {"PITVIPER_PASSWORD"}
    assert {name for name in variables if name.startswith("PITVIPER_")} <= known
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (image_options() | variables).items():
            patch.setenv(name, value)
        return command.make_context(command.name, list(map(expanded, arguments))).params


def roles_of(resources):
    pods = {pod["spec"]["containers"][0]["name"]: pod for pod in pods_of(resources)}
    return {role: pods[role] for role in ("gateway", "coordinator", "worker")}


def selects(labels, pod):
    return labels.items() <= pod["metadata"]["labels"].items()


@pytest.mark.parametrize("name", VALUES)
def test_helm_lints_the_chart(name, tmp_path):
    (tmp_path / "values.yaml").write_text(yaml.dump(VALUES[name]))
    result = helm("lint", "--strict", CHART, "--values", tmp_path / "values.yaml", home=tmp_path)
    assert result.returncode == 0, result.stdout


def test_the_default_tag_is_this_release():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version("pitviper")


def test_a_restricted_namespace_accepts_the_chart_and_its_pods(api, resources):
    namespace = api.new_namespace()
    pods = [pod_from(pod, f"pod-{number}") for number, pod in enumerate(pods_of(resources))]
    for resource in (*resources, *pods):
        resource = resource | {"metadata": resource["metadata"] | {"namespace": namespace}}
        assert not api.apply(namespace, resource), resource["metadata"]["name"]


def test_that_namespace_does_refuse_root_and_unknown_fields(api, template):
    namespace = api.new_namespace()
    as_root = template(GIVEN | {"podSecurityContext": {"runAsUser": 0}}, f"--namespace={namespace}")
    (workers,) = of_kind("StatefulSet", parsed(as_root)).values()
    assert "restricted" in api.apply(namespace, workers)[0]
    workers["spec"]["replica"] = 3
    assert ".spec.replica" in api.apply(namespace, workers)[0]


def test_an_upgrade_changes_no_fixed_field_and_no_secret(api, template):
    namespace, values = api.new_namespace(), VALUES["everything"]
    before = parsed(template(values, f"--namespace={namespace}"))
    changes = "--set-string=image.tag=2.0,podLabels.team=library", "--set=worker.replicas=5"
    after = parsed(template(values, f"--namespace={namespace}", "--is-upgrade", *changes))
    assert not [fault for resource in (*before, *after) for fault in api.apply(namespace, resource)]
    assert of_kind("Secret", before) == of_kind("Secret", after) != {}


def test_a_new_token_replaces_the_roles_and_nothing_else_does(template):
    before = pods_of(parsed(template(GIVEN)))
    assert pods_of(parsed(template(GIVEN, "--is-upgrade"))) == before
    after = pods_of(parsed(template(GIVEN, "--set=secrets.clusterToken.value=another-sixteen-characters")))
    changed = {pod["spec"]["containers"][0]["name"] for pod in after if pod not in before}
    assert changed == {"gateway", "coordinator", "worker"}


def test_the_command_accepts_every_container_and_finds_its_folders(resources):
    for pod in pods_of(resources):
        options, (container,) = options_of(pod, resources), pod["spec"]["containers"]
        mounted = {mount["mountPath"] for mount in container["volumeMounts"]}
        files = [options[name] for name in ("tls_cert", "tls_key", "tls_ca") if options.get(name)]
        folders = [file.parent for file in files] + [options.get("folder", "/tmp")]
        if container["name"] != "first-admin":
            folders.append(options["cache"] if options["store"].startswith("s3:") else options["store"])
        assert set(map(str, folders)) <= mounted
        assert pod["spec"]["enableServiceLinks"] is False


def test_probes_and_ports_match_what_each_role_opens(resources):
    for pod in roles_of(resources).values():
        options, (container,) = options_of(pod, resources), pod["spec"]["containers"]
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        assert ports == {n: options["port" if n == "grpc" else f"{n}_port"] for n in ports}
        assert options["host"] == "0.0.0.0"
        assert options["cluster_token"]
        for probe, path in (("startup", "/live"), ("liveness", "/live"), ("readiness", "/ready")):
            scheme = "HTTPS" if options["tls_cert"] else "HTTP"
            assert container[f"{probe}Probe"]["httpGet"] == {
                "path": path,
                "port": "monitor",
                "scheme": scheme,
            }
        pause = int(container["lifecycle"]["preStop"]["exec"]["command"][1])
        assert pod["spec"]["terminationGracePeriodSeconds"] > pause + DRAIN_SECONDS


@pytest.mark.parametrize(
    ("caller", "callee", "port"),
    [("gateway", "coordinator", COORDINATOR_PORT), ("coordinator", "worker", WORKER_PORT)],
)
def test_each_role_finds_the_next_and_alone_may_call_it(resources, caller, callee, port):
    roles, pods = roles_of(resources), pods_of(resources)
    calling, called = options_of(roles[caller], resources), options_of(roles[callee], resources)
    (name,) = calling[f"{callee}s"]
    service = of_kind("Service", resources)[name]["spec"]
    assert service["clusterIP"] == "None"
    assert [pod for pod in pods if selects(service["selector"], pod)] == [roles[callee]]
    assert called["port"] == port
    assert bool(calling["tls_ca"]) == bool(called["tls_cert"])
    if policies := [policy["spec"] for policy in of_kind("NetworkPolicy", resources).values()]:
        rules = [
            r
            for p in policies
            if selects(p["podSelector"]["matchLabels"], roles[callee])
            for r in p["ingress"]
        ]
        (peer,) = (peer for rule in rules if {"port": port} in rule["ports"] for peer in rule["from"])
        assert [pod for pod in pods if selects(peer["podSelector"]["matchLabels"], pod)] == [roles[caller]]


def test_odd_text_reaches_the_command_as_it_was_given(template):
    resources = parsed(template(VALUES["everything"]))
    pods = pods_of(resources)
    assert {options_of(pod, resources).get("name") for pod in pods} == {None, "admin", "1900", ODD_NAME}
    passwords = {
        variables_of(pod["spec"]["containers"][0], resources).get("PITVIPER_PASSWORD") for pod in pods
    }
    assert passwords == {None, GIVEN["secrets"]["adminPassword"]["value"]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("image.repository=", "set image.repository"),
        ("store.url=", "either store.url"),
        ("store.claim=shared", "either store.url"),
        ("store.url=gs://bucket", "store.url"),
        ("store.url=,store.claim=shared,worker.persistentCache=true", "has no cache"),
        ("secrets.clusterToken.value=", "set secrets.clusterToken"),
        ("secrets.clusterToken.value=hush", "at least 16"),
        ("secrets.clusterToken.existingSecret=mine", "keep one"),
        ("secrets.databaseUrl.value=mysql://user:hush@host/name", "must be like postgresql://"),
        ("secrets.adminPassword.value=", "empty admin.name"),
        ("secrets.adminPassword.value=hush", "8 to 255"),
        ("secrets.s3AccessKeyId.value=", "store.workloadIdentity"),
        ("public=true", "only while there are no accounts"),
        ("worker.replicas=1", "more than worker.replicas"),
        ("worker.replica=5", "replica"),
        ("preStopSeconds=15", "25 seconds of draining"),
        ("service.type=LoadBalancer", "needs publicUrl"),
        ("service.type=NodePort,publicUrl=http://pictures.example", "in the clear"),
        ("ingress.host=pictures.example", "in the clear"),
        ("collections.maps.subPath=maps", "claim"),
        ("collections.Maps.claim=scans", "Maps"),
    ],
)
def test_unsafe_or_incomplete_values_are_refused_by_name(template, change, message):
    result = template(GIVEN, f"--set={change}")
    assert result.returncode
    assert re.search(message, result.stderr)
    assert "hush" not in result.stderr


@pytest.mark.parametrize("release", [f"{RELEASE}s", "1st", "with.dot"])
def test_a_release_name_that_services_or_jobs_cannot_bear_is_refused(template, release):
    assert "another release name" in template(GIVEN, release=release).stderr


def test_the_ray_example_fits_the_chart_and_a_restricted_namespace(api, template):
    text = (DEPLOY / "kuberay/raycluster.yaml").read_text()
    (cluster, policy), namespace = yaml.safe_load_all(text), api.new_namespace()
    groups = [cluster["spec"]["headGroupSpec"], *cluster["spec"]["workerGroupSpecs"]]
    pods = [pod_from(group["template"], f"node-{number}") for number, group in enumerate(groups)]
    assert not [fault for resource in (policy, *pods) for fault in api.apply(namespace, resource)]
    resources = parsed(template(EXAMPLES["s3"], release="pitviper"))
    pods[0]["spec"]["containers"][0]["args"] = re.search("-- pitviper (.*)", text)[1].split()
    on_ray, in_job = options_of(pods[0], resources), options_of(pods_of(resources)[-1], resources)
    assert (on_ray["store"], on_ray["folder"]) == (in_job["store"], in_job["folder"])


def test_the_api_server_uses_loopback_alone(api):
    sockets = [c for daemon in api.daemons for p in daemon.family() for c in p.net_connections()]
    assert {end.ip for c in sockets for end in (c.laddr, c.raddr) if end} == {"127.0.0.1"}
