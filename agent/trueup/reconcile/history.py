"""Git's history between the last good commit and this one, read only as far as it is asked for."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from trueup.compose.expansion import Expansion
from trueup.compose.loader import Loader
from trueup.compose.tree import Family
from trueup.compose.world import World
from trueup.manifests.composites import Composite
from trueup.manifests.compositions import FunctionPackage
from trueup.manifests.contents import Contents, unknown_manifest
from trueup.manifests.definitions import Definition
from trueup.manifests.files import ParsedFile
from trueup.manifests.objects import Desired, Key
from trueup.source.snapshot import File, SourceUnavailable, Trail

MOST_COMMITS = 200
"""That are rendered for the sake of one deletion."""


class Unreadable(Exception):
    pass


class History:
    def __init__(
        self, loader: Loader, world: World, desired: Desired, trail_from: Callable[[str], Trail]
    ) -> None:
        self.previous = world.previous
        self._loader = loader
        self._reader = (
            loader.reader if world.untrusted else loader.reader.for_history(world.previous, desired)
        )
        self._world = replace(world, frozen={})
        self._family = Family(world.previous)
        self._desired = desired
        self._trail_from = trail_from
        self._parsed: dict[File, ParsedFile] = {}
        self._versions: dict[str, list[ParsedFile]] = {}
        self._commits: dict[str, list[Contents]] = {}
        self._renders: dict[tuple[str, Key], Expansion] = {}

    def descends(self, start: str) -> bool:
        return self.previous.origin == self._desired.origin and self._trail_from(start).descends

    def approvals(self) -> frozenset[str]:
        return self._trail_from(self.previous.commit).approvals if self.previous.commit else frozenset()

    def versions(self, start: str, root: Key | None) -> Iterator[ParsedFile]:
        """All that the commits since `start` may have said of a resource, which `root` composed."""
        files = self._files(start)
        yield from files
        if root or any(file.strangers for file in files):
            for contents in self._contents(start):
                yield from self._composed(contents, root)

    def _files(self, start: str) -> list[ParsedFile]:
        if start not in self._versions:
            listed = self._trail_from(start).versions
            try:
                files = [self._reader.parse(file) for file in listed]
            except SourceUnavailable as error:
                raise Unreadable(error) from None
            defined = {key[:2] for it in (self.previous, self._desired) for key in it.instances}
            for it in (other for file in files for other in file.others if isinstance(other, Definition)):
                defined |= {(it.group, it.kind), (it.group, it.claim_kind or it.kind)}
            strangers = (it for file in files for it in file.strangers if it.type not in defined)
            self._versions[start] = [*files, *map(unknown_manifest, strangers)]
        return self._versions[start]

    def _contents(self, start: str) -> list[Contents]:
        if start not in self._commits:
            try:
                snapshots = list(islice(self._trail_from(start).snapshots(), MOST_COMMITS + 1))
                if len(snapshots) > MOST_COMMITS:
                    raise Unreadable(f"there are more than {MOST_COMMITS} commits to render")
                self._commits[start] = [self._reader.read_past(it, self._parsed) for it in snapshots]
            except SourceUnavailable as error:
                raise Unreadable(error) from None
        return self._commits[start]

    def _composed(self, contents: Contents, root: Key | None) -> Iterator[ParsedFile]:
        """By its own composite, and by any that it may have moved to."""
        if root and root not in contents.others and root.name in contents.doubtful:
            raise Unreadable(f"{root} is not valid in {contents.commit[:12]}")
        for it in contents.every(Composite):
            if it.key == root or contents.declarations[it.key] != self.previous.declarations.get(it.key):
                expansion = self._render(contents, it)
                if it.key == root and expansion.failed:
                    raise Unreadable(f"{root} cannot be rendered in {contents.commit[:12]}")
                yield ParsedFile(drafts=expansion.drafts)

    def _render(self, contents: Contents, root: Composite) -> Expansion:
        if (contents.commit, root.key) not in self._renders:
            composer, untrusted = self._loader.composer, self._world.untrusted
            library = composer.library(contents, contents.every(FunctionPackage), untrusted=untrusted)
            self._renders[contents.commit, root.key] = composer.expand_alone(
                root, library, self._world, self._family
            )
        return self._renders[contents.commit, root.key]
