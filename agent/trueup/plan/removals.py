"""What becomes of resources that have left Git, and which of a sync's steps are held."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from trueup.catalog import AnyKind, Catalog, plugin_name
from trueup.manifests.objects import Desired, Key, Managed, Pattern
from trueup.manifests.problems import Problem
from trueup.plan.changes import Action, Change
from trueup.plan.holds import HeldStep, deletion_of, held_creation
from trueup.plan.ledger import Ledger, Phase, Record
from trueup.sdk import Resource
from trueup.spelling import count, listing

DESTROYS_DATA = "its data is destroyed"


@dataclass(frozen=True, kw_only=True)
class Removal:
    record: Record
    kept_because: str | None
    """None if there is unbroken consent to delete it."""
    traced: bool
    """Whether it left in a commit that descends from the last applied one."""
    new: bool
    """False for a deletion that an earlier commit asked for and that is still to be done."""


def applied_resource(kind: AnyKind, record: Record) -> Resource[Any]:
    return Resource(
        schema=kind.schema,
        manifest_name=record.manifest.key.name,
        external_name=record.external_name if kind.named_by_cloud else record.manifest.external_name,
        values=record.values,
        token=record.token,
        private=record.private,
        conceals=bool(record.concealed),
    )


def is_part_of(catalog: Catalog, part: Record, whole: Record) -> bool:
    parent = catalog[part.place.kind_id].kind.schema.parent
    if parent is None or parent[1].kind != whole.place.kind_id:
        return False
    place = replace(whole.place, account=part.place.account, region=part.place.region)
    value = part.values.get(parent[0])
    name = value and catalog[whole.place.kind_id].kind.name_from(value)
    return replace(place, name=name).identity == whole.place.identity


def goes_with(catalog: Catalog, part: Record, whole: Record) -> bool:
    """Whether deleting `whole` deletes `part`."""
    if (part.place.kind_id, part.place.account) == (whole.place.kind_id, whole.place.account):
        kind = catalog[whole.place.kind_id].kind
        if (container := kind.provides(whole.values)) and container in kind.requires(part.values):
            return True
    return is_part_of(catalog, part, whole)


def _names(pattern: Pattern, record: Record) -> bool:
    """Under either name, if it left Git before a rename was applied."""
    manifest = record.manifest
    renamed = record.key != manifest.key and pattern.matches(replace(manifest, key=record.key))
    return renamed or pattern.matches(manifest)


def protector(catalog: Catalog, record: Record, desired: Desired, ledger: Ledger) -> str | None:
    """What in Git stands in the way of deleting this. A parent that has to stay keeps its parts."""
    for whole in ledger.departed() if catalog[record.place.kind_id].kind.schema.parent else ():
        if whole.phase is Phase.LEAVING and is_part_of(catalog, record, whole):
            kind = catalog[whole.place.kind_id].kind
            if _usage_of(whole, desired, ledger) or kind.protection(applied_resource(kind, whole)):
                return f"it leaves with {whole.key}, which is protected"
    return _usage_of(record, desired, ledger)


def _usage_of(record: Record, desired: Desired, ledger: Ledger) -> str | None:
    for usage in desired.usages:
        if not _names(usage.of, record):
            continue
        if usage.by is None:
            return f"{usage.key} protects it ({usage.reason}); remove that to let the deletion go on"
        wanted = [it.key for it in desired.resources.values() if usage.by.matches(it)]
        kept = [it.key for it in ledger.departed() if it.phase is Phase.ORPHANED and _names(usage.by, it)]
        if users := [key for key in (*wanted, *kept) if key != record.key]:
            return f"{usage.key} says that {listing(users)} uses it; remove that to let the deletion go on"
    return None


def users_of(record: Record, desired: Desired, ledger: Ledger) -> tuple[str, ...]:
    """The records that a Usage says use this one."""
    patterns = [usage.by for usage in desired.usages if usage.by and _names(usage.of, record)]
    if not patterns:
        return ()
    return tuple(it.id for it in ledger if it.id != record.id and any(_names(p, it) for p in patterns))


def describe_removal(catalog: Catalog, removal: Removal, desired: Desired, ledger: Ledger) -> Change:
    record = removal.record
    kind = catalog[record.place.kind_id].kind
    resource = applied_resource(kind, record)
    if removal.kept_because:
        effect = kind.orphan_effect(resource)
        reason = f"removed from Git, and kept in the cloud: {removal.kept_because}"
        return Change.of(Action.ORPHAN, record.manifest, reason, warnings=(f"it {effect}",) if effect else ())
    if reason_not := protector(catalog, record, desired, ledger):
        return Change.of(Action.BLOCKED, record.manifest, f"removed from Git, but {reason_not}")

    reason = "removed from Git, and its manifest asked for deletion"
    return Change.of(
        Action.DELETE, record.manifest, reason, warnings=deletion_warnings(catalog, record, ledger)
    )


def deletion_warnings(catalog: Catalog, record: Record, ledger: Ledger) -> tuple[str, ...]:
    kind = catalog[record.place.kind_id].kind
    resource = applied_resource(kind, record)
    warnings = []
    if kind.destroys_data(resource):
        warnings.append(DESTROYS_DATA)
    if effect := kind.deletion_effect(resource):
        warnings.append(f"it {effect}")
    if protection := kind.protection(resource):
        warnings.append(f"the deletion will be refused: {protection}")
    if parts := [
        it for it in ledger.departed() if it.phase is Phase.ORPHANED and goes_with(catalog, it, record)
    ]:
        warnings.append(f"it takes with it the orphaned {listing(it.key for it in parts)}")
    return tuple(warnings)


def hold_deletions(
    catalog: Catalog,
    removals: Sequence[Removal],
    desired: Desired,
    ledger: Ledger,
    held: Mapping[str, HeldStep],
    max_deletes: int,
) -> Iterator[HeldStep]:
    """All of a sync's deletions are held, or none. Those that are held already stay as they are."""
    deletions = [removal for removal in removals if not removal.kept_because]
    orphans = [record for record in ledger.departed() if record.phase is Phase.ORPHANED]
    own = {removal.record.id: tuple(_risks(catalog, removal.record, orphans)) for removal in deletions}
    # One that an earlier commit let through becomes risky if this commit orphans its parent.
    new = [it for it in deletions if it.new or (own[it.record.id] and deletion_of(it.record) not in held)]
    waiting = [step for it in deletions if (step := held.get(deletion_of(it.record))) and not step.approved]

    shared = []
    if (total := len(new) + len(waiting)) > max_deletes:
        shared.append(f"{count(total, 'deletion')} at once, more than --max-deletes ({max_deletes})")
    if all(manifest.only_observes and not manifest.paused for manifest in desired.resources.values()):
        shared.append("no managed resource would be left")
    if not all(removal.traced for removal in new if removal.new):
        shared.append("the removal cannot be traced to a commit that descends from the last applied one")

    if shared or waiting or any(own.values()):
        for record in (removal.record for removal in new):
            yield HeldStep(
                subject=deletion_of(record),
                action=Action.DELETE,
                key=record.key,
                commit=record.commit,
                reasons=(*own[record.id], *shared),
            )


