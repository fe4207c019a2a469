"""All that a snapshot declares, before anything is composed or linked."""

import re
from base64 import b64decode
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from trueup.catalog import Catalog, plugin_name
from trueup.deadline import check_time
from trueup.manifests.composites import Composite, read_composite
from trueup.manifests.definitions import Definition
from trueup.manifests.fields import FieldReader
from trueup.manifests.files import FileReader, ParsedFile, Stranger, declaration, fault_in_reading
from trueup.manifests.managed import Draft
from trueup.manifests.nodes import Mapping as Document
from trueup.manifests.objects import Declaration, Desired, Key, Object, SecretName
from trueup.manifests.parsed_files import ParsedFiles
from trueup.manifests.plain import Json, packed, unpacked
from trueup.manifests.plugins import plugins_in, unusable
from trueup.manifests.problems import Location, Problem, Report
from trueup.manifests.supporting import GitSecret
from trueup.source.snapshot import File, Folder, Snapshot, no_folder
from trueup.spelling import closest

T = TypeVar("T", bound=Object)

Type = tuple[str, str]
"""A group and a kind."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Contents:
    commit: str
    origin: str
    files: FileReader
    """What it was read with, which has the kinds of its plugins."""
    drafts: Mapping[Key, Draft]
    lifting: Mapping[Key, Draft]
    """Those among them that embed a Secret."""
    others: Mapping[Key, Object]
    definitions: Mapping[Type, Definition]
    """By the type of the composite, and by that of the claim."""
    declarations: Mapping[Key, Declaration]
    secrets: Mapping[SecretName, Mapping[str, str]] = field(default_factory=dict, repr=False)
    problems: tuple[Problem, ...]
    doubtful: frozenset[str]
    """The words of what could not be read. A name among them is not reported missing as well."""
    folder: Callable[[str], Folder] = no_folder

    def every(self, sort: type[T]) -> list[T]:
        return [it for it in self.others.values() if isinstance(it, sort)]


class ContentReader:
    """It keeps what it has read of the last snapshot."""

    def __init__(self, catalog: Catalog) -> None:
        self.files = FileReader(catalog)
        self._readers = {catalog: self.files}
        self._catalog = catalog
        self._parsed = ParsedFiles(self.files)
        self._composites: dict[Stranger, tuple[Definition, ParsedFile]] = {}
        self._in_use: set[Stranger] = set()

    def parse(self, file: File) -> ParsedFile:
        return self._parsed.parse(file)

    def read(
        self,
        snapshot: Snapshot,
        origin: str = "",
        previous: Desired | None = None,
        plugins: Collection[str] | None = None,
    ) -> Contents:
        """`previous` is for the rules of an XRD that compare a claim with what it was.

        Given `plugins`, the snapshot's own are not even opened.
        """
        self._parsed.follow(snapshot.files)
        others = [it for file in self._parsed.all if file.others for it in file.others]
        plugins = plugins_in(others) if plugins is None else plugins
        if self._switch_to(plugins):
            self._parsed.follow(snapshot.files)
        self._in_use = set()
        contents = self._gather(self._parsed.all, snapshot.commit.id, origin, previous, self._parsed.drafts)
        for stranger in self._composites.keys() - self._in_use:
            del self._composites[stranger]
        unread = [Problem(Location(path), message) for path, message in snapshot.problems]
        unread += unusable(others, plugins, self._catalog)
        return replace(contents, problems=(*contents.problems, *unread), folder=snapshot.folder)

    def read_past(self, snapshot: Snapshot, cache: dict[File, ParsedFile]) -> Contents:
        """An earlier commit, which must not push the head's files out."""
        for file in snapshot.files:
            cache[file] = cache.get(file) or self.parse(file)
        return self._gather([cache[file] for file in snapshot.files], snapshot.commit.id, "", None)

    def restore(self, desired: Desired, secrets: Mapping[SecretName, Mapping[str, str]]) -> Contents:
        """The last good commit, from the state. Git may no longer be able to give it."""
        report, found = Report(), []
        self._switch_to(desired.plugins)
        for it in desired.declarations.values():
            document = unpacked(it.packed, it.location)
            assert isinstance(document, Document)
            found.append(self.files.manifest(document, report))
        usages = (it for it in desired.usages if not it.composed)
        file = ParsedFile(
            drafts=tuple(Draft.linked(it) for it in desired.resources.values() if not it.composed),
            others=(
                *(it for it in found if isinstance(it, Object)),
                *(*desired.configs.values(), *desired.packages, *usages),
            ),
            declarations=tuple(desired.declarations.values()),
            strangers=tuple(it for it in found if isinstance(it, Stranger)),
            problems=tuple(report.problems),
        )
        contents = self._gather([file], desired.commit, desired.origin, None)
        return replace(contents, secrets=secrets, folder=partial(_kept_folder, desired))

    def for_history(self, previous: Desired, desired: Desired) -> "ContentReader":
        """One that also knows the kinds of the plugins which have been switched off since `previous`."""
        still_on = set(map(plugin_name, desired.plugins))
        gone = [it for it in previous.plugins if plugin_name(it) not in still_on]
        return ContentReader(self._catalog.with_plugins([*desired.plugins, *gone])) if gone else self

    def _switch_to(self, plugins: Collection[str]) -> bool:
        """Returns whether the kinds have changed. What has only native resources stays parsed."""
        catalog, native = self._catalog.with_plugins(plugins), self._catalog.with_plugins(())
        if catalog is self._catalog:
            return False
        self._catalog, self.files = catalog, self._readers.setdefault(catalog, FileReader(catalog))

        def is_native(file: ParsedFile) -> bool:
            return file.is_plain and all(native.get(draft.manifest.kind_id) for draft in file.drafts)

        self._parsed = self._parsed.read_by(self.files, is_native)
        return True

    def _gather(
        self,
        parsed: Sequence[ParsedFile],
        commit: str,
        origin: str,
        previous: Desired | None,
        drafts: Mapping[Key, Draft] | None = None,
    ) -> Contents:
        """`drafts` are those of the files, if it is known that no two have one key."""
        files, report = [file for file in parsed if not file.is_plain], Report()
        definitions = self._definitions(files, report)
        broken = frozenset(word for file in files if file.incomplete for word in file.words)
        strangers = [it for file in files for it in file.strangers]
        self._in_use.update(strangers)
        for stranger in strangers:
            if stranger.type in definitions:
                files.append(self._composite(stranger, definitions[stranger.type], previous))
            else:
                check_time()
                # Its XRD may be in a file that has an error already.
                blamed = stranger.type[1] in broken and "CompositeResourceDefinition" in broken
                files.append(unknown_manifest(stranger, () if blamed else [_explain(stranger, definitions)]))

        first: dict[Key, Object] = {}
        if drafts is None:
            listed = (it for file in parsed for it in file.drafts)
            drafts = {it.manifest.key: it for it in listed if is_first(it.manifest, first, report)}
        by_key = {it.key: it for file in files for it in file.others if is_first(it, first, report)}
        lifting = (it.manifest.key for file in files for it in file.drafts if it.lifted)
        return Contents(
            commit=commit,
            origin=origin,
            files=self.files,
            drafts=drafts,
            lifting={key: drafts[key] for key in lifting},
            others=by_key,
            definitions=definitions,
            declarations={it.key: it for file in reversed(files) for it in file.declarations},
            secrets={
                SecretName(it.key.namespace, it.key.name): it.data
                for it in by_key.values()
                if isinstance(it, GitSecret)
            },
            problems=(*report.problems, *(problem for file in files for problem in file.problems)),
            doubtful=frozenset(word for file in files if file.incomplete for word in file.words),
        )

    def _definitions(self, files: Iterable[ParsedFile], report: Report) -> dict[Type, Definition]:
        definitions: dict[Type, Definition] = {}
        for it in (other for file in files for other in file.others if isinstance(other, Definition)):
            if it.group in self._catalog.groups:
                report.error(it.location, f"{it.group} is a provider's API group; choose one of your own")
            for kind in filter(None, (it.kind, it.claim_kind)):
                first = definitions.setdefault((it.group, kind), it)
                if first.key != it.key:
                    report.error(it.location, f"{kind} is defined by {first.key} too, at {first.location}")
        return definitions

    def _composite(self, stranger: Stranger, definition: Definition, previous: Desired | None) -> ParsedFile:
        cached = self._composites.get(stranger)
        if cached is None or cached[0] is not definition:
            cached = self._composites[stranger] = definition, _read_composite(stranger, definition, None)
        for it in cached[1].others:
            was = previous.instances.get(it.key) if previous else None
            if isinstance(it, Composite) and was and not was.composed and was.spec != it.spec:
                return _read_composite(stranger, definition, was.spec)
        return cached[1]


