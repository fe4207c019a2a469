"""A plan that is only shown: for `trueup plan`, and for a pull request. It writes nothing anywhere."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from trueup.catalog import Catalog
from trueup.compose.loader import Loaded, Loader
from trueup.compose.remotes import Remotes
from trueup.compose.world import World
from trueup.errors import TrueupError
from trueup.manifests.objects import Key
from trueup.manifests.problems import Problem
from trueup.plan.changes import Action, Plan
from trueup.plan.ledger import Ledger
from trueup.plan.removals import missing_configs
from trueup.reconcile.connections import Connections
from trueup.reconcile.observer import Observer
from trueup.reconcile.outline import outline
from trueup.reconcile.planner import Before, Planner
from trueup.reconcile.sightings import Sightings, confined, world_of
from trueup.reconcile.supplies import Code
from trueup.reconcile.survey import PATIENT, Each, one_by_one, survey
from trueup.reconcile.untrusted import Budget, Confinement
from trueup.secrets.masking import Masker
from trueup.secrets.store import SecretStore
from trueup.secrets.vault import Vault
from trueup.source.snapshot import Snapshot, Trail
from trueup.state.store import Store

_NO_REMOVALS = "There is no state, so removals are not shown; give --state, or --base REV."
_NO_OWNER = "There is no state and no --owner, so what any owner has marked is taken for ours."
_NO_NAMES = "The names of composed resources follow from the owner, so without one they are not the agent's."
_NO_ID = "Without the agent's state, the hold's id may not be the one that the agent asks for."
_BASE_UNUSED = "--base is not used, since the state says what was last applied."


@dataclass(frozen=True, kw_only=True)
class Preview:
    plan: Plan | None = None
    """None if there is an error."""
    offline: bool = False
    """Whether the cloud was not asked, so that the plan has only the removals."""
    problems: tuple[Problem, ...] = ()
    touched: frozenset[Key] | None = None
    """Given a trusted base: the resources that the snapshot affects. Other changes would come without it."""

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if not problem.warning]


def before_in(store: Store) -> Before:
    with store.atomically(write=False):
        return Before(
            desired=store.desired(),
            ledger=Ledger(store.records()),
            holds=store.holds(),
            statuses=store.statuses(),
        )


class Previewer:
    """For one thread at a time. It keeps the files that it last parsed."""

    def __init__(
        self,
        *,
        catalog: Catalog,
        secrets: SecretStore,
        masker: Masker,
        origin: str,
        owner: str | None,
        max_deletes: int,
        each: Each = one_by_one,
        budget: Budget | None = None,
        remotes: Remotes | None = None,
        allow_code: bool = False,
    ) -> None:
        self._allow_code = allow_code
        self._catalog = catalog
        self._secrets = secrets
        self._masker = masker
        self._origin = origin
        self._owner = owner
        self._max_deletes = max_deletes
        self._each = each
        self._budget = budget or Budget()
        self._loader = Loader(catalog, remotes)

    def validate(self, snapshot: Snapshot, before: Before, *, trusted: Snapshot) -> Preview:
        """All that can be told of an untrusted snapshot with no call to a cloud or to the secret store."""
        world = World(
            owner=self._owner or "", untrusted=True, deadline=time.monotonic() + self._budget.seconds
        )
        given = self._trusted(trusted, before, world)
        loaded = self._loader.load(snapshot, self._origin, world, given)
        preview = Preview(problems=(*loaded.problems, *_needed_configs(before, loaded)), offline=True)
        if preview.errors or given.desired is None or loaded.desired is None:
            return preview
        plan, removed = outline(self._catalog, before, given.desired, loaded.desired)
        return replace(preview, plan=plan, touched=removed)

    def plan(
        self,
        snapshot: Snapshot,
        trail_from: Callable[[str], Trail],
        before: Before | None,
        *,
        base: Callable[[], tuple[Snapshot, Trail]] | None = None,
        trusted: Snapshot | None = None,
    ) -> Preview:
        """With no state, `before` is None, and `base` may stand in for it.

        With a `trusted` base, the snapshot is a stranger's, and is planned under a `Confinement`.
        """
        # Not even the base's code runs for a stranger, who could then choose when it does.
        code = Code.SKIPPED if trusted else Code.given(self._allow_code)
        notes = [] if self._owner else [_NO_OWNER]
        trail: Trail | None = None
        if before and base:
            notes.append(_BASE_UNUSED)
        elif base:
            earlier, trail = base()
            before = self._from_base(earlier, code)
        elif before is None:
            notes.append(_NO_REMOVALS)
        before = before or Before()

        given, loaded = (
            self._load_untrusted(snapshot, before, trusted)
            if trusted
            else (None, self._load(snapshot, before, code))
        )
        if loaded.desired is None:
            return Preview(problems=loaded.problems)
        if loaded.expansions and not self._owner:
            notes.append(_NO_NAMES)
        planner = self._planner(code).with_secrets(loaded)

        if problems := _needed_configs(before, loaded):
            return Preview(problems=(*loaded.problems, *problems))
        confinement = (
            Confinement(planner.observer.catalog, given, loaded, before, self._budget) if given else None
        )
        if confinement:
            planner = confinement.confine(planner, self._secrets)

        proposal = planner.plan(
            before,
            loaded,
            snapshot.commit,
            lambda since: trail or trail_from(since),
            everything=confinement is None,
            also=confinement.to_read if confinement else (),
        )
        if proposal.problems:
            return Preview(problems=(*loaded.problems, *proposal.problems))
        if trail and proposal.plan.hold:
            notes.append(_NO_ID)
        plan = replace(proposal.plan, notes=(*proposal.plan.notes, *notes))
        if confinement is None:
            return Preview(plan=plan, problems=loaded.problems)
        return Preview(plan=confinement.shown(plan), problems=loaded.problems, touched=confinement.touched)

    def _planner(self, code: Code) -> Planner:
        vault = Vault(self._secrets, self._masker, read_only=True)
        observer = Observer(
            catalog=self._catalog,
            connections=Connections(vault, time.time),
            vault=vault,
            clock=time.time,
            owner=self._owner,
            code=code,
        )
        return Planner(
            observer=observer,
            loader=self._loader,
            max_deletes=self._max_deletes,
            each=self._each,
            retrying=PATIENT,
        )

    def _load(self, snapshot: Snapshot, before: Before, code: Code) -> Loaded:
        planner = self._planner(code)
        contents = self._loader.reader.read(snapshot, self._origin, before.desired)
        return Sightings().compose(planner, contents, before, world_of(before, planner, contents))

    def _load_untrusted(self, snapshot: Snapshot, before: Before, base: Snapshot) -> tuple[Loaded, Loaded]:
        """The base and the snapshot. Their Compositions see only what the state has, so nothing is read."""
        contents = self._loader.reader.read(base, self._origin)
        deadline = time.monotonic() + self._budget.seconds
        world = confined(world_of(before, self._planner(Code.SKIPPED), contents), before, deadline)
        given = self._trusted(base, before, world)
        return given, self._loader.load(snapshot, self._origin, world, given)

    def _trusted(self, snapshot: Snapshot, before: Before, world: World) -> Loaded:
        """A base that is invalid is what a pull request may be there to fix. The last good commit serves."""
        loaded = self._loader.load(snapshot, self._origin, world)
        return replace(loaded, desired=loaded.desired or before.desired)

    def _from_base(self, snapshot: Snapshot, code: Code) -> Before:
        """The state of an agent that had applied the base: whatever of it the cloud has, and is ours."""
        if not snapshot.files:
            # The path may be new since then.
            return Before()
        loaded = self._load(snapshot, Before(), code)
        desired = loaded.desired
        if desired is None:
            raise TrueupError(
                f"the base is not valid, so removals cannot be judged against it: {loaded.errors[0]}"
            )
        observer = self._planner(code).with_secrets(loaded).observer
        findings = survey(
            observer, desired, desired.resources, Ledger(), {}, self._each, PATIENT, by_list=True
        )
        records = []
        for key, finding in findings.items():
            decision = finding.decision
            if finding.failed and decision.change:
                cause = f"{key}: {decision.change.reason}"
                raise TrueupError(f"removals cannot be judged against the base. {cause}")
            is_presumed = finding.facts and finding.facts.unplanned
            if decision.record and (is_presumed or decision.action not in (Action.CREATE, Action.ADOPT)):
                records.append(decision.record)
        return Before(desired=desired, ledger=Ledger(records))


def _needed_configs(before: Before, loaded: Loaded) -> tuple[Problem, ...]:
    """The planner is given the base's configs, and so cannot see that the snapshot removes one in use."""
    if loaded.desired is None or loaded.as_written is None:
        return ()
    return tuple(missing_configs(before.desired, loaded.as_written, ()))
