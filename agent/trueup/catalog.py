"""The providers that are installed, and their kinds. A service's module is loaded when first named."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from trueup.errors import TrueupError
from trueup.sdk import Kind, Provider
from trueup.spelling import did_you_mean, listing

AnyKind = Kind[Any, Any]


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
        self.providers = {provider.name: provider for provider in providers}
        self._services: dict[tuple[str, str], Mapping[str, Entry]] = {}
        self.groups = {
            _under(service, domain): (provider, service, domain == provider.namespaced_domain)
            for provider in self.providers.values()
            for service in provider.services
            for domain in (provider.domain, provider.namespaced_domain)
        }

    @classmethod
    def installed(cls) -> "Catalog":
        return cls(_installed_providers())

    def __iter__(self) -> Iterator[Entry]:
        for _, provider in sorted(self.providers.items()):
            for service in sorted(provider.services):
                yield from self._service(provider, service).values()

    def get(self, kind_id: str) -> Entry | None:
        prefix, _, name = kind_id.partition("/")
        service, _, provider_name = prefix.rpartition(".")
        provider = self.providers.get(provider_name)
        if provider is None or service not in provider.services:
            return None
        return self._service(provider, service).get(name)

    def __getitem__(self, kind_id: str) -> Entry:
        entry = self.get(kind_id)
        if entry is None:
            raise UnknownKind(f"no installed provider has the kind {kind_id}; install it again")
        return entry

    def served(self, group: str, version: str, name: str) -> tuple[Entry, bool]:
        """The kind that a manifest names, and whether in its namespaced form."""
        provider, service, namespaced = self.groups[group]
        kinds = self._service(provider, service)
        if name not in kinds:
            hint = did_you_mean(name, kinds) or f"; it has {listing(kinds, 12)}"
            raise UnknownKind(f"Trueup has no kind {name!r} in {group}{hint}")
        versions = kinds[name].versions(namespaced)
        if version not in versions:
            message = f"{name} of {group} has no version {version!r}; use {listing(versions, word='or')}"
            raise UnknownKind(message, "apiVersion")
        return kinds[name], namespaced

    def _service(self, provider: Provider, service: str) -> Mapping[str, Entry]:
        if (provider.name, service) not in self._services:
            kinds = import_module(provider.services[service]).KINDS
            self._services[provider.name, service] = {
                kind.name: Entry(provider=provider, service=service, kind=kind) for kind in kinds
            }
        return self._services[provider.name, service]


def _under(service: str, name: str) -> str:
    return f"{service}.{name}" if service else name


@cache
def _installed_providers() -> tuple[Provider, ...]:
    # Finding them reads the metadata of every installed package.
    return tuple(point.load() for point in entry_points(group="trueup.providers"))
