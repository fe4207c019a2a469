"""A snapshot, turned into the desired state or into the reasons to refuse it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain

from trueup.catalog import Catalog
from trueup.compose.assembly import Assembly
from trueup.compose.attachments import attach_folders
from trueup.compose.composer import Composer
from trueup.compose.expansion import Expansion
from trueup.compose.hiding import seal
from trueup.compose.remotes import Remotes
from trueup.compose.tree import Family
from trueup.compose.world import World
from trueup.manifests.compositions import FunctionPackage
from trueup.manifests.contents import ContentReader, Contents
from trueup.manifests.linking import Linker
from trueup.manifests.managed import Draft
from trueup.manifests.objects import (
    TAKE_OVER_ANNOTATION,
    Desired,
    Instance,
    Key,
    Managed,
    Package,
    ProviderConfig,
    SecretName,
    Usage,
)
from trueup.manifests.problems import Problem, Report
from trueup.manifests.targets import Surroundings
from trueup.mappings import difference
from trueup.source.snapshot import Snapshot
from trueup.spelling import did_you_mean, listing

_FIRST = ". A pull request's plan uses no others, so merge the change to them first"


@dataclass(frozen=True, kw_only=True)
class Loaded:
    desired: Desired | None
    """None if there is any error: one refuses the whole commit."""
    problems: tuple[Problem, ...]
    secrets: Mapping[SecretName, Mapping[str, str]] = field(default_factory=dict, repr=False)
    expansions: Mapping[Key, Expansion] = field(default_factory=dict)
    world: World = field(default_factory=World)
    """What it was rendered in."""
    functions: tuple[FunctionPackage, ...] = ()
    as_written: Desired | None = None
    """Only if it was loaded with a trusted base: `desired` with the snapshot's own configs and packages."""
    lifted: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The values of the Secrets that Objects in Git embed, as `Expansion.fields` has them."""

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if not problem.warning]

    @property
    def composed_secrets(self) -> dict[SecretName, Mapping[str, str]]:
        """With placeholders for the keys that are yet to come."""
        return {
            name: {**it.secrets_to_come[name], **data}
            for it in self.expansions.values()
            for name, data in it.secrets.items()
        }

    @property
    def fields(self) -> dict[str, str]:
        return dict(self.lifted) | {
            fingerprint: text for it in self.expansions.values() for fingerprint, text in it.fields.items()
        }


class Loader:
    """For one thread at a time. It keeps what it last parsed and rendered."""

    def __init__(self, catalog: Catalog, remotes: Remotes | None = None) -> None:
        self.reader = ContentReader(catalog)
        self.composer = Composer(remotes or Remotes())
        self._assembly = Assembly()
        self._linkers: dict[Catalog, Linker] = {}
        # For each Usage, a resource that it was last seen to protect.
        self._protected: dict[Key, Key | None] = {}
        self._last: tuple[Contents, Loaded] | None = None

    def load(
        self, snapshot: Snapshot, origin: str = "", world: World | None = None, trusted: Loaded | None = None
    ) -> Loaded:
        world = world or World()
        plugins = (trusted.desired or Desired()).plugins if trusted else None
        return self.compose(self.reader.read(snapshot, origin, world.previous, plugins), world, trusted)

    def compose(self, contents: Contents, world: World, trusted: Loaded | None = None) -> Loaded:
        """With a `trusted` base, the snapshot's own configs and packages are checked, and not used."""
        functions = trusted.functions if trusted else tuple(contents.every(FunctionPackage))
        library = self.composer.library(contents, functions, untrusted=world.untrusted)
        problems = [*contents.problems, *self.composer.check(library)]
        # A mistake in an XRD or a Composition would only be reported again for each claim.
        at_fault = {problem.location.path for problem in problems if not problem.warning}
        if contents.doubtful & {"Composition", "EnvironmentConfig", "CompositeResourceDefinition"} or any(
            it.location.path in at_fault for listed in library.compositions.values() for it in listed
        ):
            return Loaded(desired=None, problems=tuple(sorted(set(problems))), secrets=contents.secrets)

        sealed, lifted = seal(contents.lifting, world)
        while True:
            expansions = self.composer.expand(library, world)
            if trusted is None and self._last and self._last[0] is contents:
                last = self._last[1]
                if not difference(last.expansions, expansions).replaced:
                    return replace(last, world=world)
            report = Report()
            desired, as_written = self._link(
                contents, sealed, expansions, report, trusted.desired if trusted else None
            )
            excused = _excused(contents, expansions, report, world)
            if not excused:
                break
            world = replace(world, frozen={**world.frozen, **excused})

        problems += [*report.problems, *_of_renders(expansions), *_renamings(expansions, world)]
        loaded = Loaded(
            desired=desired if all(problem.warning for problem in problems) else None,
            problems=tuple(sorted(set(problems))),
            secrets=contents.secrets,
            expansions=expansions,
            world=world,
            functions=functions,
            as_written=as_written,
            lifted=lifted,
        )
        # Its world would keep the whole of the earlier commit alive.
        self._last = contents, replace(loaded, world=World())
        return loaded

    def _link(
        self,
        contents: Contents,
        sealed: Mapping[Key, Draft],
        expansions: Mapping[Key, Expansion],
        report: Report,
        trusted: Desired | None,
    ) -> tuple[Desired, Desired | None]:
        drafts, usages, instances = self._assembly.assemble(contents, sealed, expansions, report)
        catalog = contents.files.catalog
        linker = self._linkers.setdefault(catalog, Linker(catalog))
        configs = {it.key: it for it in contents.every(ProviderConfig)}
        around = Surroundings(
            configs=tuple(configs.values()),
            doubtful=contents.doubtful,
            unfinished=tuple(key for key, it in expansions.items() if it.root.uncertain),
        )
        desired = Desired(
            commit=contents.commit,
            origin=contents.origin,
            resources=linker.link(drafts, around, report),
            configs=configs,
            packages=tuple(contents.every(Package)),
            usages=tuple(usages),
            declarations=contents.declarations,
            instances=instances,
        )
        if any(catalog[it].kind.runs_code for it in linker.kinds()):
            desired = attach_folders(catalog, desired, contents, report)
        self._check_usages(contents, desired, report)
        _check_secrets(linker.writers, expansions, report)
        if trusted is None:
            return desired, None

        # The keys stay the snapshot's, so that the removal of a config that is needed still shows.
        kept = {key: config for key, config in trusted.configs.items() if key in configs}
        confined = replace(desired, configs=kept, packages=trusted.packages)
        if trusted.configs != configs and not report.errors:
            again, around = Report(), replace(around, configs=tuple(trusted.configs.values()))
            confined = replace(confined, resources=Linker(catalog).link(drafts, around, again))
            confined = attach_folders(catalog, confined, contents, again)
            for problem in again.problems:
                report.error(problem.location, f"with the base's ProviderConfigs, {problem.message}{_FIRST}")
        return confined, desired

    def _check_usages(self, contents: Contents, desired: Desired, report: Report) -> None:
        catalog = contents.files.catalog
        defined = [f"{group}/{kind}" for group, kind in contents.definitions]
        for usage in () if contents.doubtful else desired.usages:
            ends = [it.kind_id for it in (usage.of, usage.by) if it and not catalog.get(it.kind_id)]
            for kind in sorted(set(ends) - set(defined)):
                group = kind.partition("/")[0]
                hint = did_you_mean(kind, defined) or did_you_mean(group, catalog.groups)
                report.error(usage.location, f"{usage.key} names {kind}, which no provider or XRD has{hint}")
            # Not an error: it may be what keeps a resource that has left Git from being deleted.
            if not usage.composed and not self._protects_something(usage, desired):
                report.warn(usage.location, f"{usage.key} protects nothing that is in Git")

    def _protects_something(self, usage: Usage, desired: Desired) -> bool:
        last = self._protected.get(usage.key)
        likely = [desired.resources[last]] if last and last in desired.resources else []
        match = next(filter(usage.of.matches, chain(likely, desired.resources.values())), None)
        self._protected[usage.key] = match.key if match else None
        return match is not None


