"""The providers that are installed, and their kinds. A service's module is loaded when first named.

Which plugins are on is for each commit to say, so `with_plugins` gives a catalog that has their kinds too.
Nothing that concerns plugins is imported until a manifest or a record calls for it.
"""

import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import entry_points
from typing import Any

from trueup.errors import TrueupError
from trueup.sdk import CloudError, Kind, PluginHost, Provider
from trueup.spelling import did_you_mean, listing

AnyKind = Kind[Any, Any]

_PLUGIN_GROUP = re.compile(r"(.+\.)?((aws|azure|gcp)(\.m)?\.upbound\.io|tofu(\.m)?\.trueup\.dev)")
_PLUGIN_KIND = re.compile(r"((\w+\.)?(aws|azure|gcp)|tofu-[\w-]+)/\w+")
# Seconds until a plugin that cannot be opened is tried again. The mirror may have been mended by then.
_TROUBLE_LASTS = 5.0


class UnknownKind(TrueupError):
    def __init__(self, message: str, field: str = "kind") -> None:
        super().__init__(message)
        self.field = field


@dataclass(frozen=True, kw_only=True)
class Entry:
    provider: Provider
    service: str
    kind: AnyKind

    @property
    def id(self) -> str:
        """The same for a kind's cluster-scoped and namespaced forms: `s3.aws/Bucket`."""
        return f"{_under(self.service, self.provider.name)}/{self.kind.name}"

    def group(self, namespaced: bool = False) -> str:
        return _under(self.service, self.provider.namespaced_domain if namespaced else self.provider.domain)

    def versions(self, namespaced: bool = False) -> tuple[str, ...]:
        return self.kind.versions.namespaced if namespaced else self.kind.versions.cluster


