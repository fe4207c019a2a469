"""A kind: a pydantic model, and the calls that read and write it.

The engine alone compares, orders, retries, marks ownership and decides about deletion. One instance
of a kind serves every resource from several threads at once, so it keeps no state. No method waits
or retries: long work is handed back as an operation, and a failure is raised as a `CloudError`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar, Generic, TypeVar

from trueup.sdk.errors import Rejected
from trueup.sdk.listed import Listed
from trueup.sdk.permissions import Permissions
from trueup.sdk.provider import Connection
from trueup.sdk.resource import F, Found, Patch, Resource, Result
from trueup.sdk.schema import Fields, Schema, schema_of
from trueup.sdk.values import Path, Values

C = TypeVar("C", bound=Connection)


@dataclass(frozen=True, kw_only=True)
class Versions:
    cluster: tuple[str, ...] = ("v1beta1",)
    namespaced: tuple[str, ...] = ("v1beta1",)
    list_shaped: tuple[str, ...] = ()
    """The cluster-scoped versions that spell a one-item block as a list."""
    namespaced_list_shaped: tuple[str, ...] = ()


class Unique(Enum):
    """Where two resources of one name are the same resource."""

    IN_REGION = "region"
    IN_ACCOUNT = "account"
    EVERYWHERE = "everywhere"


class Kind(ABC, Generic[F, C]):
    """The class's name is the manifest's `kind`, and its docstring is shown by `trueup explain`."""

    model: ClassVar[type[Fields]]
    spec_model: ClassVar[type[Fields] | None] = None
    """For a kind with an `Embedded` field, what it has beside `forProvider`. That is `values["spec"]`."""
    versions: ClassVar[Versions] = Versions()
    unique: Unique = Unique.IN_REGION

    holds_data: bool = False
    """A database, table, key or secret: deleting it is held, and so is making it anew."""

    updates_destroy: ClassVar[bool] = False
    """An update may destroy something. A read then names it in `Found.losses`, and the update is held."""

    runs_code: ClassVar[bool] = False
    """Even a read runs what the manifest says. It takes `--allow-code`, and no pull request gets it."""

    named_by_cloud: bool = False
    """The cloud picks the id, so a repeated create makes a duplicate. Such a kind needs `search`."""

    status_fields: ClassVar[tuple[str, ...]] = ()
    connection_keys: tuple[str, ...] = ()
    told_once: ClassVar[tuple[str, ...]] = ()
    """The connection keys that only `create` can give, so that their loss is reported."""

    permissions: ClassVar[tuple[Permissions, ...]] = ()

    plugin: str = ""
    """The name of the plugin that serves it, if one does."""
    reviews: ClassVar[bool] = False
    """Whether `review` is asked about every read that a write might follow."""
    keeps_memo: ClassVar[bool] = False
    can_be_missed: bool = False
    """Only its memo is sure to find it again. After an unanswered create, the next one is held."""

    region_field: ClassVar[str] = "region"
    """The field that an export's `--region` is matched with. A kind that lacks it is global."""
    not_listed: ClassVar[str] = ""
    """Why an export has none of this kind, where that is by choice."""
    usual: ClassVar[Values] = {}
    """By dotted path, what the cloud chooses for fields that have no `Default`. An export leaves that out."""

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def schema(self) -> Schema:
        """Override this for a model that is made at run time."""
        return schema_of(self.model)

    @property
    def can_be_listed(self) -> bool:
        return type(self).discover is not Kind.discover and not self.not_listed

    # What follows from the manifest alone. None of these may call the cloud.

    def identify(self, resource: Resource[F]) -> str | None:
        """The name that tells this resource from others of its kind; None until the cloud has picked one.

        In a plan, a field that is filled by reference may hold a placeholder. Keep it whole in the name.
        """
        return resource.external_name or (None if self.named_by_cloud else resource.manifest_name)

    def foreseen_name(self, resource: Resource[F]) -> str | None:
        """The external name that it will have once it is made, if that can be told."""
        return None if self.named_by_cloud else resource.external_name or self.identify(resource)

    def is_safe_to_preview(self, resource: Resource[F]) -> bool:
        """Whether it may be read with values that a pull request has chosen."""
        return True

    def name_from(self, value: str) -> str:
        """The `identify` name of the resource that a part's parent field points to, as by a URL or an ARN."""
        return value

    def account(self, resource: Resource[F]) -> str | None:
        """The account or project, where the manifest may name one other than its ProviderConfig's."""
        return None

    def region(self, resource: Resource[F]) -> str:
        """The region whose API serves this resource; empty for a global API."""
        return ""

    def check(self, resource: Resource[F]) -> Iterable[tuple[str, str]]:
        """Mistakes that the model cannot express, as (dotted field path, message); "" for the name."""
        return ()

    def folder(self, resource: Resource[F]) -> str | None:
        """For a kind that runs code: a folder, from the root of the repository, whose files it needs."""
        return None

    def check_file(self, name: str) -> str | None:
        """Why that folder may not have this file. A copy of the folder is stored, as the manifest is."""
        return None

    def variety(self, values: Values) -> str:
        """Where one kind stands for things of many sorts, which this is. One takes only its like's place."""
        return ""

    def keeps_data(self, values: Values) -> bool:
        """`holds_data`, where that depends on the variety."""
        return self.holds_data

    def provides(self, values: Values) -> str | None:
        """A name for what others of this kind exist in, and are deleted with, such as a namespace."""
        return None

    def requires(self, values: Values) -> Iterable[str]:
        """What this exists in, as `provides` names it."""
        return ()

    def permissions_for(self, values: Values) -> Sequence[Permissions]:
        """`permissions`, where they depend on the variety."""
        return self.permissions

    def destroys_data(self, resource: Resource[F]) -> bool:
        return self.keeps_data(resource.values)

    def deletion_effect(self, resource: Resource[F]) -> str | None:
        """What goes with it, as in "destroys aws_vpc.main"."""
        return None

    def protection(self, resource: Resource[F]) -> str | None:
        """The setting in the manifest that forbids deleting this, and how to lift it."""
        return None

    def orphan_effect(self, resource: Resource[F]) -> str | None:
        """What it goes on doing as an orphan, as in "still grants ReadOnlyAccess to the role app"."""
        return None

    def redundant(self, values: Values) -> Iterable[str]:
        """The fields of a read that an export leaves out, since they follow from the others."""
        return ()

    # Calls to the cloud.

    @abstractmethod
    def read(self, cloud: C, resource: Resource[F]) -> Found | None:
        """Read one resource directly. None is a definite not-found; any doubt is raised.

        To read a parent, the engine gives only its external name and the child's fields of the same
        name that are required always or immutable, such as `region` and `project`.
        """

    def observe(self, cloud: C, resources: Sequence[Resource[F]]) -> Mapping[str, Found]:
        """What list calls tell of many resources in one account and region, by `identify` name.

        Lists may lag, so this only clears resources of suspicion. Any that is left out or differs is
        read directly, and all are if this raises `Denied`.
        """
        return {}

    def read_rest(self, cloud: C, resource: Resource[F], listed: Found) -> Found | None:
        """Add what a list or a create left `unlisted`. Like `observe`, this only clears of suspicion."""
        return self.read(cloud, resource)

    def search(self, cloud: C, like: Resource[F], tags: Mapping[str, str]) -> Sequence[Found]:
        """Every resource with all these tags, in the account and region of `like`."""
        raise Rejected(f"a {self.name} cannot be found by its tags")

    def discover(self, cloud: C, like: Resource[F]) -> Iterable[Listed]:
        """Every resource in the account and region of `like`; for a part, every one of the parent in it.

        Raises rather than give less than all. What `read` then does not find, or finds reset, is passed over.
        """
        raise Rejected(f"a {self.name} cannot be listed")

    def review(self, cloud: C, resource: Resource[F], patch: Patch | None) -> Mapping[Path, bool]:
        """The paths that really differ, each with whether it is immutable. Writes nothing.

        `patch` has the differences that the engine sees. Without one, it is a create that may be refused.
        """
        return {it.path: it.immutable for it in patch.changes} if patch else {}

    @abstractmethod
    def create(self, cloud: C, resource: Resource[F]) -> Result | None:
        """Make the one call that creates it, with the tags if the API takes them there.

        Make no second write: a `Refusal` has to mean that nothing was created. Whatever that call
        cannot set shows as a difference at the next read, and arrives through `update`.
        """

    def update(self, cloud: C, resource: Resource[F], patch: Patch) -> Result | None:
        """Make the changes, or as many as can be made now; the rest come again."""
        raise Rejected(f"a {self.name} cannot be changed in place ({patch})")

    @abstractmethod
    def delete(self, cloud: C, resource: Resource[F], found: Found) -> Result | None:
        """Ask for its deletion, leaving every guard of the cloud's on. May be called again."""

    def poll(self, cloud: C, resource: Resource[F], operation: str) -> bool | Result:
        """Whether an operation has ended. Raises `Rejected` if it failed; one that is forgotten has ended.

        One that has ended may be answered with a `Result`, if that is known only now.
        """
        return True