def _risks(catalog: Catalog, record: Record, orphans: Iterable[Record]) -> Iterator[str]:
    kind = catalog[record.place.kind_id].kind
    if kind.destroys_data(applied_resource(kind, record)):
        yield f"destroys the data in {record.key}"
    for orphan in orphans:
        if is_part_of(catalog, record, orphan):
            yield f"strips {record.key} from the orphaned {orphan.key}"


def predecessors(removals: Iterable[Removal], kind: AnyKind, manifest: Managed) -> list[Record]:
    """What a new resource might be taken to replace."""
    alike = (it.record for it in removals if it.record.place.kind_id == manifest.kind_id)
    return [it for it in alike if kind.variety(it.values) == kind.variety(manifest.values)]


def hold_replacement(key: Key, replaced: Sequence[Record]) -> HeldStep:
    verb = "is" if len(replaced) == 1 else "are"
    reason = f"creates an empty {key} while {listing(record.key for record in replaced)} {verb} removed"
    return held_creation(key, reason, ",".join(sorted({record.commit for record in replaced})))


def missing_configs(previous: Desired, desired: Desired, removals: Iterable[Removal]) -> Iterator[Problem]:
    """Safety rule 3. Without this, `default` would quietly give way to the machine's own credentials."""
    if previous.configs.keys() <= desired.configs.keys():
        return
    for key, manifest in desired.resources.items():
        was = previous.resources.get(key)
        if was and was.config and manifest.config is None and was.config.key not in desired.configs:
            yield Problem(manifest.location, f"{was.config.key} was removed, and {key} still needs it")
    for removal in removals:
        config = removal.record.manifest.config
        if (
            not removal.kept_because
            and config
            and config.key in previous.configs.keys() - desired.configs.keys()
        ):
            message = (
                f"{config.key} was removed, and deleting {removal.record.key} needs it; keep it until then"
            )
            yield Problem(previous.configs[config.key].location, message)


def missing_plugins(
    catalog: Catalog, previous: Desired, desired: Desired, removals: Iterable[Removal]
) -> Iterator[Problem]:
    """Safety rule 3, for a plugin's Provider. A pull request is read with the base's, and may lack it."""
    still_on = set(map(plugin_name, desired.plugins))
    gone = {plugin_name(it.package): it for it in previous.packages if it.is_plugin}
    gone = {name: it for name, it in gone.items() if name not in still_on}
    if not gone:
        return
    needs = [(it.kind_id, f"{key} still needs it") for key, it in desired.resources.items()]
    needs += [
        (it.record.place.kind_id, f"deleting {it.record.key} needs it; keep it until then")
        for it in removals
        if not it.kept_because
    ]
    for kind_id, need in needs:
        if package := gone.get(catalog[kind_id].kind.plugin):
            yield Problem(package.location, f"{package.key} was removed, and {need}")
