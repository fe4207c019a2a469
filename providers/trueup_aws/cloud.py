"""AWS as a kind sees it. `connection` implements this, so that no kind has to import boto3."""

from collections.abc import Collection
from typing import Any, Protocol

from trueup.sdk import Connection, Denied

Reply = dict[str, Any]


class AbsentOrDenied(Denied):
    """A not-found whose own text says that it may stand for a missing permission."""


class Client(Protocol):
    """One service in one region. Operations have boto3's names, and fail with the SDK's errors."""

    @property
    def is_aws(self) -> bool:
        """False if an endpoint override leads to a stand-in."""

    def call(self, operation: str, /, **parameters: Any) -> Reply: ...

    def find(self, operation: str, absent: Collection[str], /, **parameters: Any) -> Reply | None:
        """Like `call`, but None if AWS answers with one of the error codes in `absent`."""

    def collect(self, operation: str, key: str, /, **parameters: Any) -> list[Any]:
        """The items under `key`, from every page."""


class Cloud(Connection, Protocol):
    @property
    def partition(self) -> str:
        """As in an ARN: `aws`, `aws-cn`, `aws-us-gov`."""

    @property
    def dns_suffix(self) -> str:
        """The partition's domain, such as `amazonaws.com`."""

    def client(self, service: str, region: str = "") -> Client:
        """Leave `region` empty for a global service."""
