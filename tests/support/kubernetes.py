"""A real kube-apiserver with RBAC, on loopback. It has no node, so no pod runs."""

import json
import os
import secrets
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import trustme
import yaml

from tests.support.servers import free_port, program
from tests.support.trueup import eventually

CHART = Path(__file__).parents[2] / "deploy/helm/trueup"
REQUIRED = {"repo": {"url": "https://example.com/team/infra"}, "owner": "platform"}
AUDIT = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    # A request is logged before it is answered.
    "omitStages": ["ResponseStarted", "ResponseComplete"],
    "rules": [{"level": "Metadata", "users": ["applier", "reader"]}],
}


class Cluster:
    def __init__(self, folder, stack):
        self.folder = folder
        self._port, self._authority, token = free_port(), trustme.CA(), secrets.token_hex()
        certificate = self._authority.issue_cert("127.0.0.1")
        self._authority.cert_pem.write_to_path(folder / "ca.crt")
        certificate.private_key_pem.write_to_path(folder / "key.pem")
        certificate.cert_chain_pems[0].write_to_path(folder / "server.crt")
        self.tokens = {"admin": token, "applier": secrets.token_hex(), "reader": secrets.token_hex()}
        groups = {"admin": "system:masters", "applier": "system:masters", "reader": "readers"}
        users = (f"{self.tokens[user]},{user},{user},{group}\n" for user, group in groups.items())
        (folder / "tokens.csv").write_text("".join(users))
        (folder / "audit.yaml").write_text(yaml.safe_dump(AUDIT))
        self.url = f"https://127.0.0.1:{self._port}"
        self.admin = self.kubeconfig("admin", token)

        etcd, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._start(
            stack,
            "etcd",
            *("--data-dir=etcd", "--unsafe-no-fsync", f"--initial-cluster=default={peers}"),
            *(f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"),
            *(f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"),
        )
        server = self._start(
            stack,
            "kube-apiserver",
            *(f"--etcd-servers={etcd}", f"--secure-port={self._port}", "--endpoint-reconciler-type=none"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--cert-dir=."),
            *("--tls-cert-file=server.crt", "--tls-private-key-file=key.pem"),
            *("--audit-policy-file=audit.yaml", "--audit-log-path=audit.log"),
            *("--token-auth-file=tokens.csv", "--authorization-mode=RBAC"),
            *("--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem"),
            *("--service-account-issuer=https://127.0.0.1", "--service-cluster-ip-range=10.0.0.0/24"),
        )
        ready = ("kubectl", "get", "--raw=/readyz")
        eventually(lambda: server.poll() is not None or self.attempt(*ready).returncode == 0, 120)
        assert server.poll() is None, (folder / "kube-apiserver.log").read_text()[-2000:]

    def _start(self, stack, name, *flags):
        with (self.folder / f"{name}.log").open("w") as log:
            command = [program("kubernetes", name), *flags]
            process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        stack.callback(process.wait)
        stack.callback(process.kill)
        return process

    def kubeconfig(self, user, token):
        server = {
            "server": self.url,
            "certificate-authority": f"{self.folder}/ca.crt",
        }
        config = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": user, "user": {"token": token}}],
        }
        (self.folder / user).write_text(yaml.safe_dump(config))
        (self.folder / user).chmod(0o600)
        return self.folder / user

    def attempt(self, name, *arguments, stdin=""):
        env = os.environ | {"KUBECONFIG": str(self.admin), "HOME": str(self.folder)}
        command = [program("kubernetes", name), *arguments]
        return subprocess.run(command, input=stdin, env=env, capture_output=True, text=True)

    def run(self, name, *arguments, stdin=""):
        """A warning fails too: that is how the server reports a pod that is not restricted."""
        done = self.attempt(name, *arguments, stdin=stdin)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def kubectl(self, *arguments, stdin=""):
        return self.run("kubectl", *arguments, stdin=stdin)

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "--output=json"))

    def namespace(self, name):
        metadata = {"name": name, "labels": {"pod-security.kubernetes.io/warn": "restricted"}}
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
        self.kubectl("apply", "--filename=-", stdin=json.dumps(namespace))

    def install(self, release, namespace, values):
        self.namespace(namespace)
        options = ["--install", f"--namespace={namespace}", "--values=-"]
        return self.run("helm", "upgrade", release, CHART, *options, stdin=json.dumps(REQUIRED | values))


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


@pytest.fixture(scope="session")
def agent_kubeconfig(cluster):
    """The service account that the chart makes, with the chart's own roles and no other."""
    cluster.namespace("shop")
    store = {"store": "kubernetes", "namespaces": ["default", "shop"]}
    cluster.install("trueup", "trueup-system", {"secrets": store})
    token = cluster.kubectl("create", "token", "trueup", "--namespace=trueup-system")
    return cluster.kubeconfig("agent", token.strip())


@pytest.fixture
def in_cluster(cluster, agent_kubeconfig, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(agent_kubeconfig))
    # Where the tests themselves run in a pod, its own service account would come first.
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    cluster.kubectl("delete", "secrets", "--all-namespaces", "--selector=owner!=helm")
    return cluster
