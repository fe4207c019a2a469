"""The values that pass between the engine and a kind."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from trueup.sdk.code import Supplies
from trueup.sdk.errors import CloudError
from trueup.sdk.schema import Fields, Schema
from trueup.sdk.values import Path, Values, format_path, get_path, with_path, without_nulls

F = TypeVar("F", bound=Fields)

UNANSWERED = "unanswered"
"""The memo of a resource that `can_be_missed`, from just before a create until it is known how that ended."""


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a kind with an `Embedded` field is told when Git wants the resource that it reads."""

    applied: Values | None
    """The fields as they were last applied, with placeholders for secrets."""
    trusted: bool
    """False for a pull request, on whose word nothing but the resource itself may be read."""
    may_write: bool
    """Whether a write could follow, so that the cloud may be asked for a dry run."""


@dataclass(frozen=True, kw_only=True)
class Resource(Generic[F]):
    """One resource as Git wants it, with its references resolved."""

    schema: Schema
    manifest_name: str
    external_name: str | None = None
    """From the annotation or, where the cloud picks the name, from what `create` returned."""
    values: Values = field(default_factory=dict)
    """`forProvider`. For a create, `initProvider` and the ownership tags are merged in."""
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The values of `Secret` fields, by the field's path. Given to `create` and `update` only."""
    token: str = ""
    """An idempotency token: the same for every try at one create, across restarts."""
    private: Values | None = None
    """What the kind last returned as `private`."""
    supplies: Supplies | None = field(default=None, repr=False, compare=False)
    """For every call to a kind that `runs_code`. Its `secrets` then come each time too, along with any
    value that a Composition has made from one."""
    reading: Reading | None = None
    memo: str = field(default="", repr=False)
    """What the kind last returned as `memo` for the manifest of this name, even if the state is lost."""
    conceals: bool = False
    """Whether an ordinary field is or was filled from a secret, so that `private` must hold no field."""

    @cached_property
    def fields(self) -> F:
        """`values` as the kind's own model."""
        fields: F = self.schema.model.model_validate(self.values)  # type: ignore[assignment]
        return fields

    @property
    def tags(self) -> Mapping[str, str]:
        path = self.schema.tags_path
        return (get_path(self.values, path) if path else None) or {}


@dataclass(frozen=True, kw_only=True)
class FieldChange:
    path: Path
    old: Any
    new: Any
    """None clears the field, or removes the key from its map."""
    immutable: bool = False


@dataclass(frozen=True, kw_only=True)
class Loss:
    """Something that an update would destroy or put at risk, so that the engine holds it."""

    what: str
    """As in "replaces aws_db_instance.main". Stored and shown."""
    which: str
    """Tells this loss from an earlier or later one in the same words, so that no approval fits both."""
    vanished: bool = False
    """It is not destroyed, but can no longer be found: drift, unless the manifest has changed."""


@dataclass(frozen=True, kw_only=True)
class Found:
    """A resource that exists."""

    external_name: str
    values: Values
    """Its fields, shaped as `forProvider`, with all its tags. A change that the cloud has accepted
    and will make later counts as made."""
    status: Values = field(default_factory=dict)
    """What `status.atProvider` has besides the fields. Stored and shown, so never a secret."""
    connection: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Keys for the connection secret."""
    uid: str | None = None
    """Tells this resource from an earlier or later one of the same name, where the cloud can."""
    ready: bool = True
    """Whether it can be used."""
    busy: bool = False
    """Whether the cloud is working on it, so that a write has to wait."""
    state: str = ""
    """The cloud's word for its state, shown while it is busy or not ready."""
    reset: bool = False
    """For a setting that cannot be removed: whether it is as `delete` leaves it."""
    deletion_due: str | None = None
    """When the cloud will delete it, if that is scheduled. While Git wants it, `update` cancels that."""
    unreadable: frozenset[Path] = frozenset()
    """Fields whose value could not be learned. They never count as drift."""
    unlisted: frozenset[str] = frozenset()
    """The top-level fields that a list or a create does not tell. If one matters, `read_rest` follows."""
    changes: tuple[FieldChange, ...] | None = None
    """For a kind that computes its own diff. None leaves the comparing to the engine."""
    losses: tuple[Loss, ...] = ()
    """What making those changes would cost, for a kind whose `updates_destroy`."""
    warnings: tuple[str, ...] = ()
    """What to know before adopting or changing it. Shown with any such change, and stored."""
    blank: bool = False
    """It does not exist after all. `changes` say what it will be, and `losses` that it did exist."""
    unfinished: tuple[FieldChange, ...] = ()
    """What `update` must still do, if this follows our own create, before anything may use the resource."""
    private: Values | None = None
    """The kind's own state, stored as it is and handed back. The kind versions it. Never a secret."""
    memo: str | None = field(default=None, repr=False)
    """For a kind that `keeps_memo`: a little more of its state, which goes to the secret store."""
    raw: Any = field(default=None, repr=False, compare=False)
    """Anything that `update` or `delete` needs from this read, such as a version. Not stored."""


@dataclass(frozen=True, kw_only=True)
class Patch:
    """What an update has to change. It follows a direct read, which is `found`."""

    schema: Schema
    found: Found
    changes: tuple[FieldChange, ...]

    def touches(self, *names: str) -> bool:
        """Whether any change is at or under one of these dotted paths."""
        prefixes = [tuple(name.split(".")) for name in names]
        return any(change.path[: len(prefix)] == prefix for change in self.changes for prefix in prefixes)

    @property
    def values(self) -> dict[str, Any]:
        """Only what changes, with None for what is cleared. For APIs that merge."""
        return self._applied_to({})

    @property
    def merged(self) -> dict[str, Any]:
        """The whole resource as it should be afterwards, others' tags included. For APIs that replace."""
        merged: dict[str, Any] = without_nulls(self._applied_to(dict(self.found.values)))
        return merged

    @property
    def tags_to_set(self) -> dict[str, str]:
        return {key: value for key, value in self._tags().items() if value is not None}

    @property
    def tags_to_remove(self) -> list[str]:
        return [key for key, value in self._tags().items() if value is None]

    def _tags(self) -> Mapping[str, str | None]:
        path = self.schema.tags_path
        return (get_path(self.values, path) if path else None) or {}

    def _applied_to(self, values: dict[str, Any]) -> dict[str, Any]:
        for change in self.changes:
            values = with_path(values, change.path, change.new)
        return values

    def __str__(self) -> str:
        return ", ".join(format_path(change.path) for change in self.changes)


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a write may hand back."""

    external_name: str | None = None
    """Needed from the `create` of a kind whose name the cloud picks."""
    found: Found | None = None
    """From `create`: what its answer proves. Like a listing, it saves a read if nothing is left to do."""
    operation: str | None = None
    """A handle for work that goes on in the cloud. It is stored, and given to `poll`."""
    connection: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Keys for the connection secret that no later read returns."""
    deferred: frozenset[str] = frozenset()
    """The top-level fields that an update has left for a later call, so that the cloud is not blamed."""
    private: Values | None = None
    memo: str | None = field(default=None, repr=False)
    failure: CloudError | None = None
    """From `poll`: why the operation failed. The rest of the result is kept, and then this is raised."""
    did_nothing: bool = False
    """With a failure: whether it is certain that the cloud is as it was."""
