"""All that the planner may know of one resource, and what it decides."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from trueup.catalog import AnyKind
from trueup.manifests.objects import Managed
from trueup.plan.changes import Action, Change
from trueup.plan.ledger import Place, Record
from trueup.sdk import UNANSWERED, FieldChange, Found, Loss, Path, Resource, Values


@dataclass(frozen=True, kw_only=True)
class Parent:
    name: str
    kind: AnyKind
    found: Found | None
    record: Record | None
    adopted: bool = False
    """In a plan: whether an earlier step will have made it ours."""


@dataclass(frozen=True, kw_only=True)
class Facts:
    kind: AnyKind
    manifest: Managed
    commit: str
    values: Values
    """`forProvider`, with its references resolved."""
    initial: Values
    resource: Resource[Any]
    place: Place

    record: Record | None
    needs: tuple[str, ...] = ()
    found: Found | None
    """None is a definite absence. A read that fails gives no facts at all."""
    blank: Found | None = None
    """What the kind has to say of one that is absent."""
    unplanned: str = ""
    """For a kind that runs code, why it was not run. Then nothing is known of what exists."""
    several: tuple[str, ...] = ()
    """The ids of the resources that bear this one's marks, if more than one does."""
    parent: Parent | None = None
    """Read only where it matters: on first sight, and before a write."""

    fingerprints: Mapping[str, str | None] = field(default_factory=dict)
    """For each secret field, by path. None if the store lacks the secret."""
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The values behind those fingerprints, carried for the write. The planner never looks at them."""
    revealed: Mapping[Path, Any] = field(default_factory=dict, repr=False)
    """Likewise, the real values of the manifest's concealed fields."""
    unconcealed: Found | None = field(default=None, repr=False)
    """Likewise, `found` as the cloud showed it."""
    lost_keys: tuple[str, ...] = ()
    """The keys that the cloud tells once, and that its connection secret lacks."""
    secret_holder: str | None = None
    """The cloud identity whose connection secret has the name that this manifest asks for."""

    owner: str | None
    """None only for a plan with no state and no --owner, which takes any owner's mark for ours."""
    now: float
    state_began: float = 0
    observe_only: bool = False

    @property
    def in_doubt(self) -> bool:
        """Whether an earlier create may have made something that no read would find."""
        return self.resource.memo == UNANSWERED and not (self.record and self.record.operation)


@dataclass(frozen=True, kw_only=True)
class Decision:
    change: Change | None = None
    record: Record | None = None
    """What the ledger must say before any write. None leaves it as it is."""
    writes: tuple[FieldChange, ...] = ()
    risk: str | None = None
    """Why this create or adoption has to be approved."""
    losses: tuple[Loss, ...] = ()
    """Why these writes have to be."""
    not_before: float = 0
    """Absent, but reads may be lagging until then."""
    usable: bool = False
    """Whether other resources may refer to it."""
    note: str = ""
    """A difference that will be left alone."""
    trouble: str = ""
    """Something wrong that does not stop the rest of its changes."""

    @property
    def action(self) -> Action | None:
        return self.change.action if self.change else None


def blocked(manifest: Managed, reason: str, **details: Any) -> Change:
    return Change.of(Action.BLOCKED, manifest, reason, **details)
