"""What is known of Kubernetes' own kinds without asking a cluster."""

_RBAC = "rbac.authorization.k8s.io"

_NAMESPACED = {
    "": "ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController"
    " ResourceQuota Secret Service ServiceAccount",
    "apps": "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
    "autoscaling": "HorizontalPodAutoscaler",
    "batch": "CronJob Job",
    "networking.k8s.io": "Ingress NetworkPolicy",
    "policy": "PodDisruptionBudget",
    _RBAC: "Role RoleBinding",
}
_CLUSTER_SCOPED = {
    "": "Namespace Node PersistentVolume",
    "admissionregistration.k8s.io": "MutatingWebhookConfiguration ValidatingAdmissionPolicy"
    " ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
    "apiextensions.k8s.io": "CustomResourceDefinition",
    "apiregistration.k8s.io": "APIService",
    "gateway.networking.k8s.io": "GatewayClass",
    "networking.k8s.io": "IPAddress IngressClass ServiceCIDR",
    "node.k8s.io": "RuntimeClass",
    "scheduling.k8s.io": "PriorityClass",
    "storage.k8s.io": "CSIDriver StorageClass VolumeAttributesClass",
    _RBAC: "ClusterRole ClusterRoleBinding",
}

COMPLETE_GROUPS = tuple(_NAMESPACED)
"""Those of which every kind is listed, so that any other is a slip."""


def is_namespaced(group: str, kind: str) -> bool | None:
    """None where only the cluster can tell."""
    if kind in _NAMESPACED.get(group, "").split():
        return True
    return False if kind in _CLUSTER_SCOPED.get(group, "").split() else None


def kinds_in(group: str) -> list[str]:
    return [*_NAMESPACED.get(group, "").split(), *_CLUSTER_SCOPED.get(group, "").split()]
