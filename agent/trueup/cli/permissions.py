"""`trueup permissions`. It calls no cloud, and does not open the secret store, which may be in one."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from trueup.catalog import Catalog
from trueup.cli.opening import open_source, open_state
from trueup.cli.options import Common, Format, SourceFlags
from trueup.cli.terminal import line, print_json, show
from trueup.cli.validate import problem_lines
from trueup.compose.loader import Loader
from trueup.compose.remotes import Remotes
from trueup.compose.world import World
from trueup.errors import TrueupError
from trueup.manifests.objects import Desired
from trueup.permissions import Access, Need, needs, needs_of_export
from trueup.plan.ledger import Record
from trueup.sdk import Grant
from trueup.spelling import count, did_you_mean
from trueup.state.errors import NoState


@dataclass(frozen=True)
class _Item:
    provider: str
    config: str | None
    heading: str
    grant: Grant


def show_permissions(
    flags: SourceFlags, common: Common, remotes: Remotes, access: Access, only: str | None, output: Format
) -> bool:
    """False if the list may be incomplete."""
    catalog, (records, owner) = Catalog.installed(), _from_state(common)
    desired = _load(flags, Loader(catalog, remotes), owner)
    found = needs(catalog.with_plugins(desired.plugins), desired, records or (), access)
    if only:
        names = [need.config.key.name if need.config else "default" for need in found]
        if only not in names:
            raise TrueupError(f"no resource uses a ProviderConfig called {only!r}{did_you_mean(only, names)}")
        found = [need for need, name in zip(found, names, strict=True) if name == only]
    _print([*_items(found, access), *(() if only else _store_items(common.secrets, access))], output)

    if access is Access.PURGE and records is None:
        show([line(("There is no state, so orphans are not covered; give --state.", "yellow"))], stderr=True)
    gaps = [
        f"{key} could not be composed: {it.trouble}" for key, it in desired.instances.items() if it.trouble
    ]
    gaps += [f"{kind} does not say what it needs" for need in found for kind in sorted(need.undeclared)]
    for gap in gaps:
        show([line((f"Incomplete: {gap}", "red"))], stderr=True)
    return not gaps


def show_export_permissions(output: Format) -> None:
    _print(_items(needs_of_export(Catalog.installed()), Access.READ), output)


def _from_state(common: Common) -> tuple[Sequence[Record] | None, str | None]:
    try:
        with open_state(common) as store:
            return store.records(), store.settings().owner
    except NoState:
        return None, common.owner


def _load(flags: SourceFlags, loader: Loader, owner: str | None) -> Desired:
    with (
        tempfile.TemporaryDirectory(prefix="trueup-") as scratch,
        closing(open_source(flags, Path(scratch, "git"))) as source,
    ):
        loaded = loader.load(source.head(), source.origin, World(owner=owner or ""))
    if loaded.desired is None:
        show(problem_lines(loaded.errors, Path() if flags.url else flags.directory or Path()), stderr=True)
        raise TrueupError(f"the manifests have {count(len(loaded.errors), 'error')}")
    return loaded.desired


def _items(found: Iterable[Need], access: Access) -> list[_Item]:
    items = []
    for need in found:
        config, name = need.config, need.provider.name
        what = f"{name}, {config.key if config else 'with no ProviderConfig'}, {access.value}"
        for grant in need.provider.grants(config.spec if config else None, sorted(need.permissions)):
            items.append(_Item(name, config.key.name if config else None, what, grant))
    return items


def _store_items(location: str, access: Access) -> list[_Item]:
    sort, _, prefix = location.partition(":")
    if sort != "aws-secretsmanager":
        return []
    from trueup.secrets.aws import policy

    document = policy(prefix, read_only=access is Access.READ)
    grant = Grant(holder="the AWS SDK's usual credentials", document=document)
    # Even an agent that only observes keeps connection secrets there.
    use = "read-only, which serves plan and not run" if access is Access.READ else "read-write"
    return [_Item("secrets", None, f"the secret store, {use}", grant)]


def _print(items: Sequence[_Item], output: Format) -> None:
    if output is Format.JSON:
        shown = [
            {
                "provider": it.provider,
                "providerConfig": it.config,
                "holder": it.grant.holder,
                "document": it.grant.document,
            }
            for it in items
        ]
        print_json({"items": shown})
        return
    # Headings go to standard error, so that a single document can be piped to the cloud's own tools.
    for item in items:
        show([line((f"{item.heading}: for {item.grant.holder}", "bold"))], stderr=True)
        print_json(item.grant.document)
        print(end="", flush=True)
    if not items:
        show([line("There are no resources, so nothing is needed.")], stderr=True)
