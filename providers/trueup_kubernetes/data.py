"""Which objects can be deleted and made again from their manifests with nothing lost. Doubt says no."""

from trueup_kubernetes.address import Address

_GROUPS_FREE_OF_DATA = {
    *("admissionregistration.k8s.io", "apiregistration.k8s.io", "autoscaling", "batch"),
    *("gateway.networking.k8s.io", "networking.k8s.io", "node.k8s.io", "policy"),
    *("rbac.authorization.k8s.io", "scheduling.k8s.io"),
}
_FREE_OF_DATA = {
    *("ConfigMap", "Endpoints", "LimitRange", "PodTemplate", "ResourceQuota", "Service", "ServiceAccount"),
    *("DaemonSet.apps", "Deployment.apps", "ReplicaSet.apps", "StorageClass.storage.k8s.io"),
}


def holds_data(address: Address) -> bool:
    return address.type not in _FREE_OF_DATA and address.type.partition(".")[2] not in _GROUPS_FREE_OF_DATA
