"""The entry point for plugins: from a package to a provider. It opens only what it is asked for."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from trueup import sdk
from trueup_tofu import mirror
from trueup_tofu.kinds import facts
from trueup_tofu.kinds.dormant import DormantKind, DormantProvider

_KNOWN_TO_WORK = {"aws": "6.46.0", "azurerm": "4.74.0", "google": "7.33.0"}


class Host:
    def __init__(self, built_in: Mapping[str, sdk.Provider]) -> None:
        self._built_in = built_in
        self._opened: dict[str, sdk.Provider] = {}
        self._dormant: dict[tuple[str, str], sdk.Provider] = {}

    def packages(self) -> list[str]:
        return mirror.newest_packages()

    def has(self, source: str) -> bool:
        return bool(mirror.versions_of(source))

    def open(self, package: str) -> sdk.Provider:
        if find_spec("msgpack") is None:
            raise sdk.Rejected("plugins need an extra: pip install 'trueup[tofu]'")
        if package not in self._opened:
            from trueup_tofu.kinds.provider import PluginProvider

            self._opened[package] = PluginProvider(mirror.find(package), self._built_in)
        return self._opened[package]

    def package_for(self, group: str, kind: str) -> str | None:
        name = facts.plugin_for(group, kind)
        if name is None:
            return None
        usual = f"registry.terraform.io/hashicorp/{name}:{_KNOWN_TO_WORK.get(name)}"
        if name not in _KNOWN_TO_WORK:
            usual = f"registry.terraform.io/NAMESPACE/{name}:VERSION"
        return next((it for it in self.packages() if f"/{name}:" in it), usual)

    def dormant(self, kind_id: str, why: str) -> tuple[sdk.Provider, sdk.Kind[Any, Any]] | None:
        known = facts.by_id(kind_id)
        if known is None:
            return None
        key = known.plugin, why
        return self._dormant.setdefault(key, DormantProvider(*key)), DormantKind(known, why)
