"""What the contract suite needs to know about a kind."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Fault:
    """Where an emulator departs from the cloud, and the exception that this earns."""

    reason: str
    instead: dict = field(default_factory=dict)
    """Members of the case to replace, so that the rest of the contract is still held."""


@dataclass(frozen=True, kw_only=True)
class Case:
    """Callables get the emulator (`Moto` or `Gcp`), and go to the cloud without Trueup's own code."""

    api_version: str
    kind: str
    name: str
    fields: dict
    """A `forProvider` that sets many fields."""
    needs: str = ""
    """YAML of the manifests that it refers to."""
    secrets: dict = field(default_factory=dict)
    """Values by NAMESPACE/NAME/KEY."""
    look: Callable
    """The cloud's own description of the resource; None if it is not there (or is reset)."""
    tamper: Callable
    """Change by hand something that `fields` sets."""
    intact: Callable
    """Whether what `look` returned is as `fields` says, in what `tamper` changes too."""
    change: tuple | None
    """(dotted path, new value, test of what `look` returns afterwards). None if no field is mutable."""
    removal: tuple | None
    """(dotted path in `fields`, test of what `look` returns once Git has dropped it). None likewise."""
    immutable: tuple | None
    """(dotted path, new value) that must be blocked. None if no field is immutable."""
    destroys_data: bool = False
    """Whether `fields` make its deletion one that is held, though it is no data kind."""
    ministack: Fault | None = None
