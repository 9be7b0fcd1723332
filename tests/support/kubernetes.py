"""A real Kubernetes API server with no nodes, on loopback, and Helm, which is given no cluster at all."""

import os
import secrets
import ssl
import subprocess
from contextlib import suppress

import httpx
import trustme

from tests.support.processes import free_port
from tests.support.services import LOOPBACK, _Service, program


def helm(*arguments, home, **options):
    command = [program("helm"), *map(str, arguments)]
    variables = {"HOME": str(home), "KUBECONFIG": os.devnull}
    return subprocess.run(command, env=variables, capture_output=True, text=True, **options)


class ApiServer(_Service):
    def _set_up(self):
        etcd, peer, origin = (f"{LOOPBACK}:{free_port()}" for _ in range(3))
        authority, token = trustme.CA(), secrets.token_hex(16)
        certificate, key = authority.issue_cert(LOOPBACK), self.folder / "key.pem"
        certificate.private_key_pem.write_to_path(key)
        certificate.cert_chain_pems[0].write_to_path(self.folder / "certificate.pem")
        (self.folder / "tokens.csv").write_text(f"{token},tester,1,system:masters\n")
        authority.configure_trust(trusted := ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        headers = {"Authorization": f"Bearer {token}"}
        self.client = self._cleanup.enter_context(
            httpx.Client(
                base_url=f"https://{origin}", verify=trusted, headers=headers, trust_env=False, timeout=60
            )
        )
        storage = {
            "data-dir": self.folder / "etcd",
            "listen-client-urls": f"http://{etcd}",
            "advertise-client-urls": f"http://{etcd}",
            "listen-peer-urls": f"http://{peer}",
            "initial-advertise-peer-urls": f"http://{peer}",
            "initial-cluster": f"default=http://{peer}",
        }
        server = {
            "etcd-servers": f"http://{etcd}",
            "bind-address": LOOPBACK,
            "advertise-address": LOOPBACK,
            "secure-port": origin.partition(":")[2],
            # It would refuse to list a loopback address for the Service `kubernetes`.
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "10.0.0.0/24",
            "tls-cert-file": self.folder / "certificate.pem",
            "tls-private-key-file": key,
            "token-auth-file": self.folder / "tokens.csv",
            "service-account-issuer": f"https://{origin}",
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
        }
        self.daemons = [
            self._run(name, [program(name), *(f"--{k}={v}" for k, v in settings.items())], is_ready, env={})
            for name, settings, is_ready in (
                ("etcd", storage, lambda: True),
                ("kube-apiserver", server, self._is_ready),
            )
        ]

    def _is_ready(self):
        with suppress(httpx.TransportError):
            return self.client.get("/readyz").is_success
        return False

    def new_namespace(self):
        """It refuses a pod that breaks the restricted standard, and warns of such a template."""
        name = f"test-{secrets.token_hex(4)}"
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        namespace = {"metadata": {"name": name, "labels": labels}}
        self.client.post("/api/v1/namespaces", json=namespace).raise_for_status()
        # No controller runs, which would make it.
        assert not self.apply(
            name, {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}
        )
        return name

    def apply(self, namespace, resource):
        """Creates or changes it, as Helm does. Returns the server's refusal and warnings."""
        version, kind = resource["apiVersion"], resource["kind"]
        group = f"/apis/{version}" if "/" in version else f"/api/{version}"
        plural = next(r["name"] for r in self.client.get(group).json()["resources"] if r["kind"] == kind)
        reply = self.client.patch(
            f"{group}/namespaces/{namespace}/{plural}/{resource['metadata']['name']}",
            params={"fieldManager": "helm", "fieldValidation": "Strict"},
            headers={"Content-Type": "application/apply-patch+yaml"},
            json=resource,
        )
        return [*reply.headers.get_list("Warning"), *([reply.json()["message"]] if reply.is_error else [])]
