"""Every claim and composite of a commit, expanded. One is rendered again only if what it uses changes."""

import time
import traceback
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from trueup.compose.expander import Expander
from trueup.compose.expansion import Expansion, left_as_it_was
from trueup.compose.functions.registry import Functions
from trueup.compose.inquiry import Answers, Inquiry
from trueup.compose.library import Library
from trueup.compose.memory import Memory
from trueup.compose.remotes import Remotes
from trueup.compose.tree import Family
from trueup.compose.world import World
from trueup.errors import TrueupError
from trueup.log import log
from trueup.manifests.composites import Composite
from trueup.manifests.compositions import FunctionPackage
from trueup.manifests.contents import Contents
from trueup.manifests.objects import Declaration, Instance, Key, Managed
from trueup.manifests.problems import Problem
from trueup.mappings import lacking

_MOST_LOOKS = 4
"""How often the composites that look at one another are rendered in one go."""


@dataclass(frozen=True, kw_only=True)
class _Done:
    root: Composite
    setting: object
    inputs: Mapping[Key, Declaration | None]
    inquiry: Inquiry
    memory: Memory | None
    expansion: Expansion


class Composer:
    """For one thread at a time."""

    def __init__(self, remotes: Remotes) -> None:
        self._remotes = remotes
        self._done: dict[Key, _Done] = {}
        self._functions: dict[bool, tuple[tuple[FunctionPackage, ...], Functions]] = {}
        self._checked: dict[Key, tuple[object, list[Problem]]] = {}
        # What all of `_done` was last checked against, besides its own inputs and the world.
        self._library: Library | None = None

    def library(self, contents: Contents, packages: Iterable[FunctionPackage], *, untrusted: bool) -> Library:
        declared = tuple(packages)
        if untrusted not in self._functions or self._functions[untrusted][0] != declared:
            functions = Functions(declared, self._remotes.addresses, untrusted, self._remotes.certificates)
            self._functions[untrusted] = declared, functions
        return Library(contents.files.catalog, contents, *self._functions[untrusted])

    def check(self, library: Library) -> list[Problem]:
        return list(library.check(self._checked))

    def is_concerned_with(self, contents: Contents, changed: Collection[Key]) -> bool:
        """Whether a render could come out otherwise now that these composites or resources have changed."""
        # What was expanded last may be a commit that was then refused.
        if self._library is None or self._library.contents is not contents:
            return True
        if any(key in contents.others for key in changed):
            return True
        return any(done.inquiry.looks_around for done in self._done.values())

    def expand(self, library: Library, world: World) -> dict[Key, Expansion]:
        checked_against, self._library = self._library, None
        if checked_against is None or checked_against.basis != library.basis:
            world = replace(world, stale=None)
        expansions = self._expand(library, world)
        self._library = library
        return expansions

    def _expand(self, library: Library, world: World) -> dict[Key, Expansion]:
        roots, previous = library.contents.every(Composite), world.previous
        family, down = Family(previous), dict[object, Expansion]()
        visible = _visible(world)
        answers = Answers(library, world, visible)
        expansions = {
            root.key: self._untouched(root, world) or self._expansion(root, answers, family, down)
            for root in roots
        }
        for key in lacking(self._done, expansions):
            del self._done[key]

        looking = {key for key, done in self._done.items() if done.inquiry.looks_around}
        curious = [it for it in roots if it.key in looking] if looking else []
        for _ in range(_MOST_LOOKS if curious else 0):
            drafts = [
                *library.contents.drafts.values(),
                *(d for it in expansions.values() for d in it.drafts),
            ]
            visible = [
                *(it.manifest for it in drafts),
                *(i for it in expansions.values() for i in it.instances),
            ]
            answers = Answers(library, replace(world, retry=False), visible)
            again = {root.key: self._expansion(root, answers, family, down) for root in curious}
            if all(expansions[key] is it for key, it in again.items()):
                break
            expansions |= again
        return expansions

    def expand_alone(self, root: Composite, library: Library, world: World, family: Family) -> Expansion:
        """Of an earlier commit, so nothing of it is kept."""
        inquiry = Inquiry(Answers(library, world, _visible(world)))
        return Expander(root, inquiry, family, library.contents.files).expand()

    def _untouched(self, root: Composite, world: World) -> Expansion | None:
        """Of one that neither the commit nor the cloud has given a reason to look at."""
        if world.stale is None or world.retry or root.key in world.stale or root.key in world.frozen:
            return None
        done = self._done.get(root.key)
        is_alone = done and not (done.inquiry.looks_around or done.inquiry.asks_after_others)
        return done.expansion if done and is_alone and done.root is root else None

    def _expansion(
        self, root: Composite, answers: Answers, family: Family, down: dict[object, Expansion]
    ) -> Expansion:
        world, declarations = answers.world, answers.library.contents.declarations
        # The agent's state follows its own renders. A pull request's plan sees it move on by itself.
        earlier = family.resources(root.key) if world.untrusted else None
        files = answers.library.contents.files
        setting = world.owner, world.untrusted, world.secrets is None, root.location, earlier, files
        done = self._done.get(root.key)
        if done and (
            done.setting != setting or [*map(declarations.get, done.inputs)] != [*done.inputs.values()]
        ):
            done = None

        trouble = world.frozen.get(root.key)
        if not trouble and done and self._holds(done, answers):
            self._done[root.key] = done if done.root is root else replace(done, root=root)
            return done.expansion
        if world.deadline is not None and time.monotonic() > world.deadline:
            trouble = "it was not rendered, since the plan has used up its time"
        was = family.desired.instances.get(root.key)
        if not trouble and was and (hanging := down.get(was.composition)):
            # A function that does not answer would cost each of its composites the whole wait.
            trouble = hanging.root.trouble
        if trouble:
            self._done.pop(root.key, None)
            inputs = (root.key, *(was.inputs if was else ()))
            changed = any(family.desired.declarations.get(key) != declarations.get(key) for key in inputs)
            return left_as_it_was(root, family, trouble=trouble, changed=changed)

        expander = Expander(root, Inquiry(answers), family, files, done.memory if done else None)
        expansion = _guarded(expander)
        if expander.unreachable and was and was.composition:
            down[was.composition] = expansion
        self._done[root.key] = _Done(
            root=root,
            setting=setting,
            inputs={key: declarations.get(key) for key in expander.inquiry.used},
            inquiry=expander.inquiry,
            memory=expander.memory,
            expansion=expansion,
        )
        expander.inquiry.close()
        return expansion

    def _holds(self, done: _Done, answers: Answers) -> bool:
        world, inquiry = answers.world, done.inquiry
        if world.retry and (done.expansion.failed or self._runs_elsewhere(done, answers.library)):
            return False
        # A problem names its line, which an edit may move without changing what the file declares.
        now = answers.library.contents.declarations
        if done.expansion.problems and any(now.get(key) is not it for key, it in done.inputs.items()):
            return False
        return inquiry.still_holds(answers)

    def _runs_elsewhere(self, done: _Done, library: Library) -> bool:
        used = (library.contents.others.get(key) for key in done.inquiry.used)
        return any(
            step.function in self._remotes.addresses for it in used for step in getattr(it, "steps", ())
        )


def _visible(world: World) -> list[Managed | Instance]:
    return [*world.previous.resources.values(), *world.previous.instances.values()]


def _guarded(expander: Expander) -> Expansion:
    """No Composition may stop the agent."""
    try:
        return expander.expand()
    except TrueupError:
        raise
    except Exception as error:
        # The message is left out, since it could quote a secret.
        trouble = (
            f"rendering it hit a fault in Trueup ({type(error).__name__}), so its resources stay as they are"
        )
        log.debug(trouble, resource=str(expander.root.key), frames=_frames(error))
        return left_as_it_was(expander.root, expander.family, trouble=trouble, changed=expander.changed)


def _frames(error: Exception) -> list[str]:
    return [f"{it.filename}:{it.lineno}" for it in traceback.extract_tb(error.__traceback__)]
