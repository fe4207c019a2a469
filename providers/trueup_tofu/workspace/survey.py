"""Finding a Workspace's state, in the secret store or in its own backend, and telling whether it is ours."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from trueup import sdk
from trueup_tofu.workspace.bench import Bench
from trueup_tofu.workspace.keeping import STATE, Kept, Notes, State
from trueup_tofu.workspace.runs import settled_notes


@dataclass(frozen=True, kw_only=True)
class Survey:
    kept: Kept
    bench: Bench
    notes: Notes | None
    state: State | None

    @classmethod
    def of(cls, kept: Kept, bench: Bench, plugins: Path | None) -> Self:
        notes, stored = settled_notes(kept), kept.state()
        bench.tofu.secrets = bench.tofu.secrets.with_texts(stored.sensitive_texts() if stored else ())
        bench.initialise(plugins)
        state = bench.pull() if bench.backend else stored
        if bench.backend and stored and stored.objects and (state is None or state.is_empty):
            raise sdk.Rejected(
                f"its state is in {kept.where(STATE)}, and its backend {bench.backend} has none."
                " Push the state there, or take the backend out again"
            )
        bench.tofu.secrets = bench.tofu.secrets.with_texts(state.sensitive_texts() if state else ())
        return cls(kept=kept, bench=bench, notes=notes, state=state)

    @property
    def own_notes(self) -> Notes | None:
        """The notes, if they are about this very state."""
        notes, state = self.notes, self.state
        if notes is None or state is None or notes.lineage != state.lineage:
            return None
        return None if notes.is_destroyed and not state.objects else notes

    @property
    def existing(self) -> State | None:
        """An empty state counts only if we began it."""
        return self.state if self.state and (self.own_notes or not self.state.is_empty) else None

    @property
    def was_lost(self) -> bool:
        """For one that does not exist: whether a run may have made something."""
        notes = self.notes
        return notes is not None and not notes.is_destroyed and (notes.applied or notes.run is not None)

    @property
    def home(self) -> str:
        return f"the backend {self.bench.backend}" if self.bench.backend else self.kept.where(STATE)

    def check_unchanged(self) -> None:
        """A plan holds only for the state that it was made from. OpenTofu checks a backend's itself."""
        if self.kept.notes() != self.notes or (not self.bench.backend and self.kept.state() != self.state):
            raise sdk.Busy("its state has changed since it was planned")
