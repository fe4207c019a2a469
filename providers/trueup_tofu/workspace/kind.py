"""The Workspace kind. A create only begins an empty state, so every run is an update, planned and judged."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from trueup import sdk
from trueup_tofu.workspace import runs
from trueup_tofu.workspace.bench import Bench
from trueup_tofu.workspace.config import Setup
from trueup_tofu.workspace.fields import WorkspaceFields, folder_in, mistakes
from trueup_tofu.workspace.judging import Judged
from trueup_tofu.workspace.keeping import Kept, Notes, Outcome, Run, State
from trueup_tofu.workspace.scratch import Scratch
from trueup_tofu.workspace.survey import Survey

Resource = sdk.Resource[WorkspaceFields]

# Each plan has a plugin's process, and the AWS one takes half a gigabyte.
_PLANS_AT_ONCE = threading.BoundedSemaphore(4)
_MOST_NAMED = 30


@dataclass(frozen=True, kw_only=True)
class _Planned:
    survey: Survey
    judged: Judged | None
    """None if there is nothing to run."""


class Workspace(sdk.Kind[WorkspaceFields, Setup]):
    """An OpenTofu module, inline or in the repository. It is code, so it needs `--allow-code`."""

    model = WorkspaceFields
    unique = sdk.Unique.EVERYWHERE
    holds_data = True
    runs_code = True
    updates_destroy = True
    status_fields = ("outputs",)
    not_listed = "no cloud has a list of modules"

    def check(self, resource: Resource) -> Iterable[tuple[str, str]]:
        return mistakes(self._name(resource), resource.fields)

    def folder(self, resource: Resource) -> str | None:
        return folder_in(resource.values)

    def check_file(self, name: str) -> str | None:
        is_state = name.endswith((".tfstate", ".tfstate.backup"))
        return "a state has secrets, and belongs in the secret store or a backend" if is_state else None

    def deletion_effect(self, resource: Resource) -> str | None:
        addresses = (resource.private or {}).get("objects", ())
        more = f" and {len(addresses) - _MOST_NAMED} more" if len(addresses) > _MOST_NAMED else ""
        return f"destroys {', '.join(addresses[:_MOST_NAMED])}{more}" if addresses else None

    def orphan_effect(self, resource: Resource) -> str | None:
        return "leaves all that its module has made, and its state"

    def read(self, cloud: Setup, resource: Resource) -> sdk.Found | None:
        assert resource.supplies is not None
        with self._surveyed(cloud, resource) as survey:
            if resource.supplies.leaving:
                return self._read_to_destroy(survey, resource)
            state = survey.existing or State.new()
            if not (survey.existing and survey.bench.backend):
                survey.bench.use_locally(state)
            judged = _judge(survey, resource, state)
            found = _found(survey, state, judged)
            if not (found.changes and survey.existing):
                survey.bench.scratch.remove()
            return found

    def create(self, cloud: Setup, resource: Resource) -> None:
        with self._surveyed(cloud, resource) as survey:
            if survey.existing:
                raise sdk.AlreadyExists(f"{survey.home} has a state already")
            backend = survey.bench.backend
            state = survey.bench.begin_in_backend() if backend else State.new()
            marks = dict(resource.tags)
            survey.kept.save_notes(
                Notes(lineage=state.lineage, serial=state.serial, backend=backend, marks=marks)
            )
            if not backend:
                survey.kept.save_state(state)
            survey.bench.scratch.remove()

    def update(self, cloud: Setup, resource: Resource, patch: sdk.Patch) -> sdk.Result | None:
        planned: _Planned = patch.found.raw
        survey, judged = planned.survey, planned.judged
        survey.check_unchanged()
        notes = replace(_notes_for(survey), marks=dict(resource.tags))
        _drop_moved_state(survey)
        if judged is None:
            survey.kept.save_notes(notes)
            return None
        # Whatever else was in doubt is in the state after all, or has been approved.
        doubtful = tuple(sorted(notes.in_doubt - judged.addresses))
        notes = replace(notes, doubtful=doubtful, veiled=judged.is_veiled)
        return sdk.Result(
            operation=runs.start(survey.kept, notes, survey.bench, judged.creates, destroys=False)
        )

    def delete(self, cloud: Setup, resource: Resource, found: sdk.Found) -> sdk.Result | None:
        survey: Survey = found.raw.survey
        survey.check_unchanged()
        notes = _notes_for(survey)
        if found.raw.judged:
            return sdk.Result(operation=runs.start(survey.kept, notes, survey.bench, (), destroys=True))
        run = Run(
            id="", folder="", state_file=None, alive_at=0, destroys=True, creates=(), outcome=Outcome.DONE
        )
        survey.kept.save_notes(replace(notes, run=run))
        if not survey.bench.backend:
            survey.kept.remove_state()
        return None

    def poll(self, cloud: Setup, resource: Resource, operation: str) -> bool:
        try:
            notes = runs.settled_notes(self._kept(resource))
        except sdk.Busy:
            return False
        run = notes.run if notes else None
        if run and run.id == operation and run.outcome is not Outcome.DONE:
            raise sdk.Rejected(run.error or "tofu apply was cut off, and its folder is lost")
        return True

    def _read_to_destroy(self, survey: Survey, resource: Resource) -> sdk.Found | None:
        state = survey.existing
        if state is None:
            survey.bench.scratch.remove()
            if survey.was_lost or (resource.private and survey.notes is None):
                raise sdk.Rejected(
                    f"its state is gone from {survey.home}, so nothing can be destroyed."
                    " Restore the state; or restore the manifest, and remove it without Delete"
                )
            return None
        if not survey.bench.backend:
            survey.bench.use_locally(state)
        judged = None if state.is_empty else _judge(survey, resource, state, destroy=True)
        return sdk.Found(
            external_name=survey.kept.name,
            values=_marks(survey),
            uid=state.lineage,
            raw=_Planned(survey=survey, judged=judged),
        )

    @contextmanager
    def _surveyed(self, setup: Setup, resource: Resource) -> Iterator[Survey]:
        kept = self._kept(resource)
        # A worker must not wait for its turn. A plan that is only shown has no queue to go back to.
        if not _PLANS_AT_ONCE.acquire(blocking=not kept.safe.is_writable):
            raise sdk.Throttled("other Workspaces are being planned")
        with ExitStack() as always, ExitStack() as on_failure:
            always.callback(_PLANS_AT_ONCE.release)
            scratch = Scratch()
            on_failure.callback(scratch.remove)
            yield Survey.of(kept, Bench(setup, resource, kept.name, scratch), _plugins())
            on_failure.pop_all()

    def _kept(self, resource: Resource) -> Kept:
        assert resource.supplies is not None
        return Kept(resource.supplies.safe, self._name(resource))

    def _name(self, resource: Resource) -> str:
        return resource.external_name or resource.manifest_name


def _plugins() -> Path | None:
    folder = os.environ.get("TRUEUP_PLUGIN_DIR")
    return Path(folder) if folder else None


def _judge(survey: Survey, resource: Resource, state: State, *, destroy: bool = False) -> Judged:
    tofu = survey.bench.tofu
    # A Composition may have written a secret into the module's very text.
    is_veiled = "module" in resource.secrets or bool(survey.own_notes and survey.own_notes.veiled)
    judged = Judged(survey.bench.plan(destroy=destroy), state, tofu.secrets, is_veiled=is_veiled)
    tofu.secrets = judged.secrets
    return judged


def _found(survey: Survey, state: State, judged: Judged) -> sdk.Found:
    name, changes, notes = survey.kept.name, tuple(judged.changes()), survey.own_notes
    if survey.existing is None:
        lost = (sdk.Loss(what="has lost its state", which=""),) if survey.was_lost else ()
        return sdk.Found(external_name=name, values={}, changes=changes, losses=lost, blank=True)

    if notes and state.serial < notes.serial:
        doubt = frozenset(judged.creates), "its state is older than its last run"
    else:
        doubt = notes.in_doubt if notes else frozenset(), "a run was cut off"
    is_new = bool(changes and notes and not notes.applied)
    return sdk.Found(
        external_name=name,
        values=_marks(survey),
        status={"outputs": judged.public_outputs()},
        connection=judged.connection(),
        uid=state.lineage,
        ready=not is_new,
        state="no run of it has succeeded yet" if is_new else "",
        changes=changes,
        losses=tuple(judged.losses(*doubt, notes.run.id if notes and notes.run else "")) if changes else (),
        unfinished=changes if is_new else (),
        # It also tells a state that has gone with all its notes from one that was destroyed.
        private={"objects": judged.objects},
        raw=_Planned(survey=survey, judged=judged if changes else None),
    )


def _marks(survey: Survey) -> sdk.Values:
    """A state that has moved is marked again, so that the notes say where it is."""
    notes = survey.own_notes
    return {"marks": notes.marks} if notes and notes.backend == survey.bench.backend else {}


def _notes_for(survey: Survey) -> Notes:
    state, backend = survey.state, survey.bench.backend
    assert state is not None
    notes = survey.own_notes or Notes(lineage=state.lineage, serial=0, backend=None, marks={}, applied=True)
    return replace(notes, serial=state.serial, backend=backend)


def _drop_moved_state(survey: Survey) -> None:
    """Our copy would go stale, and be used again if the backend were ever taken out."""
    state, stored = survey.state, survey.kept.state() if survey.bench.backend else None
    if state and stored and stored.lineage == state.lineage and stored.serial <= state.serial:
        survey.kept.remove_state()


KINDS = [Workspace()]
