"""Providers that a commit switches on: programs in the operator's mirror, which a `Provider` names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from trueup.sdk.kind import Kind
    from trueup.sdk.provider import Provider

PLUGIN_DIR_VARIABLE = "TRUEUP_PLUGIN_DIR"
"""Holds `--plugin-dir`, whether that was given as a flag or not."""


@dataclass(frozen=True, kw_only=True)
class PluginAccess:
    """What makes a cloud's plugin act as a ProviderConfig says."""

    account: str
    settings: Mapping[str, Any] = field(repr=False)
    """As in its `provider` block."""
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)


class PluginHost(Protocol):
    """The entry point `trueup.plugins` is called with the built-in providers by name, and gives this.

    A package reads like `registry.terraform.io/hashicorp/aws:6.46.0`; its source is the part before the `:`.
    """

    def packages(self) -> list[str]:
        """The newest version of each plugin in the mirror."""

    def has(self, source: str) -> bool: ...

    def open(self, package: str) -> "Provider":
        """One with the name of a built-in provider adds to that one's kinds. Raises `Rejected`."""

    def package_for(self, group: str, kind: str) -> str | None:
        """The package that would serve this kind, if any is known to."""

    def dormant(self, kind_id: str, why: str) -> "tuple[Provider, Kind[Any, Any]] | None":
        """What is known of a kind without its plugin. It has no fields, and every call is refused."""
