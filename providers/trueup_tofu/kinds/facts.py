"""What is known of Upbound's kinds beyond a plugin's schema: their types, names, secrets and references.

`upbound/` has a file for each cloud. A kind is a line, `SERVICE/KIND TYPE NAME [SECRET...]`, and under it
each of its references is one, ` FIELD SIBLING TARGET VALUE`. A `-` stands for the usual: the field's name
and `Ref`; the external name. The type lacks the plugin's name, and a target in the same cloud the cloud's.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from trueup import sdk

CLOUDS = {"aws": "aws", "azurerm": "azure", "google": "gcp"}
"""By plugin."""
BY_CLOUD, NOT_KNOWN = "cloud", "?"

_PLUGINS = {cloud: plugin for plugin, cloud in CLOUDS.items()}
_UPBOUND = re.compile(r"(?:(\w+)\.)?(aws|azure|gcp)(?:\.m)?\.upbound\.io")
_GENERIC = re.compile(r"([a-z0-9-]+)\.tofu(?:\.m)?\.trueup\.dev")


@dataclass(frozen=True)
class Link:
    path: tuple[str, ...]
    sibling: str
    target: str
    value: str
    """An attribute of the target, its external name, or `NOT_KNOWN`."""


@dataclass(frozen=True, kw_only=True)
class Known:
    plugin: str
    service: str = ""
    kind: str
    type: str
    name: str = BY_CLOUD
    """The attribute that the external name fills, `BY_CLOUD` or `NOT_KNOWN`."""
    secrets: tuple[tuple[str, ...], ...] = ()
    links: tuple[Link, ...] = ()


def provider_name(plugin: str) -> str:
    return CLOUDS.get(plugin, f"tofu-{plugin}")


def domains(plugin: str) -> tuple[str, str]:
    """For cluster-scoped kinds, and for namespaced ones."""
    if plugin in CLOUDS:
        return f"{CLOUDS[plugin]}.upbound.io", f"{CLOUDS[plugin]}.m.upbound.io"
    return f"{plugin}.tofu.trueup.dev", f"{plugin}.tofu.m.trueup.dev"


def plugin_for(group: str, kind: str) -> str | None:
    if generic := _GENERIC.fullmatch(group):
        return None if generic[1] in CLOUDS else generic[1]
    parts = _UPBOUND.fullmatch(group)
    if parts is None:
        return None
    plugin, service = _PLUGINS[parts[2]], parts[1] or ""
    is_config = not service and kind in ("ProviderConfig", "ClusterProviderConfig")
    return plugin if is_config or kind in kinds_of(plugin, service) else None


def by_id(kind_id: str) -> Known | None:
    prefix, _, kind = kind_id.partition("/")
    service, _, provider = prefix.rpartition(".")
    if provider in _PLUGINS:
        return kinds_of(_PLUGINS[provider], service).get(kind)
    return Known(plugin=provider.removeprefix("tofu-"), kind=kind, type=kind)


@cache
def services_of(plugin: str) -> Mapping[str, list[str]]:
    """Each kind as its lines, which are parsed only if the service is used."""
    text = files(__package__).joinpath("upbound", f"{CLOUDS[plugin]}.txt").read_text()
    services: dict[str, list[str]] = {}
    for lines in re.split(r"\n(?! )", text.rstrip()):
        services.setdefault(lines.partition("/")[0], []).append(lines)
    return services


@cache
def kinds_of(plugin: str, service: str) -> Mapping[str, Known]:
    return {it.kind: it for it in (_kind(plugin, lines) for lines in services_of(plugin).get(service, ()))}


def _kind(plugin: str, lines: str) -> Known:
    first, *references = lines.split("\n")
    label, type_, name, *secrets = first.split()
    service, _, kind = label.partition("/")
    return Known(
        plugin=plugin,
        service=service,
        kind=kind,
        type=f"{plugin}_{type_}",
        name=name,
        secrets=tuple(tuple(it.split(".")) for it in secrets),
        links=tuple(_link(CLOUDS[plugin], *it.split()) for it in references),
    )


def _link(cloud: str, field: str, sibling: str, target: str, value: str) -> Link:
    path, (service, _, kind) = tuple(field.split(".")), target.partition("/")
    return Link(
        path=path,
        sibling=f"{path[-1]}Ref" if sibling == "-" else sibling,
        target=target if "." in service else f"{service}.{cloud}/{kind}".lstrip("."),
        value=sdk.EXTERNAL_NAME if value == "-" else value,
    )
