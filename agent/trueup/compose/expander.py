"""From one claim or composite to its expansion: the renders it takes, and what a failure is due to."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from trueup.compose.expansion import Expansion, instances_in, left_as_it_was
from trueup.compose.harvest import Harvester
from trueup.compose.hiding import conceal, conceal_as_before, seal
from trueup.compose.inquiry import Answers, Inquiry
from trueup.compose.memory import Memory, remembered, to_reveal, worth_keeping
from trueup.compose.pipeline import StepFatal, StepUnavailable
from trueup.compose.protocol import Fatal, Unavailable
from trueup.compose.publishing import publication, refuse_exposure
from trueup.compose.renderer import Renderer
from trueup.compose.selection import NoChoice
from trueup.compose.sight import Mode, Sight
from trueup.compose.staging import Staging
from trueup.compose.tree import Family, Tree
from trueup.compose.world import World
from trueup.manifests.composites import Composite
from trueup.manifests.files import FileReader
from trueup.manifests.objects import PAUSED_ANNOTATION
from trueup.manifests.problems import Location, Problem


class _Flawed(Fatal):
    def __init__(self, problems: list[Problem], *, structural: bool) -> None:
        super().__init__(problems[0].message)
        self.problems = problems
        self.structural = structural


@dataclass
class Expander:
    """For one expansion."""

    root: Composite
    inquiry: Inquiry
    family: Family
    files: FileReader
    memory: Memory | None = None
    """The last renders, if they were of the same commit's inputs. Afterwards, this one's."""
    unreachable: bool = False
    """Afterwards: whether a function that runs elsewhere gave no answer."""

    def expand(self) -> Expansion:
        self.inquiry.used.add(self.root.key)
        if _is_paused(self.root):
            return left_as_it_was(self.root, self.family, changed=True)
        try:
            return self._expand()
        except NoChoice as error:
            return self._refused([Problem(self.root.place(error.path), f"{self.root.key}: {error}")])
        except Unavailable as error:
            self.unreachable = isinstance(error, StepUnavailable)
            return self._frozen(_problems(error, self.root))
        except Fatal as error:
            problems = _problems(error, self.root)
            return self._refused(problems) if self._is_the_commits_fault(error) else self._frozen(problems)

    @property
    def changed(self) -> bool:
        """Whether Git has changed anything that the render uses, or used."""
        previous, now = self.family.desired, self.inquiry.answers.library.contents.declarations
        was = previous.instances.get(self.root.key)
        inputs = {*self.inquiry.used, *(was.inputs if was else ())}
        return was is None or any(previous.declarations.get(key) != now.get(key) for key in inputs)

    @property
    def _world(self) -> World:
        return self.inquiry.answers.world

    def _expand(self) -> Expansion:
        inquiry, world = self.inquiry, self._world
        start = remembered(self.root.key, self.family, inquiry, self.memory, changed=self.changed)
        tree, sight = self._render(Mode.SHOWN, start.shown)
        if any(branch.composite and _is_paused(branch.composite) for branch in tree.values()):
            return left_as_it_was(self.root, self.family, changed=True)
        staging, forecast = self._stage(tree)
        if flaws := staging.errors():
            problems = [Problem(it.location, it.message) for it in flaws]
            raise _Flawed(problems, structural=any(it.is_structural for it in flaws))

        now = staging.now
        real, secrets, fields, drafts = tree, now.secrets, dict[str, str](), now.drafts
        if world.untrusted or world.secrets is None:
            drafts = {key: conceal_as_before(it, staging.before.get(key)) for key, it in drafts.items()}
            secrets = {}
        elif sight.hid_secrets:
            real = self._render_with_secrets(to_reveal(tree, start.real))
            unhidden = self._harvester.harvest(real)
            drafts, fields = conceal(staging.catalog, now, unhidden, world.secrets.fingerprint)
            secrets = unhidden.secrets
        sealed, lifted = seal(drafts, world)
        drafts, fields = drafts | sealed, fields | lifted
        refuse_exposure(tree, secrets)
        self.memory = Memory(shown=tree, real=real)

        published = publication(self.root.key, inquiry, staging, secrets)
        expansion = self._assemble(tree, forecast, replace(staging, now=replace(now, drafts=drafts)))
        return replace(
            expansion,
            instances=(
                replace(expansion.root, trouble="; ".join(published.obstacles)),
                *expansion.instances[1:],
            ),
            secrets=published.secrets,
            secrets_to_come=published.to_come,
            fields=fields,
            memory=worth_keeping(tree),
            problems=tuple((staging.later or now).warnings),
            unready=(*staging.unready, *staging.unready_elsewhere),
        )

    def _render(self, mode: Mode, start: Tree) -> tuple[Tree, Sight]:
        """A template may count on seeing all its resources as soon as it sees one, as in a cluster."""
        sight = Sight(self.inquiry, self.root.key, mode)
        try:
            return Renderer(self.inquiry, self.root, sight).render(start), sight
        except StepFatal:
            sight = Sight(self.inquiry, self.root.key, mode, eager=True)
            with suppress(Fatal):
                return Renderer(self.inquiry, self.root, sight).render(start), sight
            raise

    def _stage(self, tree: Tree) -> tuple[Staging, Tree]:
        inquiry, now = self.inquiry, self._harvester.harvest(tree)
        seen = {key: inquiry.ask(Answers.seen, key) for key in now.drafts}
        unready = tuple(key for key, it in seen.items() if not (it and it.ready))
        exact = self._foresee(Mode.FORECAST, tree) if unready else {}
        forecast = exact or (self._foresee(Mode.ROUGH_FORECAST, tree) if unready else {})
        probe = self._foresee(Mode.PROBE, tree) if unready and len(now.drafts) > 1 else {}

        elsewhere = tuple(key for key, ready in inquiry.looked_up().items() if not ready and key not in seen)
        unreadable = tuple(key for key in unready if inquiry.ask(Answers.unreadable, key))
        staging = Staging(
            catalog=inquiry.answers.library.catalog,
            now=now,
            later=self._harvester.harvest(forecast, is_guess=True) if forecast else None,
            exact=bool(exact) and not inquiry.looks_around,
            probe=self._harvester.harvest(probe) if probe else None,
            unready=unready,
            unready_elsewhere=elsewhere,
            unreadable=unreadable + tuple(key for key in elsewhere if inquiry.ask(Answers.unreadable, key)),
            before={it.key: it for it in self.family.resources(self.root.key)},
            changed=self.changed,
        )
        return staging, forecast

    @cached_property
    def _harvester(self) -> Harvester:
        return Harvester(self.inquiry, self.files, self.root)

    def _foresee(self, mode: Mode, tree: Tree) -> Tree:
        """Empty if the Composition chokes on the guesses, which is no fault."""
        try:
            return Renderer(self.inquiry, self.root, Sight(self.inquiry, self.root.key, mode)).render(tree)
        except (Fatal, NoChoice):
            return {}

    def _render_with_secrets(self, start: Tree) -> Tree:
        try:
            return self._render(Mode.REAL, start)[0]
        except (Fatal, NoChoice) as error:
            step = f"step {error.step!r}" if isinstance(error, StepFatal) else "it"
            message = f"{step} fails on the value of a secret. Its message may quote that, so it is withheld"
            raise Fatal(message) from None

    def _assemble(self, tree: Tree, forecast: Tree, staging: Staging) -> Expansion:
        drafts, previous = staging.drafts(), self.family.desired
        kept = staging.kept(drafts)
        usages = dict(staging.now.usages)
        if staging.unready:
            usages = {it.key: it for it in self.family.usages(self.root.key)} | usages

        root, *others = instances_in(self.root, tree, forecast)
        above = {
            it.key
            for draft in kept.values()
            if draft.manifest.composed
            for it in draft.manifest.composed.lineage
        }
        others += [it for it in self.family.instances(root.key) if it.key in above - {*tree, *forecast}]
        was = previous.instances.get(root.key)
        lags = any(it.config_name is None for it in (*drafts.values(), *kept.values()))
        waiting = next((it.message for it in staging.now.flaws if staging.is_incomplete), root.waiting)
        root = replace(
            root,
            inputs=tuple(sorted(self.inquiry.used)),
            behind=(was.behind or (previous.commit if staging.changed else "")) if was and lags else "",
            uncertain=staging.is_incomplete,
            settled=not (staging.unready or staging.unready_elsewhere),
            waiting=waiting if not root.ready else "",
        )
        return Expansion(
            instances=(root, *others),
            drafts=(*drafts.values(), *kept.values()),
            usages=tuple(usages.values()),
        )

    def _is_the_commits_fault(self, error: Fatal) -> bool:
        """As against that of what the cloud, a secret or another object has to say."""
        was = self.family.desired.instances.get(self.root.key)
        if not self.changed:
            return False
        if self.inquiry.looks_around:
            return isinstance(error, _Flawed) and error.structural
        if (was and not was.trouble) or not (self._world.secrets or self._world.seen):
            return True
        blind = Answers(self.inquiry.answers.library, World(owner=self._world.owner), ())
        expansion = Expander(self.root, Inquiry(blind), Family(World().previous), self.files).expand()
        return any(not problem.warning for problem in expansion.problems)

    def _refused(self, problems: Iterable[Problem]) -> Expansion:
        errors = tuple(problems)
        frozen = left_as_it_was(self.root, self.family, trouble=errors[0].message, changed=True)
        return replace(frozen, problems=errors)

    def _frozen(self, problems: list[Problem]) -> Expansion:
        first = problems[0]
        place = "" if first.location == self.root.location else f"{first.location}: "
        trouble = f"it cannot be rendered, so its resources stay as they are. {place}{first.message}"
        frozen = left_as_it_was(self.root, self.family, trouble=trouble, changed=self.changed)
        root = replace(frozen.root, inputs=tuple(sorted({*frozen.root.inputs, *self.inquiry.used})))
        return replace(frozen, instances=(root, *frozen.instances[1:]))


def _is_paused(composite: Composite) -> bool:
    return composite.annotations.get(PAUSED_ANNOTATION, "").lower() == "true"


def _problems(error: Exception, root: Composite) -> list[Problem]:
    if isinstance(error, _Flawed):
        return error.problems
    location: Location = error.location if isinstance(error, StepFatal | StepUnavailable) else root.location
    return [Problem(location, str(error))]
