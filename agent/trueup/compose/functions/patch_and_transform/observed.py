"""What a template learns from its resource once that exists: readiness and connection details."""

from trueup.compose.conditions import condition_status
from trueup.compose.fieldpaths import BadPath, NotFound, describe, parse, read
from trueup.compose.functions.patch_and_transform.forms import ConnectionDetail, ReadinessCheck
from trueup.compose.functions.patch_and_transform.go_format import as_json
from trueup.compose.protocol import Resource
from trueup.manifests.plain import Json


def is_ready(checks: list[ReadinessCheck], body: Json) -> bool:
    """Raises ValueError for a check that meets a value of the wrong type."""
    if not checks:
        return condition_status(body, "Ready") == "True"
    return all(_passes(check, body) for check in checks)


def connection_details(details: list[ConnectionDetail], resource: Resource) -> dict[str, bytes]:
    found = {}
    for detail in details:
        if (value := _detail(detail, resource)) is not None:
            found[detail.name or detail.from_connection_secret_key or ""] = value
    return found


def _passes(check: ReadinessCheck, body: Json) -> bool:
    if check.type == "None":
        return True
    if check.type == "MatchCondition" and check.match_condition:
        return condition_status(body, check.match_condition.type) == check.match_condition.status
    try:
        value = read(body, parse(check.field_path or ""))
    except NotFound:
        return False
    if check.type == "NonEmpty":
        return True

    wanted = {
        "MatchString": check.match_string,
        "MatchInteger": check.match_integer,
        "MatchTrue": True,
        "MatchFalse": False,
    }[check.type]
    if describe(value) != describe(wanted):
        raise ValueError(f"{check.field_path} is {describe(value)}, not {describe(wanted)}")
    return bool(value == wanted)


def _detail(detail: ConnectionDetail, resource: Resource) -> bytes | None:
    if detail.source == "value":
        return (detail.value or "").encode()
    if detail.source == "from_connection_secret_key":
        return resource.connection.get(detail.from_connection_secret_key or "")
    try:
        value = read(resource.body, parse(detail.from_field_path or ""))
    except (NotFound, BadPath):
        return None
    return (value if isinstance(value, str) else as_json(value)).encode()
