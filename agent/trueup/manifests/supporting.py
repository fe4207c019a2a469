"""Reading the manifests that are not managed resources: ProviderConfig, Provider, Secret and Usage."""

import base64
import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from trueup.catalog import Catalog, UnknownKind
from trueup.manifests.fields import FieldReader
from trueup.manifests.metadata import SECRET_KEY, read_header, settle_secret_refs
from trueup.manifests.nodes import Mapping
from trueup.manifests.objects import Key, Object, Package, Pattern, ProviderConfig, Usage
from trueup.manifests.plugins import check_pin, is_plugin
from trueup.sdk import Fields, Path, Provider, Required, schema_of
from trueup.spelling import did_you_mean

_Needed = Annotated[str | None, Required(always=True)]
_PACKAGE = re.compile(r"(?:[^\s@]+/)?(?P<name>[^\s/:@]+)(?::(?P<tag>[\w.+-]+))?(?P<digest>@sha256:\w{64})?")
_EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+].+)?")


def read_config(reader: FieldReader, document: Mapping, provider: Provider, namespaced: bool) -> Object:
    header = read_header(reader, document, namespaced=namespaced)
    schema = schema_of(provider.config_model)
    spec = reader.read(document, ("spec",), schema)
    settle_secret_refs(reader, schema, spec, ("spec",), header["key"].namespace, confined=False)
    return ProviderConfig(**header, provider=provider.name, spec=spec)


class _Named(Fields):
    api_version: str | None = None
    kind: str | None = None
    name: _Needed = None


class PackageSpec(Fields):
    """All but `package` tune Crossplane's own pods, and have nothing to act on here."""

    package: _Needed = None
    common_labels: dict[str, str] | None = None
    controller_config_ref: _Named | None = None
    ignore_crossplane_constraints: bool | None = None
    package_pull_policy: Literal["Always", "IfNotPresent", "Never"] | None = None
    package_pull_secrets: list[_Named] | None = None
    revision_activation_policy: Literal["Automatic", "Manual"] | None = None
    revision_history_limit: int | None = None
    runtime_config_ref: _Named | None = None
    skip_dependency_resolution: bool | None = None


def read_package(reader: FieldReader, document: Mapping, catalog: Catalog) -> Object:
    header = read_header(reader, document, namespaced=False)
    package = reader.read(document, ("spec",), schema_of(PackageSpec)).get("package", "")
    if is_plugin(package, catalog):
        return Package(**header, package=package, built_in=False, is_plugin=check_pin(reader, package))
    at, parts = reader.place(("spec", "package")), _PACKAGE.fullmatch(package)
    if parts is None:
        if package:
            reader.error(("spec", "package"), "must read like REGISTRY/ORGANISATION/NAME:v1.2.3")
        return Package(**header, package=package, built_in=False)

    built_in = any(name in parts["name"].split("-") for name in catalog.providers)
    if not parts["digest"] and not _EXACT_VERSION.fullmatch(parts["tag"] or ""):
        floats = f"the floating tag :{parts['tag']}" if parts["tag"] else "no tag, so its version is floating"
        reader.report.warn(at, f"{header['key']} has {floats}; pin an exact version, such as :v1.8.0")
    if not built_in:
        reader.report.warn(at, f"Trueup has no provider for {parts['name']}, so its kinds cannot be used")
    return Package(**header, package=package, built_in=built_in)


@dataclass(frozen=True, kw_only=True)
class GitSecret(Object):
    """Unlike other objects, this is never put into the state."""

    data: dict[str, str] = field(repr=False)


class _SecretBody(Fields):
    data: dict[str, str] | None = None
    string_data: dict[str, str] | None = None
    type: str | None = None
    immutable: bool | None = None


