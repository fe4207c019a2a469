"""Markers: what a field says about itself, as data, inside `Annotated[...]`."""

from dataclasses import dataclass
from typing import Any

EXTERNAL_NAME = "external-name"


@dataclass(frozen=True)
class Required:
    """The manifest must give this field, or a reference for it.

    Unless `always`, only when its policies allow Create or Update, and `initProvider` may give it.
    A field that is needed to find the resource is required always.
    """

    always: bool = False


@dataclass(frozen=True)
class Immutable:
    """The cloud cannot change this in place, so a change blocks the resource. Covers a whole block."""


@dataclass(frozen=True)
class Unobserved:
    """An instruction for a create, update or delete that the cloud does not report. Never compared."""


@dataclass(frozen=True)
class Unordered:
    """A list whose order means nothing."""


@dataclass(frozen=True)
class Tags:
    """The map that holds the resource's tags or labels, and so its ownership marks."""


@dataclass(frozen=True)
class Embedded:
    """On a `dict[str, Any]` called `manifest`: a whole Kubernetes object, whose labels hold the marks.

    Its kind has a `spec_model`, and finds its own differences with the help of `Resource.reading`.
    """


@dataclass(frozen=True)
class Default:
    """What the field is when nobody sets it; `Default(None)` for a field that can be cleared.

    A field that Git drops goes back to this. Without a default it stays as it is. A field that
    `read` leaves out is taken to have its default. A list is written whole, so inside its items a
    field that Git leaves out must have its default, and is ignored if it has none.
    """

    value: Any


@dataclass(frozen=True)
class Sticky:
    """Stays as it is when Git drops it, since going back to an earlier value could destroy or expose data."""


@dataclass(frozen=True)
class Meaningful:
    """A block that says something by being there, so an export keeps it even if it holds only defaults."""


@dataclass(frozen=True)
class Reference:
    """The field may be filled from another resource, through `<field>Ref` or `<field>Selector`.

    `kind` reads like `s3.aws/Bucket`. `value` is a field of the target's `status.atProvider`, or its
    external name. `stem` is for siblings that are not named after the field: with `subnetId`, the
    list `subnetIds` has `subnetIdRefs` and `subnetIdSelector`.

    `parent` says that this resource is a part or a setting of the target, and that the value is the
    target's name in the cloud. A resource without tags belongs to whoever owns its parent. `rival`
    names a field of the parent that manages the same thing, so that using both earns a warning.
    """

    kind: str
    value: str = EXTERNAL_NAME
    stem: str | None = None
    parent: bool = False
    rival: str | None = None


@dataclass(frozen=True)
class Secret:
    """A `SecretKeyRef`. The engine looks the value up, and hands it over in `Resource.secrets`.

    `generate_if` names a boolean field that asks for a missing value to be generated, for a create
    only. `publish` lists the keys of the connection secret that receive the value.
    """

    generate_if: str | None = None
    publish: tuple[str, ...] = ()


@dataclass(frozen=True)
class FormerName:
    """The name that the field has in an older API version."""

    name: str


@dataclass(frozen=True)
class Api:
    """Where the cloud's API keeps the field, as a dotted path; None if the kind maps it by itself."""

    path: str | None
