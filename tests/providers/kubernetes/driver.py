"""Manifests for a cluster, and a way to that cluster which has none of Trueup's code."""

import json
import secrets
import ssl
from base64 import b64encode
from pathlib import Path

import httpx
import yaml

from tests.support.compositions import document
from tests.support.manifests import manifest
from tests.support.trueup import eventually

GATEWAY = "gateway.networking.k8s.io"
ROUTE_CRD = yaml.safe_load((Path(__file__).parent / "httproute.yaml").read_text())
_CLUSTER_SCOPED = ("Namespace", "CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding", "Zone")


def body(api_version, kind, name, namespace=None, **rest):
    metadata = {"name": name, "namespace": namespace, **rest.pop("metadata", {})}
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {k: v for k, v in metadata.items() if v},
        **rest,
    }


def held(inner, name=None, **rest):
    """An Object around it, in v2 form if it is given a namespace."""
    version = "m.crossplane.io/v1alpha1" if rest.get("namespace") else "crossplane.io/v1alpha2"
    return manifest(
        f"kubernetes.{version}", "Object", name or inner["metadata"]["name"], {"manifest": inner}, **rest
    )


def config(source="Secret", name="default", **spec):
    secret = (
        {"secretRef": {"namespace": "clusters", "name": name, "key": "kubeconfig"}}
        if source == "Secret"
        else {}
    )
    spec = {"credentials": {"source": source, **secret}, **spec}
    return document("kubernetes.crossplane.io/v1alpha1", "ProviderConfig", {"name": name}, spec=spec)


def kubeconfig(cluster, user):
    return yaml.safe_dump(
        {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
        }
    )


def crd(kind, group, scope="Namespaced"):
    plural, anything = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": anything}}
    spec = {"group": group, "names": {"kind": kind, "plural": plural}, "scope": scope, "versions": [version]}
    return body("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec)


def encoded(text):
    return b64encode(text.encode()).decode()


class Kube:
    """One test's namespace."""

    def __init__(self, cluster):
        self.namespace = f"test-{secrets.token_hex(4)}"
        self._cluster = cluster
        self._http = httpx.Client(
            base_url=cluster.url,
            verify=ssl.create_default_context(cafile=cluster.folder / "ca.crt"),
            headers={"Authorization": f"Bearer {cluster.tokens['admin']}"},
            timeout=60,
        )
        self.apply(body("v1", "Namespace", self.namespace))
        self.forget()

    def close(self):
        self._http.close()

    def kubeconfig(self, user):
        authority = encoded((self._cluster.folder / "ca.crt").read_text())
        server = {"server": self._cluster.url, "certificate-authority-data": authority}
        return kubeconfig(server, {"token": self._cluster.tokens[user]})

    def route(self, name="web", **spec):
        rule = {"backendRefs": [{"name": "web", "port": 80}]}
        usual = {"parentRefs": [{"name": "edge"}], "hostnames": ["shop.example.org"], "rules": [rule]}
        spec = {name: it for name, it in (usual | spec).items() if it is not None}
        return body(f"{GATEWAY}/v1", "HTTPRoute", name, self.namespace, spec=spec)

    def core(self, kind, name, **rest):
        return body("v1", kind, name, self.namespace, **rest)

    def deployment(self, container=None, selector="web"):
        pod = {"containers": [{"name": "web", "image": "web:1", **(container or {})}]}
        labels = {"app": selector}
        spec = {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        }
        return body("apps/v1", "Deployment", "web", self.namespace, spec=spec)

    def install(self, definition):
        self.apply(definition)
        names, spec = definition["spec"]["names"], definition["spec"]
        eventually(lambda: self._http.get(f"apis/{spec['group']}/v1/{names['plural']}").is_success)
        eventually(lambda: names["kind"] in self._http.get(f"apis/{spec['group']}/v1").text)

    def get(self, it):
        reply = self._http.get(self._path(it))
        return None if reply.status_code == 404 else reply.raise_for_status().json()

    def apply(self, it, manager="someone"):
        self._patch(it, "apply-patch+yaml", it, params={"fieldManager": manager, "force": "true"})

    def edit(self, it, changes, subresource=""):
        self._patch(it, "merge-patch+json", changes, subresource, params={"fieldManager": "kubectl-edit"})

    def report(self, it, **conditions):
        listed = [{"type": name, "status": status} for name, status in conditions.items()]
        self.edit(it, {"status": {"conditions": listed}}, "/status")

    def delete(self, it):
        self._http.delete(self._path(it)).raise_for_status()

    def forget(self):
        self._seen = len(self._log())

    @property
    def requests(self):
        """Trueup's, since `forget`."""
        return [(it["verb"], it["requestURI"]) for it in map(json.loads, self._log()[self._seen :])]

    @property
    def writes(self):
        """Dry runs too."""
        return [uri for verb, uri in self.requests if verb not in ("get", "list")]

    def _log(self):
        log = self._cluster.folder / "audit.log"
        return log.read_text().splitlines() if log.exists() else []

    def _patch(self, it, sort, content, subresource="", **more):
        headers = {"Content-Type": f"application/{sort}"}
        reply = self._http.patch(
            self._path(it) + subresource, headers=headers, content=json.dumps(content), **more
        )
        assert reply.is_success, reply.text

    def _path(self, it):
        root = "apis" if "/" in it["apiVersion"] else "api"
        scope = (
            ""
            if it["kind"] in _CLUSTER_SCOPED
            else f"namespaces/{it['metadata'].get('namespace', self.namespace)}/"
        )
        return f"{root}/{it['apiVersion']}/{scope}{it['kind'].lower()}s/{it['metadata']['name']}"
