"""`trueup export`. It writes nothing to the cloud, the state or the secret store."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import typer

from trueup.catalog import Catalog, Entry
from trueup.cli.logs import configure_logs
from trueup.cli.opening import check_owner_name, open_state
from trueup.cli.options import Common, LogFormat, LogLevel, Split
from trueup.cli.queries import Query, names_kind
from trueup.cli.terminal import Line, line, show, spinner
from trueup.cli.validate import problem_lines
from trueup.compose.loader import Loaded, Loader
from trueup.compose.world import World
from trueup.errors import TrueupError
from trueup.export.current import as_it_is
from trueup.export.discovery import Discovery, Identity, Remarks, Request, needs_region
from trueup.export.documents import Document, Form, documents
from trueup.export.files import as_files, mistakes_in, write_new
from trueup.manifests.metadata import namespace_problem
from trueup.manifests.objects import Desired, Key, ProviderConfig
from trueup.manifests.resolve import as_resource
from trueup.reconcile.connections import Connections
from trueup.reconcile.observer import Observer
from trueup.reconcile.preview import before_in
from trueup.sdk import CloudError, Provider
from trueup.secrets.store import open_store
from trueup.secrets.vault import Vault
from trueup.source.directory import DirectorySource
from trueup.spelling import count, did_you_mean, listing


@dataclass(frozen=True, kw_only=True)
class Flags:
    words: Sequence[str]
    regions: Sequence[str]
    tags: Sequence[str]
    project: str | None
    provider: str | None
    directory: Path | None
    config: str | None
    marked: bool
    namespace: str | None
    to: Path | None
    split: Split | None


def run_export(flags: Flags, common: Common) -> bool:
    """False if something could not be read, or not be written as a valid manifest."""
    check_owner_name(common.owner)
    if flags.split and not flags.to:
        raise typer.BadParameter("--split needs --to DIR")
    catalog = Catalog.installed()
    if any("/" in word for word in flags.words):
        return _show_managed(catalog, flags, common)
    return _discover(catalog, flags, common)


def _show_managed(catalog: Catalog, flags: Flags, common: Common) -> bool:
    searching = (flags.regions, flags.tags, flags.project, flags.provider, flags.config, flags.marked)
    if len(flags.words) > 1 or any(searching):
        raise typer.BadParameter("KIND/NAME goes alone: the state says where it is, so nothing is looked for")
    with open_state(common) as store:
        before, owner = before_in(store), store.settings().owner
    key = _find(before.desired, Query.parse(flags.words[0], None, flags.namespace))
    vault, catalog = _vault(common, owner), catalog.with_plugins(before.desired.plugins)
    observer = Observer(
        catalog=catalog, connections=Connections(vault, time.time), vault=vault, clock=time.time, owner=owner
    )
    document = as_it_is(observer, before, key)
    _deliver([document], flags)
    if composed := before.desired.resources[key].composed:
        note = (
            f"{key} is not in Git itself: it is {composed.name!r} in the Composition of {composed.root}."
            " To keep a change, make it in one of those."
        )
        show([line((note, "yellow"))], stderr=True)
        return True
    mistakes = mistakes_in(catalog, document)
    for mistake in mistakes:
        show([line(("error: ", "red"), f"its manifest needs mending: {mistake}")], stderr=True)
    return not mistakes


def _find(desired: Desired, query: Query) -> Key:
    keys = [key for key in desired.resources if query.matches(key)]
    if len(keys) == 1:
        return keys[0]
    if keys:
        options = listing(f"{key.kind}.{key.group}/{key.name} {key.namespace}".strip() for key in keys)
        raise TrueupError(f"{query} could be {options}; add the group to the kind, or give -n")
    if any(query.matches(key) for key in desired.instances):
        raise TrueupError(f"{query} is not in a cloud itself; `trueup trace {query}` lists what it composes")
    hint = did_you_mean(str(query), [f"{key.kind}/{key.name}" for key in desired.resources])
    raise TrueupError(f"{query} is not managed{hint or f'; `trueup export {query.kind}` looks in the cloud'}")


def _discover(catalog: Catalog, flags: Flags, common: Common) -> bool:
    if flags.namespace is not None and (problem := namespace_problem(flags.namespace)):
        raise typer.BadParameter(f"it {problem}", param_hint="--namespace")
    tags, loaded = _tags(flags.tags), _load(catalog, flags, common.owner)
    desired = loaded.desired or Desired()
    provider, entries = _choose(catalog, flags, desired)
    regions = list(dict.fromkeys(flags.regions or filter(None, [provider.usual_region()])))
    regional = [it for it in entries if needs_region(it)]
    # Most of a project can be listed without one, and the rest is said to be left out.
    if regional and not regions and (flags.words or not provider.project_field):
        raise typer.BadParameter(f"give --region, since {regional[0].id} is listed by region")

    config, vault = _config(provider, flags, desired), _vault(common, common.owner).preview(loaded.secrets)
    try:
        cloud = Connections(vault, time.time).get(provider, config)
    except CloudError as error:
        raise TrueupError(vault.mask(str(error))) from None
    request = Request(
        entries=entries,
        regions=regions,
        project=flags.project,
        tags=tags,
        marked=flags.marked,
        declared=set(_declared(catalog, desired, config)),
    )
    remarks = Remarks()
    with spinner("reading the cloud") as say:
        sightings = Discovery(catalog, cloud, request, remarks).run(say)

    namespace = flags.namespace or ""
    taken = {(it.kind_id, key.name) for key, it in desired.resources.items() if key.namespace == namespace}
    form = Form(namespace=namespace, config=config, account=cloud.account, taken=taken)
    written = documents(catalog, sightings, form)
    for it in written:
        for mistake in mistakes_in(catalog, it):
            remarks.failures[it.entry.id, f"its manifest needs mending: {mistake}"].add(it.key.name)
    _deliver(written, flags)

    place = ", ".join(filter(None, [provider.name, flags.project or cloud.account, *regions]))
    outcome = "; it is not complete." if remarks.failures else "."
    summary = f"Exported {count(len(written), 'resource')} from {place}{outcome}"
    show([*_lines(remarks, vault), line((summary, "red" if remarks.failures else "green"))], stderr=True)
    return not remarks.failures


def _tags(given: Sequence[str]) -> Mapping[str, str | None]:
    tags: dict[str, str | None] = {}
    for text in given:
        key, equals, value = text.partition("=")
        if not key or key in tags:
            raise typer.BadParameter(f"{text!r} needs a key, and one of its own", param_hint="--tag")
        tags[key] = value if equals else None
    return tags


def _load(catalog: Catalog, flags: Flags, owner: str | None) -> Loaded:
    if flags.directory is None:
        if flags.config:
            raise typer.BadParameter("--provider-config needs --dir, the folder that has it")
        return Loaded(desired=None, problems=())
    with closing(DirectorySource(flags.directory)) as source:
        loaded = Loader(catalog).load(source.head(), world=World(owner=owner or ""))
    if loaded.desired is None:
        show(problem_lines(loaded.errors, flags.directory), stderr=True)
        raise TrueupError(f"the manifests in {flags.directory} have {count(len(loaded.errors), 'error')}")
    return loaded


def _choose(catalog: Catalog, flags: Flags, desired: Desired) -> tuple[Provider, list[Entry]]:
    """One provider to a run, since a region or a config means nothing to another."""
    listable = {entry.provider.name for entry in catalog if entry.kind.can_be_listed}
    if flags.provider and flags.provider not in listable:
        options = listing(sorted(listable), word="or")
        raise typer.BadParameter(
            f"there is no {flags.provider!r} to export from; use {options}", param_hint="--provider"
        )
    named = [_named(catalog, word) for word in flags.words]
    configured = {
        it.provider for key, it in desired.configs.items() if key.name == (flags.config or "default")
    }
    fitting = [
        it
        for it in catalog.providers.values()
        if flags.provider in (None, it.name)
        and (it.name in listable or named)
        and (it.project_field or not flags.project)
        and all(any(entry.provider is it for entry in entries) for entries in named)
    ]
    fitting = [it for it in fitting if it.name in listable] or fitting
    fitting = [it for it in fitting if it.name in configured] or fitting
    # Without a word of a project, nobody means a cloud that is divided into them.
    fitting = [it for it in fitting if not it.project_field] or fitting
    if not fitting:
        raise typer.BadParameter("no one provider fits these kinds and flags; export from one at a time")
    if len(fitting) > 1:
        raise typer.BadParameter(f"give --provider {listing((it.name for it in fitting), word='or')}")

    wanted = [entry for entries in named for entry in entries] if named else list(catalog)
    entries = [entry for entry in wanted if entry.provider is fitting[0]]
    if named and (unlisted := next((it for it in entries if not it.kind.can_be_listed), None)):
        raise TrueupError(
            f"{unlisted.id} is not exported: {unlisted.kind.not_listed or 'it cannot be listed'}"
        )
    return fitting[0], entries


def _named(catalog: Catalog, word: str) -> list[Entry]:
    found = [it for it in catalog if any(names_kind(word, it.group(m), it.kind.name) for m in (False, True))]
    if not found:
        hint = did_you_mean(word, [entry.kind.name for entry in catalog])
        raise typer.BadParameter(f"Trueup has no kind {word!r}{hint or '; see `trueup kinds`'}")
    return found


def _config(provider: Provider, flags: Flags, desired: Desired) -> ProviderConfig | None:
    """The one that the exported manifests will get."""
    name, ours = (
        flags.config or "default",
        [it for it in desired.configs.values() if it.provider == provider.name],
    )
    named = [it for it in ours if it.key.name == name]
    if not named and flags.config:
        hint = did_you_mean(name, [it.key.name for it in ours])
        raise TrueupError(
            f"{flags.directory} has no ProviderConfig for {provider.name} called {name!r}{hint}"
        )
    legacy = [it for it in named if it.key.group == provider.domain]
    cluster = [it for it in named if it.key.kind == "ClusterProviderConfig"]
    local = [it for it in named if it.key.namespace == (flags.namespace or "default")]
    fitting = cluster or local if flags.namespace else legacy or cluster or local or named
    if named and len(fitting) != 1:
        places = listing(f"{it.key.kind} of {it.key.group} at {it.location}" for it in named)
        raise TrueupError(f"no one config {name!r} fits the form that --namespace decides; there is {places}")
    return fitting[0] if fitting else None


def _declared(catalog: Catalog, desired: Desired, config: ProviderConfig | None) -> Iterator[Identity]:
    for it in desired.resources.values():
        kind = catalog[it.kind_id].kind
        if it.config == config and (name := it.cloud_name or it.external_name):
            yield it.kind_id, kind.region(as_resource(kind, it, it.values, it.initial_values)), name


def _vault(common: Common, owner: str | None) -> Vault:
    masker = configure_logs(LogFormat.TEXT, LogLevel.WARNING)
    return Vault(open_store(common.secrets, owner), masker, read_only=True)


def _deliver(written: Sequence[Document], flags: Flags) -> None:
    if flags.to is None:
        print("".join(it.text for it in written), end="", flush=True)
    else:
        write_new(flags.to, as_files(written, each_apart=flags.split is Split.RESOURCE))


def _lines(remarks: Remarks, vault: Vault) -> Iterator[Line]:
    for word, style, table in (("left out", "yellow", remarks.left_out), ("error", "red", remarks.failures)):
        for (kind_id, reason), names in sorted(table.items()):
            which = f" {listing(sorted(names), 10)}" if names else ""
            yield line((f"{word}: ", style), vault.mask(f"{kind_id}{which}: {reason}"))
