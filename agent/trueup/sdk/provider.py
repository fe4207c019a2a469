"""A provider: the kinds of one cloud, and the way to connect to it.

The agent finds providers through the entry point group `trueup.providers`. It loads every provider,
and a service's module only when a manifest names it. Import a cloud's SDK only on connecting, so
that commands that work offline start quickly.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from trueup.sdk.errors import Rejected
from trueup.sdk.permissions import Grant
from trueup.sdk.plugins import PluginAccess
from trueup.sdk.schema import Fields
from trueup.sdk.values import Values

if TYPE_CHECKING:
    from trueup.sdk.kind import Kind


class Connection(Protocol):
    """Clients for one set of credentials. Shared between threads."""

    @property
    def account(self) -> str:
        """The account or project that the credentials lead to. Makes no call; empty if there is none."""


class Provider(ABC):
    name: str
    """As in `s3.aws/Bucket`, and in package names such as `provider-aws-s3`."""

    domain: str
    """The API group of its ProviderConfig; a service's group is `<service>.<domain>`."""

    namespaced_domain: str

    services: ClassVar[Mapping[str, str]]
    """For each service, the module whose `KINDS` lists an instance of each of its kinds.

    The kinds of the service "" are in the provider's own group, beside its ProviderConfig.
    """

    config_model: type[Fields]
    """The `spec` of its ProviderConfig."""

    config_versions: ClassVar[tuple[str, ...]] = ("v1beta1",)

    successors: ClassVar[Mapping[str, str]] = {}
    """For `group/Kind` of a retired provider, the `group/Kind` that took its place."""

    project_field: ClassVar[str | None] = None
    """The field in which a manifest may name its project, which an export's `--project` fills."""

    reserved_tags: ClassVar[tuple[str, ...]] = ()
    """How the tags begin that the cloud sets by itself. An export leaves them out."""

    plugin: str = ""
    """The package, for one that a `PluginHost` has made."""

    def kinds(self, service: str) -> "Sequence[Kind[Any, Any]]":
        """Override this for kinds that are made at run time."""
        kinds: Sequence[Kind[Any, Any]] = import_module(self.services[service]).KINDS
        return kinds

    def plugin_access(self, config: Values | None, secrets: Mapping[str, str]) -> PluginAccess:
        """As `connect`, for the plugin that serves the rest of this cloud's kinds."""
        raise Rejected(f"the provider {self.name} cannot work with a plugin")

    def usual_region(self) -> str | None:
        """Where an export looks if it is given no region."""
        return None

    def grants(self, config: Values | None, permissions: Sequence[str]) -> Sequence[Grant]:
        """Who needs what, so that a ProviderConfig's `spec` leads to these permissions. Makes no call."""
        return [Grant(holder="its credentials", document={"permissions": list(permissions)})]

    @abstractmethod
    def connect(self, config: Values | None, secrets: Mapping[str, str]) -> Connection:
        """Connect with a ProviderConfig's `spec`, or with the SDK's usual credentials if there is none.

        `secrets` holds the values of the config's `Secret` fields by path. Every call that the
        connection makes has a timeout, and the SDK's own retries are off.
        """