def _check_secrets(
    resources: Mapping[SecretName, Managed], expansions: Mapping[Key, Expansion], report: Report
) -> None:
    writers: dict[SecretName, Key] = {}
    for key, expansion in expansions.items():
        for name in sorted(expansion.secrets) if expansion.secrets else ():
            first = resources[name].key if name in resources else writers.setdefault(name, key)
            if first != key:
                report.error(expansion.root.location, f"{key} writes the secret {name}, and so does {first}")


def _excused(
    contents: Contents, expansions: Mapping[Key, Expansion], report: Report, world: World
) -> dict[Key, str]:
    """Safety rule 3: the composites to freeze for errors that the commit has not caused."""
    errors = {it.location: it.message for it in reversed(report.problems) if not it.warning}
    previous, excused = world.previous, {}
    is_old = contents.commit == previous.commit
    candidates = {key: it for key, it in expansions.items() if errors and key not in world.frozen}
    for key, expansion in candidates.items():
        was = previous.instances.get(key)
        untouched = all(
            previous.declarations.get(it) == contents.declarations.get(it) for it in expansion.root.inputs
        )
        if (is_old or (was and was.trouble and untouched)) and expansion.root.location in errors:
            excused[key] = errors[expansion.root.location]
    if is_old and not excused:
        # The error stands at something else, which a new render has taken a resource from.
        for key in {
            it.composed.root for it in previous.resources.values() if it.composed
        } & candidates.keys():
            had = {it.key for it in previous.resources.values() if it.composed and it.composed.root == key}
            if had != {it.manifest.key for it in candidates[key].drafts}:
                excused[key] = next(iter(errors.values()))
    return {
        key: f"its new render is refused, so its resources stay as they are: {why}"
        for key, why in excused.items()
    }


def _of_renders(expansions: Mapping[Key, Expansion]) -> Iterator[Problem]:
    """A mistake in a Composition is reported once, however many claims meet it."""
    met_by: dict[Problem, list[str]] = defaultdict(list)
    for key, expansion in expansions.items():
        for problem in expansion.problems:
            if problem.location.path == expansion.root.location.path and str(key) in problem.message:
                yield problem
            else:
                met_by[problem].append(f"{key} at {expansion.root.location}")
    for problem, roots in met_by.items():
        yield replace(problem, message=f"{problem.message} (rendering {listing(roots, 2)})")


def _renamings(expansions: Mapping[Key, Expansion], world: World) -> Iterator[Problem]:
    """Safety rule 6. An edit to one of these looks harmless, and would replace every resource."""
    previous = world.previous
    for key, expansion in expansions.items():
        was, now = previous.instances.get(key), expansion.root
        if was is None or (was.annotations, was.spec) == (now.annotations, now.spec):
            continue
        before, after = _naming(was, world.owner), _naming(now, world.owner)
        if before != after and any(it.key in world.seen for it in Family(previous).resources(key)):
            for what in (name for name in before if before[name] != after[name]):
                message = (
                    f"{key} has resources, whose names follow from {what}, so that has to stay as it was"
                )
                yield Problem(now.location, message)


def _naming(root: Instance, owner: str) -> dict[str, object]:
    return {
        f"the annotation {TAKE_OVER_ANNOTATION}": root.annotations.get(TAKE_OVER_ANNOTATION) or owner,
        "spec.resourceRef": root.spec.get("resourceRef", {}).get("name") if root.is_claim else None,
    }
