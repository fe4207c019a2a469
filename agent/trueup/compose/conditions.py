"""Reading the conditions of an observed object."""

from trueup.compose.fieldpaths import peek
from trueup.manifests.plain import Json


def condition_status(body: Json, condition_type: str) -> str:
    conditions = peek(body, "status", "conditions")
    for condition in conditions if isinstance(conditions, list) else ():
        if isinstance(condition, dict) and condition.get("type") == condition_type:
            return str(condition.get("status"))
    return "Unknown"
