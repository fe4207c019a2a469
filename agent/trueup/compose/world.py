"""What a render may know beyond the commit: what was rendered before, the cloud, and secrets."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from trueup.manifests.objects import Desired, Key, SecretName

HOLDER_PREFIX = "the composite "


@dataclass(frozen=True, kw_only=True)
class Seen:
    """A managed resource that the cloud has, or once had."""

    external_name: str
    ready: bool
    at_provider: Mapping[str, Any]
    secret: SecretName | None = None
    """Its connection secret, as last published."""
    connection: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What a read has just given for that secret."""
    blanked: bool = False
    """Whether its fields are withheld, so that a render has to make do with placeholders."""


class Secrets(Protocol):
    def read(self, name: SecretName) -> dict[str, str]: ...

    def holder(self, name: SecretName) -> str | None: ...

    def obstacle(self, name: SecretName, identity: str, keys: Iterable[str]) -> str | None: ...

    def recall(self, identity: str) -> str: ...

    def fingerprint(self, value: str) -> str: ...

    def reveal(self, fingerprint: str) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class World:
    """With every default, the world is empty, as it is to `trueup validate`."""

    owner: str = ""
    previous: Desired = field(default_factory=Desired)
    seen: Mapping[Key, Seen] = field(default_factory=dict)
    unreadable: Collection[Key] = ()
    """The resources that may or may not exist, since the cloud would not say."""
    secrets: Secrets | None = None
    applies: bool = False
    """Whether the secrets that a render makes will really be stored."""
    untrusted: bool = False
    """For a pull request: no secret value reaches a function, and only confined functions run."""
    deadline: float | None = None
    """On the monotonic clock. No render begins after it."""

    frozen: Mapping[Key, str] = field(default_factory=dict)
    """The composites to leave as they are, and why."""
    stale: Collection[Key] | None = None
    """The only composites whose resources may have changed since the last time. None for any."""
    retry: bool = False
    """Whether to render again what has failed, or depends on a function that runs elsewhere."""


def holder_name(root: Key) -> str:
    """The name under which a claim or a composite holds the secrets that it writes."""
    return f"{HOLDER_PREFIX}{'/'.join(filter(None, root))}"
