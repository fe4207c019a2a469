"""What outlives a run, in the secret store: the module's state, and our notes on it."""

import json
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from trueup import sdk
from trueup_tofu.workspace.hiding import texts_in

STATE, NOTES, RESCUED = "workspace-state", "workspace-notes", "workspace-rescued"


@dataclass(frozen=True, kw_only=True)
class State:
    content: bytes = field(repr=False)
    lineage: str
    serial: int
    parsed: dict[str, Any] = field(repr=False, compare=False)

    @classmethod
    def of(cls, content: bytes) -> Self | None:
        """None unless it is a whole state."""
        try:
            parsed = json.loads(content)
            return cls(content=content, lineage=parsed["lineage"], serial=parsed["serial"], parsed=parsed)
        except (ValueError, KeyError, TypeError):
            return None

    @classmethod
    def new(cls) -> Self:
        lineage = str(uuid.uuid4())
        parsed = {"version": 4, "serial": 1, "lineage": lineage, "outputs": {}, "resources": []}
        return cls(content=json.dumps(parsed).encode(), lineage=lineage, serial=1, parsed=parsed)

    @property
    def outputs(self) -> dict[str, dict[str, Any]]:
        return self.parsed.get("outputs") or {}

    @property
    def objects(self) -> int:
        managed = (it for it in self.parsed.get("resources") or () if it["mode"] == "managed")
        return sum(len(it["instances"]) for it in managed)

    @property
    def is_empty(self) -> bool:
        return not (self.objects or self.outputs or "encrypted_data" in self.parsed)

    def sensitive_texts(self) -> Iterator[str]:
        yield from texts_in([it["value"] for it in self.outputs.values() if it.get("sensitive")])
        for resource in self.parsed.get("resources") or ():
            for instance in resource["instances"]:
                for path in instance.get("sensitive_attributes") or ():
                    yield from texts_in(_at(instance.get("attributes"), path))


def _at(value: Any, path: list[dict[str, Any]]) -> Any:
    for step in path:
        value = sdk.get_path(_untyped(value), (_untyped(step["value"]),))
    return _untyped(value)


def _untyped(value: Any) -> Any:
    return value["value"] if isinstance(value, dict) and value.keys() == {"value", "type"} else value


class Outcome(StrEnum):
    DONE = "done"
    FAILED = "failed"
    CUT_OFF = "cut off"
    """It may have made what its state does not show."""


@dataclass(frozen=True, kw_only=True)
class Run:
    """Noted before it starts."""

    id: str
    folder: str
    """On the machine that runs it."""
    state_file: str | None
    """None with a backend."""
    alive_at: float
    destroys: bool
    creates: tuple[str, ...]
    outcome: Outcome | None = None
    error: str = ""


@dataclass(frozen=True, kw_only=True)
class Notes:
    lineage: str
    serial: int
    """The highest that the state is known to have had."""
    backend: str | None
    marks: dict[str, str]
    applied: bool = False
    """Whether a run has ever succeeded."""
    veiled: bool = False
    """Whether the state may hold secrets that it does not mark as sensitive."""
    doubtful: tuple[str, ...] = ()
    """What earlier runs that were cut off may have made."""
    run: Run | None = None

    @property
    def is_destroyed(self) -> bool:
        return self.run is not None and self.run.destroys and self.run.outcome is Outcome.DONE

    @property
    def in_doubt(self) -> frozenset[str]:
        """Once no run is under way. One that has no outcome by then has been lost."""
        is_cut_off = self.run and self.run.outcome in (None, Outcome.CUT_OFF)
        return frozenset((*self.doubtful, *(self.run.creates if self.run and is_cut_off else ())))


_NOTES = TypeAdapter(Notes)


@dataclass(frozen=True)
class Kept:
    safe: sdk.Safe
    name: str

    def where(self, shelf: str) -> str:
        return f"the secret {self.safe.where(shelf, self.name)}"

    def state(self) -> State | None:
        content = self.safe.load(STATE, self.name)
        state = None if content is None else State.of(content)
        if content is not None and state is None:
            raise sdk.Rejected(f"{self.where(STATE)} is not an OpenTofu state; restore it")
        return state

    def notes(self) -> Notes | None:
        content = self.safe.load(NOTES, self.name)
        try:
            return None if content is None else _NOTES.validate_json(content)
        except ValidationError:
            raise sdk.Rejected(f"{self.where(NOTES)} is damaged, or from a newer version of Trueup") from None

    def save_state(self, state: State, shelf: str = STATE) -> None:
        self.safe.save(shelf, self.name, state.content)

    def remove_state(self) -> None:
        self.safe.remove(STATE, self.name)

    def save_notes(self, notes: Notes) -> None:
        self.safe.save(NOTES, self.name, _NOTES.dump_json(notes))