class Catalog:
    def __init__(self, providers: Iterable[Provider]) -> None:
        self._built_in = {provider.name: provider for provider in providers}
        self._plugins: dict[str, Provider] = {}
        self.troubles: dict[str, str] = {}
        """By package, why a plugin that is switched on cannot be used."""
        self._index()

        # The rest is shared with every catalog that is derived from this one.
        self._root = self
        self._services: dict[tuple[Provider, str], Mapping[str, Entry]] = {}
        self._derived: dict[frozenset[str], tuple[Catalog, float]] = {}
        self._deriving = threading.Lock()
        self._in_force: Callable[[], Iterable[str]] = tuple

    @classmethod
    def installed(cls) -> "Catalog":
        return cls(_installed_providers())

    def __iter__(self) -> Iterator[Entry]:
        for name in sorted(self.providers):
            services = {it for provider in self._layers(name) for it in provider.services}
            for service in sorted(services):
                yield from self._kinds(name, service).values()

    def get(self, kind_id: str) -> Entry | None:
        prefix, _, name = kind_id.partition("/")
        service, _, provider_name = prefix.rpartition(".")
        return self._find(provider_name, service, name)

    def __getitem__(self, kind_id: str) -> Entry:
        """For a kind that has been served before, though its plugin may have been switched off since."""
        entry = self.get(kind_id) or self._of_plugin(kind_id)
        if entry is None:
            raise UnknownKind(f"no installed provider has the kind {kind_id}; install it again")
        return entry

    def served(self, group: str, version: str, name: str) -> tuple[Entry, bool]:
        """The kind that a manifest names, and whether in its namespaced form."""
        provider, service, namespaced = self.groups[group]
        entry = self._find(provider.name, service, name)
        if entry is None:
            kinds = self._kinds(provider.name, service)
            hint = did_you_mean(name, kinds) or f"; it has {listing(kinds, 12)}"
            raise self.lacks_plugin(group, name) or UnknownKind(
                f"Trueup has no kind {name!r} in {group}{hint}"
            )
        versions = entry.versions(namespaced)
        if version not in versions:
            message = f"{name} of {group} has no version {version!r}; use {listing(versions, word='or')}"
            raise UnknownKind(message, "apiVersion")
        return entry, namespaced

    def with_plugins(self, packages: Iterable[str]) -> "Catalog":
        """The built-in kinds and those of just these plugins. The same packages give the same object."""
        root, wanted = self._root, frozenset(packages)
        if not wanted:
            return root
        known = root._derived.get(wanted)
        if known and not known[0].troubles:
            return known[0]
        with root._deriving:
            known = root._derived.get(wanted)
            if known is None or (known[0].troubles and time.monotonic() > known[1] + _TROUBLE_LASTS):
                fresh = root._derive(wanted)
                is_same = known is not None and known[0].troubles == fresh.troubles
                known = root._derived[wanted] = known[0] if known and is_same else fresh, time.monotonic()
        return known[0]

    def follow(self, in_force: Callable[[], Iterable[str]]) -> None:
        """Have `catalog[kind_id]` use the plugins in force at the time. No manifest is read by them."""
        self._in_force = in_force

    def lacks_plugin(self, group: str, kind: str) -> UnknownKind | None:
        """The error for a kind that a plugin would serve."""
        package = self.host.package_for(group, kind) if _PLUGIN_GROUP.fullmatch(group) else None
        if package is None:
            return None
        name = plugin_name(package)
        if broken := [it for it in self.troubles if plugin_name(it) == name]:
            return UnknownKind(f"{kind} of {group} needs the plugin {broken[0]}, which cannot be used")
        if present := [it for it in self._plugins.values() if it.plugin and plugin_name(it.plugin) == name]:
            is_generic = group.endswith(".trueup.dev")
            lacking = f"{kind} of {group} is not in {present[0].plugin}; it may need another version"
            return None if is_generic else UnknownKind(lacking)
        return UnknownKind(
            f"{kind} of {group} is not built in. To have a plugin manage it, give --plugin-dir and add:"
            f" {{apiVersion: pkg.crossplane.io/v1, kind: Provider, metadata: {{name: {name}-plugin}},"
            f' spec: {{package: "{package}"}}}}'
        )

    @cached_property
    def host(self) -> PluginHost:
        if self._root is not self:
            return self._root.host
        for point in entry_points(group="trueup.plugins"):
            host: PluginHost = point.load()(self._built_in)
            return host
        raise TrueupError("this installation of Trueup cannot run plugins; install it again")

    def _index(self) -> None:
        self.providers = self._plugins | self._built_in
        self.groups = {
            _under(service, domain): (provider, service, domain == provider.namespaced_domain)
            for provider in (*self._plugins.values(), *self._built_in.values())
            for service in provider.services
            for domain in (provider.domain, provider.namespaced_domain)
        }

    def _derive(self, packages: Iterable[str]) -> "Catalog":
        derived = copy(self)
        derived._plugins, derived.troubles = {}, {}
        for package in sorted(packages):
            try:
                provider = self.host.open(package)
            except CloudError as error:
                derived.troubles[package] = str(error)
                continue
            if (first := derived._plugins.setdefault(provider.name, provider)) is not provider:
                derived.troubles[package] = f"{first.plugin} is switched on too; keep one of the two"
        derived._index()
        return derived

    def _of_plugin(self, kind_id: str) -> Entry | None:
        if not _PLUGIN_KIND.fullmatch(kind_id):
            return None
        current = self.with_plugins(self._in_force()) if self._root is self else self
        if entry := current.get(kind_id):
            return entry
        why = "; ".join(current.troubles.values()) or "no Provider in Git switches on a plugin that has it"
        dormant = self.host.dormant(kind_id, why)
        service = kind_id.partition("/")[0].rpartition(".")[0]
        return Entry(provider=dormant[0], service=service, kind=dormant[1]) if dormant else None

    def _layers(self, name: str) -> list[Provider]:
        """The built-in one comes first, so that a native kind is used wherever there is one."""
        return [it[name] for it in (self._built_in, self._plugins) if name in it]

    def _find(self, provider_name: str, service: str, name: str) -> Entry | None:
        for layer in (self._built_in, self._plugins):
            provider = layer.get(provider_name)
            if (
                provider
                and service in provider.services
                and (entry := self._service(provider, service).get(name))
            ):
                return entry
        return None

    def _kinds(self, provider_name: str, service: str) -> dict[str, Entry]:
        kinds: dict[str, Entry] = {}
        for provider in (it for it in self._layers(provider_name) if service in it.services):
            kinds |= {name: it for name, it in self._service(provider, service).items() if name not in kinds}
        return kinds

    def _service(self, provider: Provider, service: str) -> Mapping[str, Entry]:
        if (provider, service) not in self._services:
            entries = (Entry(provider=provider, service=service, kind=it) for it in provider.kinds(service))
            self._services[provider, service] = {it.kind.name: self._offered(it) for it in entries}
        return self._services[provider, service]

    def _offered(self, entry: Entry) -> Entry:
        return entry


def plugin_name(package: str) -> str:
    """`aws`, of `registry.terraform.io/hashicorp/aws:6.46.0`."""
    return package.rpartition("/")[2].partition(":")[0]


def _under(service: str, name: str) -> str:
    return f"{service}.{name}" if service else name


@cache
def _installed_providers() -> tuple[Provider, ...]:
    # Finding them reads the metadata of every installed package.
    return tuple(point.load() for point in entry_points(group="trueup.providers"))
