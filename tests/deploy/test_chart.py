"""The chart and the sidecars, given to a real API server that warns of any pod that is not restricted."""

import json
import subprocess

import pytest

from tests.support.kubernetes import CHART, REQUIRED
from tests.support.servers import program
from tests.support.variables import unknown_variables

pytestmark = pytest.mark.slow

POSTGRES = "postgresql://trueup:hunter2@db/trueup"
KEYS = {"existingSecret": "keys"}
EVERYTHING = {
    "repo": {"url": "git@example.com:a/b", "branch": "live", "path": "prod", "token": KEYS, "ssh": KEYS},
    "replicas": 3,
    "maxDeletes": 0,
    "postgres": {"url": POSTGRES},
    "secrets": {"store": "kubernetes", "clusterWide": True},
    "forge": {
        "kind": "github",
        "url": "https://example.com",
        "repo": "a/b",
        "token": KEYS,
        "webhookSecret": KEYS,
        "githubApp": {"id": 1234567, **KEYS},
    },
    "web": {"token": KEYS, "publicUrl": "https://trueup.example.com"},
    "notify": KEYS,
    "image": {"pullSecrets": ["pull"]},
    "serviceAccount": {"annotations": {"eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/trueup"}},
    "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
    "env": {"AWS_REGION": "eu-west-1"},
    "envFromSecrets": ["cloud"],
    "extraVolumes": [{"name": "ca", "configMap": {"name": "ca"}}],
    "extraVolumeMounts": [{"name": "ca", "mountPath": "/etc/ca"}],
    "podLabels": {"team": "platform"},
    "nodeSelector": {"pool": "system"},
    "tolerations": [{"operator": "Exists"}],
}
# Stands in for the Prometheus Operator's, and so checks no field.
SERVICE_MONITORS = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: ServiceMonitor, plural: servicemonitors}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""


def installed(cluster, namespace, values):
    """The pod, and its variables."""
    cluster.install("infra", namespace, values)
    rendered = cluster.run("helm", "get", "manifest", "infra", "-n", namespace)
    strictly = ["--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict"]
    cluster.kubectl("apply", *strictly, "--filename=-", stdin=rendered)
    pod = cluster.get("deployment", "infra-trueup", "-n", namespace)["spec"]["template"]["spec"]
    return pod, {it["name"]: it.get("value") or it["valueFrom"] for it in pod["containers"][0]["env"]}


def test_two_values_give_one_agent_whose_volume_outlives_the_release(cluster):
    pod, variables = installed(cluster, "least", {})

    assert pod["volumes"][0]["persistentVolumeClaim"] == {"claimName": "infra-trueup"}
    assert (variables["TRUEUP_OWNER"], variables["TRUEUP_STATE"]) == ("platform", "/var/lib/trueup/state")
    assert not pod["automountServiceAccountToken"]
    cluster.run("helm", "uninstall", "infra", "-n", "least")
    assert "deletionTimestamp" not in cluster.get("pvc", "infra-trueup", "-n", "least")["metadata"]


def test_replicas_with_every_value(cluster):
    cluster.kubectl("apply", "--filename=-", stdin=SERVICE_MONITORS)
    cluster.kubectl("wait", "--for=condition=Established", "--filename=-", stdin=SERVICE_MONITORS)

    pod, variables = installed(cluster, "trueup-system", EVERYTHING)

    assert unknown_variables(variables) == set()
    assert (variables["TRUEUP_MAX_DELETES"], variables["TRUEUP_GITHUB_APP_ID"]) == ("0", "1234567")
    assert variables["TRUEUP_WEB_TOKEN"] == {"secretKeyRef": {"name": "keys", "key": "web-token"}}
    state = variables["TRUEUP_STATE"]["secretKeyRef"]
    assert state["key"] in cluster.get("secret", state["name"], "-n", "trueup-system")["data"]
    assert "hunter2" not in json.dumps(pod)
    assert cluster.get("pvc", "-n", "trueup-system")["items"] == []
    (monitor,) = cluster.get("servicemonitors", "-n", "trueup-system", "--selector=release=prometheus")[
        "items"
    ]
    service = cluster.get("service", "infra-trueup", "-n", "trueup-system")
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    account = "--as=system:serviceaccount:trueup-system:infra-trueup"
    assert cluster.kubectl("auth", "can-i", "update", "secrets", "-n", "default", account) == "yes\n"


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"owner": ""}, "owner is required"),
        ({"repo": {}}, "repo.url is required"),
        ({"repo": {"url": "https://me:token@example.com/a"}}, "has a password in it"),
        ({"owner": "Not Valid"}, "does not match"),
        ({"replica": 2}, "replica"),
        ({"replicas": 2, "secrets": {"store": "kubernetes"}}, "needs PostgreSQL"),
        ({"replicas": 2, "postgres": {"url": POSTGRES}}, "needs a shared secret store"),
        ({"secrets": {"store": "kubernetes"}}, "could name the agent's own Secrets"),
        ({"env": {"TRUEUP_STATE": POSTGRES}}, "set by another of the chart's values"),
    ],
)
def test_values_that_cannot_work_are_refused(values, cause):
    command = [program("kubernetes", "helm"), "template", CHART, "--values=-"]
    done = subprocess.run(command, input=json.dumps(REQUIRED | values), capture_output=True, text=True)

    assert done.returncode == 1
    assert cause in done.stderr


def test_the_sidecars_are_accepted(cluster):
    cluster.namespace("sidecars")
    files = f"--filename={CHART.parents[1]}/sidecars"

    made = cluster.kubectl("create", "--dry-run=server", "--validate=strict", "-n", "sidecars", files)

    assert made.count("deployment.apps/") == 2
