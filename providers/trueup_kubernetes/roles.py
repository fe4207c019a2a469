"""For `trueup permissions`. A permission reads like `httproutes.gateway.networking.k8s.io:get`."""

import re
from collections import defaultdict
from collections.abc import Sequence

from trueup.sdk import Values
from trueup_kubernetes.address import Address


def prefix(address: Address) -> str:
    """With no cluster to ask, the plural is the one that nearly every kind has."""
    kind, _, group = address.type.lower().partition(".")
    plural = re.sub(r"(?<=[^aeiou])y$", "ie", kind) + ("es" if kind.endswith(("s", "x", "ch", "sh")) else "s")
    return f"{kind if kind == 'endpoints' else plural}.{group}:"


def cluster_role(permissions: Sequence[str]) -> Values:
    verbs = defaultdict(list)
    for permission in sorted(permissions):
        resource, _, verb = permission.partition(":")
        verbs[resource].append(verb)
    identity = {
        "apiGroups": [""],
        "resources": ["namespaces"],
        "resourceNames": ["kube-system"],
        "verbs": ["get"],
    }
    rules = [
        {
            "apiGroups": [resource.partition(".")[2]],
            "resources": [resource.partition(".")[0]],
            "verbs": allowed,
        }
        for resource, allowed in verbs.items()
    ]
    head = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
    return {**head, "metadata": {"name": "trueup-objects"}, "rules": [identity, *rules]}