def read_secret(reader: FieldReader, document: Mapping) -> Object:
    """No message names a key: a slip such as a missing space can make a value part of one."""
    schema, report = schema_of(_SecretBody), reader.report
    body = document.without(*(document.items.keys() - schema.fields.keys()))
    for name in document.without(*schema.fields, "apiVersion", "kind", "metadata", "status").items:
        report.error(document.keys[name], f"unknown field in a Secret{did_you_mean(name, schema.fields)}")
    head = document.without(*(document.items.keys() - {"apiVersion", "kind", "metadata"}))
    header = read_header(reader, head, namespaced=True)

    for name in ("data", "stringData"):
        if isinstance(entries := body.get(name), Mapping):
            bad = [key for key in entries.items if not SECRET_KEY.fullmatch(key) or not entries.get(key)]
            for key in bad:
                report.error(
                    entries.keys[key], "write `key: value`, with only letters, digits and -_. in a key"
                )
            body.items[name] = entries.without(*bad)
    values = reader.read_node(body, (), schema)

    data = {}
    for key, encoded in values.get("data", {}).items():
        try:
            data[key] = base64.b64decode("".join(encoded.split()), validate=True).decode()
        except ValueError:
            reader.error(("data", key), "is not base64 of UTF-8 text; plain text goes under stringData")
    data.update(values.get("stringData", {}))

    warning = f"{header['key']} is readable by all who can read the repository; move it to the secret store"
    reader.report.warn(document.at, warning)
    return GitSecret(**header, data=data)


class _ResourceRef(Fields):
    name: _Needed = None
    namespace: str | None = None


class _ResourceSelector(Fields):
    match_labels: dict[str, str] | None = None
    match_controller_ref: bool | None = None
    namespace: str | None = None


class _End(Fields):
    api_version: _Needed = None
    kind: _Needed = None
    resource_ref: _ResourceRef | None = None
    resource_selector: _ResourceSelector | None = None


class _UsageSpec(Fields):
    of: Annotated[_End | None, Required(always=True)] = None
    by: _End | None = None
    reason: str | None = None
    # A deletion that a Usage stops always goes on when the Usage ends, since Git still asks for it.
    replay_deletion: bool | None = None


def read_usage(
    reader: FieldReader, document: Mapping, catalog: Catalog, namespaced: bool, parent: Key | None = None
) -> Object | None:
    """`parent` is the composite that composes it."""
    errors = reader.report.errors
    header = read_header(reader, document, namespaced=namespaced)
    spec = reader.read(document, ("spec",), schema_of(_UsageSpec))
    if reader.report.errors > errors:
        return None
    if not spec.get("by") and not spec.get("reason"):
        reader.error(("spec",), "needs `by` or `reason`")

    ends = {
        end: _pattern(reader, ("spec", end), spec[end], header["key"].namespace, catalog, parent)
        for end in ("of", "by")
        if end in spec
    }
    of = ends["of"]
    return Usage(**header, of=of, by=ends.get("by"), reason=spec.get("reason", "")) if of else None


def _pattern(
    reader: FieldReader, path: Path, end: dict[str, Any], home: str, catalog: Catalog, parent: Key | None
) -> Pattern | None:
    group, _, version = end["apiVersion"].rpartition("/")
    # Whether an XRD defines any other kind shows only with the whole commit in view.
    kind_id = f"{group}/{end['kind']}"
    try:
        if group in catalog.groups:
            kind_id = catalog.served(group, version, end["kind"])[0].id
    except UnknownKind as error:
        reader.report.error(reader.place((*path, error.field)), str(error))
        return None

    target = end.get("resourceRef") or end.get("resourceSelector") or {}
    if not (target.get("name") or target.get("matchLabels") or target.get("matchControllerRef")):
        reader.error(path, "needs resourceRef, or a resourceSelector with matchLabels")
        return None
    if target.get("matchControllerRef") and parent is None:
        reader.error((*path, "resourceSelector", "matchControllerRef"), "can match only inside a Composition")
    return Pattern(
        kind_id=kind_id,
        namespace=target.get("namespace") or home,
        name=target.get("name"),
        labels=target.get("matchLabels", {}),
        parent=parent if target.get("matchControllerRef") else None,
    )