def _kept_folder(desired: Desired, path: str) -> Folder:
    for it in desired.resources.values():
        if it.attachment and it.attachment.path == path:
            return Folder(files={name: b64decode(text) for name, text in it.attachment.files.items()})
    return no_folder(path)


def unknown_manifest(stranger: Stranger, problems: Iterable[Problem] = ()) -> ParsedFile:
    words = frozenset(word for text in _texts(packed(stranger.document)) for word in _words(text))
    return ParsedFile(problems=tuple(problems), words=words, incomplete=True)


def is_first(manifest: Object, first: dict[Key, Object], report: Report) -> bool:
    if manifest.key in first:
        message = f"{manifest.key} is defined twice; first at {first[manifest.key].location}"
        report.error(manifest.location, message)
        return False
    first[manifest.key] = manifest
    return True


def _read_composite(stranger: Stranger, definition: Definition, previous: Json | None) -> ParsedFile:
    check_time()
    report, document = Report(), stranger.document
    try:
        composite = read_composite(FieldReader(report, document.at), document, definition, previous=previous)
    except Exception as error:
        composite = None
        report.error(document.at, fault_in_reading(error))
    if composite is None:
        return unknown_manifest(stranger, report.problems)
    return ParsedFile(
        others=(composite,),
        declarations=(declaration(composite.key, document),),
        problems=tuple(report.problems),
    )


def _explain(stranger: Stranger, definitions: Mapping[Type, Definition]) -> Problem:
    (group, kind), keys = stranger.type, stranger.document.keys
    if meant := closest(kind, [name for owner, name in definitions if owner == group]):
        return Problem(keys["kind"], f"unknown kind {kind!r}; did you mean {meant!r}?")
    if meant := closest(group, [owner for owner, name in definitions if name == kind]):
        return Problem(keys["apiVersion"], f"unknown API group {group!r}; did you mean {meant!r}?")
    return stranger.problem


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    else:
        yield str(value)


def _words(text: str) -> list[str]:
    return re.findall(r"[\w.-]+", text, re.ASCII)
