"""function-auto-ready: a resource that no step has judged is ready when it says so itself."""

from dataclasses import replace
from typing import Any, Self

from pydantic import model_validator

from trueup.compose.conditions import condition_status
from trueup.compose.fieldpaths import peek
from trueup.compose.functions.inputs import FormFunction, Input
from trueup.compose.protocol import Request, Response
from trueup.manifests.forms import Mistake
from trueup.manifests.plain import Json

# Kubernetes' own kinds have no Ready condition. These have no status to wait for at all.
_READY_AT_ONCE = frozenset(
    {
        *(("v1", kind) for kind in ("ConfigMap", "Namespace", "Secret", "ServiceAccount")),
        *(
            ("rbac.authorization.k8s.io/v1", kind)
            for kind in ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")
        ),
    }
)


class _Input(Input):
    ttl: str | None = None
    cel_health_check_customization: Any = None
    cel_health_check_customization_from: Any = None

    @model_validator(mode="after")
    def _honoured(self) -> Self:
        for name in self.model_fields_set:
            if name.startswith("cel_"):
                message = "is not built in; run the function yourself, and give its address with --function"
                raise Mistake(message, str(type(self).model_fields[name].alias))
        return self


class AutoReady(FormFunction[_Input]):
    form = _Input

    def respond(self, request: Request, given: _Input) -> Response:
        resources = dict(request.desired.resources)
        for name, observed in request.observed.resources.items():
            if name in resources and resources[name].ready is None and _is_ready(observed.body):
                resources[name] = replace(resources[name], ready=True)
        return Response(desired=replace(request.desired, resources=resources), context=request.context)


def _is_ready(body: Json) -> bool:
    match str(body.get("apiVersion")), str(body.get("kind")):
        case known if known in _READY_AT_ONCE:
            return True
        case "v1", "Service" if peek(body, "spec", "type") != "LoadBalancer":
            return True
        case ("v1", "Service") | ("networking.k8s.io/v1", "Ingress"):
            return bool(peek(body, "status", "loadBalancer", "ingress"))
        case "v1", "PersistentVolumeClaim":
            return bool(peek(body, "status", "phase") == "Bound")
        case "batch/v1", "Job":
            return condition_status(body, "Complete") == "True"
        case "apps/v1", "Deployment":
            available = condition_status(body, "Available") == "True"
            return available and _all_replicas(body, "updatedReplicas", "availableReplicas")
        case "apps/v1", "StatefulSet":
            updated = peek(body, "status", "currentRevision") == peek(body, "status", "updateRevision")
            return updated and _all_replicas(body, "readyReplicas", "currentReplicas")
    return condition_status(body, "Ready") == "True"


def _all_replicas(body: Json, *counts: str) -> bool:
    wanted = peek(body, "spec", "replicas")
    return all((peek(body, "status", count) or 0) == (1 if wanted is None else wanted) for count in counts)
