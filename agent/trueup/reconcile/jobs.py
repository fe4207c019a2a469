"""The sorts of job, and how a job asks to be run again."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from trueup.catalog import Catalog
from trueup.manifests.objects import Key, Managed
from trueup.manifests.resolve import as_resource
from trueup.plan.changes import Action
from trueup.plan.holds import HeldStep


class Lane(NamedTuple):
    """What shares a rate limit. Two configs that lead to one account share it too, once that is known."""

    provider: str
    config: Key | None
    account: str | None
    """Only where the manifest names it."""
    region: str
    service: str


def lane_of(catalog: Catalog, manifest: Managed) -> Lane:
    entry = catalog[manifest.kind_id]
    resource = as_resource(entry.kind, manifest, manifest.values, manifest.initial_values)
    config = manifest.config.key if manifest.config else None
    return Lane(
        entry.provider.name, config, entry.kind.account(resource), entry.kind.region(resource), entry.service
    )


@dataclass(frozen=True)
class Deletion:
    record: str


@dataclass(frozen=True)
class Sweep:
    kind_id: str
    lane: Lane


@dataclass(frozen=True)
class Check:
    """Reading what a sweep's listing has left out of one resource."""

    key: Key


Job = Key | Deletion | Sweep | Check
"""A key stands for bringing that manifest's resource into line."""


def job_of(step: HeldStep) -> Job:
    return Deletion(step.record) if step.action is Action.DELETE else step.key


class Priority(IntEnum):
    COMMIT = 0
    DRIFT = 1


@dataclass(frozen=True)
class Again:
    delay: float = 0
    routine: bool = False
    """Nothing is under way, so `run --once` need not stay for it."""


POLL = Again(-1)
"""The cloud is at work: look again soon, and less often the longer it takes."""
