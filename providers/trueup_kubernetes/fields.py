"""What an Object says. `references` and `managementPolicy` are read by the agent."""

from typing import Annotated, Any, Literal

from trueup.sdk import Embedded, Fields, Required, Unobserved

_Needed = Annotated[str | None, Required(always=True)]


class ObjectFields(Fields):
    manifest: Annotated[dict[str, Any] | None, Required(always=True), Embedded()] = None
    """The object. Its name defaults to the Object's, and so does its namespace."""
    deletion_propagation_policy: Annotated[
        Literal["Background", "Foreground", "Orphan"] | None, Unobserved()
    ] = None
    """What becomes of the objects that it owns when it is deleted. Background, unless given."""


class Readiness(Fields):
    unsupported = ("celQuery", "noRequeue")

    policy: Literal["SuccessfulCreate", "DeriveFromObject", "AllTrue", "DeriveFromCelQuery"] | None = None
    """Ready once it exists, by its Ready condition, or by all its conditions. A CEL query is refused."""


class ConnectionDetail(Fields):
    unsupported = ("resourceVersion", "uid")

    api_version: _Needed = None
    kind: _Needed = None
    name: _Needed = None
    namespace: str | None = None
    field_path: _Needed = None
    to_connection_secret_key: _Needed = None


class ObjectSpec(Fields):
    connection_details: list[ConnectionDetail] | None = None
    """Fields of any objects in the cluster, for the connection secret. A Secret's data is decoded."""
    readiness: Readiness | None = None
    watch: bool | None = None
    """Only false: a change in the cluster is seen at the next drift check."""
