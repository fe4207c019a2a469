"""Why an object cannot be used yet."""

from trueup.sdk import Values, get_path
from trueup_kubernetes.address import Address

USUAL = "usual"
"""The policy of a plain object. It keeps the agent looking while its Composition is waiting."""

_DECISIVE = {"Deployment.apps": "Available", "Job.batch": "Complete"}


def hindrance(live: Values, policy: str | None) -> str:
    """Empty if it is ready."""
    listed = get_path(live, ("status", "conditions"))
    conditions = (
        {it.get("type"): it for it in listed if isinstance(it, dict)} if isinstance(listed, list) else {}
    )
    if policy == "AllTrue":
        needed = list(conditions) or ["any"]
    elif policy == "DeriveFromObject":
        needed = ["Ready"]
    elif policy == USUAL:
        decisive = _DECISIVE.get(Address.of(live).type)
        needed = [decisive] if decisive else [it for it in conditions if it == "Ready"]
    else:
        needed = []

    for name in needed:
        if name not in conditions:
            return "it has no conditions yet" if name == "any" else f"it has no condition {name} yet"
        if conditions[name].get("status") != "True":
            reason = conditions[name].get("reason")
            return f"its condition {name} is {conditions[name].get('status')}" + (
                f" ({reason})" if reason else ""
            )
    return ""
