"""A snapshot, turned into the desired state or into the reasons to refuse it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from trueup.catalog import Catalog
from trueup.manifests.files import FileReader, ParsedFile
from trueup.manifests.linking import Linker
from trueup.manifests.objects import Desired, Key, Object, Package, ProviderConfig, SecretName, Usage
from trueup.manifests.problems import Location, Problem, Report
from trueup.manifests.supporting import GitSecret
from trueup.source.snapshot import File, Snapshot

_FIRST = ". A pull request's plan uses no others, so merge the change to them first"


@dataclass(frozen=True, kw_only=True)
class Loaded:
    desired: Desired | None
    """None if there is any error: one refuses the whole commit."""
    problems: tuple[Problem, ...]
    secrets: Mapping[SecretName, Mapping[str, str]] = field(default_factory=dict, repr=False)
    as_written: Desired | None = None
    """Only if it was loaded with a trusted base: `desired` with the snapshot's own configs and packages."""

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if not problem.warning]


class Loader:
    """Keeps the last snapshot's files parsed, so that a commit costs what it touches."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._reader = FileReader(catalog)
        self._parsed: dict[File, ParsedFile] = {}

    def parse(self, file: File) -> ParsedFile:
        return self._parsed.get(file) or self._reader.read(file.path, file.read())

    def load(self, snapshot: Snapshot, origin: str = "", trusted: Desired | None = None) -> Loaded:
        """With a `trusted` base, the snapshot's own configs and packages are checked, and not used."""
        self._parsed = {file: self.parse(file) for file in snapshot.files}
        files = self._parsed.values()

        report = Report()
        for path, message in snapshot.problems:
            report.error(Location(path), message)
        first: dict[Key, Object] = {}
        drafts = {
            draft.manifest.key: draft
            for file in files
            for draft in file.drafts
            if _is_first(draft.manifest, first, report)
        }
        others = [other for file in files for other in file.others if _is_first(other, first, report)]
        configs = {other.key: other for other in others if isinstance(other, ProviderConfig)}
        doubtful = frozenset(word for file in files if file.incomplete for word in file.words)

        desired = Desired(
            commit=snapshot.commit.id,
            origin=origin,
            resources=Linker(self._catalog, report, drafts, configs.values(), doubtful).link(),
            configs=configs,
            packages=tuple(other for other in others if isinstance(other, Package)),
            usages=tuple(other for other in others if isinstance(other, Usage)),
        )
        for usage in desired.usages:
            # Not an error: it may be what keeps a resource that has left Git from being deleted.
            if not doubtful and not any(map(usage.of.matches, desired.resources.values())):
                report.warn(usage.location, f"{usage.key} protects nothing that is in Git")

        as_written = desired if trusted else None
        if trusted:
            # The keys stay the snapshot's, so that the removal of a config that is needed still shows.
            kept = {key: config for key, config in trusted.configs.items() if key in configs}
            desired = replace(desired, configs=kept, packages=trusted.packages)
        if trusted and trusted.configs != configs and not report.errors:
            again = Report()
            linker = Linker(self._catalog, again, drafts, trusted.configs.values(), doubtful)
            desired = replace(desired, resources=linker.link())
            for problem in again.problems:
                report.error(problem.location, f"with the base's ProviderConfigs, {problem.message}{_FIRST}")

        problems = sorted({*report.problems, *(problem for file in files for problem in file.problems)})
        return Loaded(
            desired=desired if all(problem.warning for problem in problems) else None,
            problems=tuple(problems),
            as_written=as_written,
            secrets={
                SecretName(other.key.namespace, other.key.name): other.data
                for other in others
                if isinstance(other, GitSecret)
            },
        )


def _is_first(manifest: Object, first: dict[Key, Object], report: Report) -> bool:
    if manifest.key in first:
        report.error(
            manifest.location, f"{manifest.key} is defined twice; first at {first[manifest.key].location}"
        )
        return False
    first[manifest.key] = manifest
    return True
