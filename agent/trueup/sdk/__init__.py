"""Everything that a provider imports. This is Trueup's only public Python API."""

from trueup.sdk.api import ApiMapping
from trueup.sdk.code import Safe, Supplies
from trueup.sdk.comparisons import AtLeast, Comparison, IgnoreCase, JsonDocument, JsonPolicy, MinimumVersion
from trueup.sdk.errors import AlreadyExists, Busy, CloudError, Denied, Refusal, Rejected, Throttled
from trueup.sdk.kind import Kind, Unique, Versions
from trueup.sdk.listed import Listed
from trueup.sdk.markers import (
    EXTERNAL_NAME,
    Api,
    Default,
    Embedded,
    FormerName,
    Immutable,
    Meaningful,
    Reference,
    Required,
    Secret,
    Sticky,
    Tags,
    Unobserved,
    Unordered,
)
from trueup.sdk.permissions import Grant, Permissions
from trueup.sdk.provider import Connection, Provider
from trueup.sdk.resource import F, FieldChange, Found, Loss, Patch, Reading, Resource, Result
from trueup.sdk.schema import Field, Fields, Schema, SecretKeyRef, Shape, schema_of
from trueup.sdk.values import Path, Values, format_path, get_path, parse_path, with_path, without_nulls

__all__ = [
    "EXTERNAL_NAME",
    "AlreadyExists",
    "Api",
    "ApiMapping",
    "AtLeast",
    "Busy",
    "CloudError",
    "Comparison",
    "Connection",
    "Default",
    "Denied",
    "Embedded",
    "F",
    "Field",
    "FieldChange",
    "Fields",
    "FormerName",
    "Found",
    "Grant",
    "IgnoreCase",
    "Immutable",
    "JsonDocument",
    "JsonPolicy",
    "Kind",
    "Listed",
    "Loss",
    "Meaningful",
    "MinimumVersion",
    "Patch",
    "Path",
    "Permissions",
    "Provider",
    "Reading",
    "Reference",
    "Refusal",
    "Rejected",
    "Required",
    "Resource",
    "Result",
    "Safe",
    "Schema",
    "Secret",
    "SecretKeyRef",
    "Shape",
    "Sticky",
    "Supplies",
    "Tags",
    "Throttled",
    "Unique",
    "Unobserved",
    "Unordered",
    "Values",
    "Versions",
    "format_path",
    "get_path",
    "parse_path",
    "schema_of",
    "with_path",
    "without_nulls",
]
