"""A plan, as a value. `as_json` gives the shapes that `plan -o json` and `history -o json` promise."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from trueup.manifests.objects import Key, Managed


class Action(StrEnum):
    """In the order that a plan shows them: the dangerous first."""

    DELETE = "delete"
    BLOCKED = "blocked"
    ORPHAN = "orphan"
    ADOPT = "adopt"
    MOVE = "move"
    UPDATE = "update"
    CREATE = "create"


@dataclass(frozen=True, kw_only=True)
class FieldDiff:
    path: str
    old: Any
    new: Any
    drift: bool = False
    """Whether the cloud moved, as against Git."""


@dataclass(frozen=True, kw_only=True)
class Change:
    action: Action
    key: Key
    api_version: str
    reason: str
    fields: tuple[FieldDiff, ...] = ()
    warnings: tuple[str, ...] = ()
    drift: bool = False
    """Whether nothing in Git caused it."""
    held: bool = False
    composite: Key | None = None
    """The claim or composite in Git that it is composed for."""

    @classmethod
    def of(cls, action: Action, manifest: Managed, reason: str, **details: Any) -> "Change":
        return cls(
            action=action,
            key=manifest.key,
            api_version=manifest.api_version,
            reason=reason,
            composite=manifest.composed.root if manifest.composed else None,
            **details,
        )

    @property
    def composed_for(self) -> Key | None:
        return None if self.composite == self.key else self.composite

    def as_json(self) -> dict[str, Any]:
        root = self.composite
        return {
            "action": self.action.value,
            "apiVersion": self.api_version,
            "kind": self.key.kind,
            "namespace": self.key.namespace or None,
            "name": self.key.name,
            "fields": [{"path": it.path, "from": it.old, "to": it.new} for it in self.fields],
            "reason": self.reason,
            "drift": [it.path for it in self.fields if it.drift],
            "held": self.held,
            "warnings": list(self.warnings),
            "composite": root and {"kind": root.kind, "namespace": root.namespace or None, "name": root.name},
        }


@dataclass(frozen=True, kw_only=True)
class Hold:
    id: str
    reason: str

    @property
    def way_on(self) -> str:
        return (
            f"run `trueup approve {self.id}`, or push a commit with the trailer `Trueup-Approve: {self.id}`"
        )

    def as_json(self) -> dict[str, str]:
        return {"id": self.id, "reason": self.reason}


@dataclass(frozen=True, kw_only=True)
class Plan:
    commit: str
    changes: tuple[Change, ...]
    hold: Hold | None = None
    notes: tuple[str, ...] = ()
    """What is worth knowing of resources that will not change."""
    unchanged: int = 0
    unread: int = 0
    """How many resources the cloud would not tell about. Each is among the changes, as blocked."""

    def as_json(self) -> dict[str, Any]:
        return {
            "commit": self.commit,
            "changes": [change.as_json() for change in self.changes],
            "hold": self.hold.as_json() if self.hold else None,
            "notes": list(self.notes),
        }


def dangerous_first(changes: list[Change]) -> tuple[Change, ...]:
    order = list(Action)
    return tuple(
        sorted(
            changes,
            key=lambda change: (
                not change.held,
                order.index(change.action),
                change.composite or (),
                change.key,
            ),
        )
    )
