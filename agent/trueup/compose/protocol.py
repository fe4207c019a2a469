"""What every composition function is given and gives back: Crossplane's protocol, as plain values.

A function never changes its request. Objects are JSON as Python has it, and a whole number is an `int`;
a function that must see every number as a float, as it would over gRPC, converts for itself.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from trueup.errors import TrueupError
from trueup.manifests.plain import Json
from trueup.sdk import Path

ENVIRONMENT = "apiextensions.crossplane.io/environment"
"""The key of the context under which functions share the environment."""


class Fatal(TrueupError):
    """The render has failed, and would fail again with the same request."""

    def __init__(self, message: str, path: Path = (), line: int | None = None) -> None:
        super().__init__(message)
        self.path = path
        """The part of the step's input that is at fault."""
        self.line = line
        """If that part is a program, the line in it, from 1."""


class Unavailable(TrueupError):
    """The function gave no verdict, for a reason outside the commit. It may work the next time."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Resource:
    body: Json = field(default_factory=dict)
    connection: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    ready: bool | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class State:
    composite: Resource = field(default_factory=Resource)
    resources: Mapping[str, Resource] = field(default_factory=dict)
    """By the name that each has in the Composition."""


@dataclass(frozen=True, kw_only=True)
class Selector:
    """A function's demand to see other objects."""

    api_version: str
    kind: str
    name: str | None = None
    labels: tuple[tuple[str, str], ...] = ()
    namespace: str | None = None


class Severity(StrEnum):
    NORMAL = "Normal"
    WARNING = "Warning"


@dataclass(frozen=True, kw_only=True)
class Result:
    """A remark. A fatal one is raised instead, as `Fatal`."""

    severity: Severity
    message: str
    reason: str = ""
    path: Path = ()
    """The part of the step's input that it is about."""
    step: str = ""
    """Filled in by the pipeline."""


@dataclass(frozen=True, kw_only=True)
class Condition:
    type: str
    status: bool | None
    reason: str
    message: str = ""
    to_claim: bool = False


@dataclass(frozen=True, kw_only=True)
class Request:
    observed: State
    desired: State = field(default_factory=State)
    input: Json = field(default_factory=dict)
    context: Json = field(default_factory=dict)
    required: Mapping[str, tuple[Json, ...]] = field(default_factory=dict)
    """The answers to the step's requirements. A key is missing until it has been asked for."""
    credentials: Mapping[str, Mapping[str, bytes]] = field(default_factory=dict, repr=False)
    skipped: Mapping[str, str] = field(default_factory=dict)
    """What earlier steps have left out for now."""


@dataclass(frozen=True, kw_only=True)
class Response:
    """`desired` and `context` replace the request's, so a function passes on what it does not touch."""

    desired: State
    context: Json
    requirements: Mapping[str, Selector] = field(default_factory=dict)
    results: tuple[Result, ...] = ()
    conditions: tuple[Condition, ...] = ()
    skipped: Mapping[str, str] = field(default_factory=dict)
    """Resources that this step leaves out for now, each with the reason. They are not removals."""


class Function(ABC):
    """One instance serves every step that names it, from several threads."""

    @abstractmethod
    def run(self, request: Request) -> Response:
        """Raises `Fatal` or `Unavailable`."""

    def check(self, step_input: Json) -> Iterable[tuple[Path, str]]:
        """The mistakes that show in a step's input alone, before any composite uses it."""
        return ()

    def unconfined(self) -> str | None:
        """Why code from a pull request may not be given to this function; None if it may."""
        return None
