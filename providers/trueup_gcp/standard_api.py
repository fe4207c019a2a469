"""The APIs that keep to Google's standard methods, through their clients and in their own JSON."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

from google.longrunning.operations_pb2 import GetOperationRequest  # type: ignore[import-untyped]

from trueup.sdk import CloudError, Values
from trueup_gcp.errors import translated
from trueup_gcp.messages import ParseError, to_json, to_message
from trueup_gcp.session import TIMEOUT_SECONDS, Session


class Collection:
    """The resources of one type. `name` is always a whole one, such as projects/p/topics/t."""

    def __init__(self, session: Session, endpoint: str | None, *, client: str, label: str, noun: str) -> None:
        """`client` is a class's dotted name, `label` reads like `redis.instances`, `noun` like `instance`."""
        module, _, class_name = client.rpartition(".")
        self._module = import_module(module)
        self._session, self._noun = session, noun
        self._service, self._plural = label.split(".")
        options = {"api_endpoint": endpoint} if endpoint else None
        # The client's own methods add retries, pagers and futures that wait. Its transport has none.
        self._transport = getattr(self._module, class_name)(
            credentials=session.credentials, transport="rest", client_options=options
        ).transport
        self._transport._session = session

    def get(self, name: str) -> dict[str, Any]:
        return self.call("get", f"get_{self._noun}", self._naming(name))

    def list(self, parent: str) -> Iterator[dict[str, Any]]:
        """Every resource. Raises at the end, rather than let a part of the list pass for all of it."""
        token, unreachable = "", []
        while True:
            page = self.call("list", f"list_{self._plural}", self._under(parent) | {"pageToken": token})
            yield from page.get(self._plural, ())
            unreachable += page.get("unreachable", ())
            if not (token := page.get("nextPageToken", "")):
                break
        if unreachable:
            raise CloudError(f"{self._service}.{self._plural}.list: could not reach {unreachable[0]}")

    def create(self, name: str, body: Values) -> dict[str, Any]:
        parent, _, own_name = name.rsplit("/", 2)
        request = {"parent": parent, f"{self._noun}Id": own_name, self._noun: body}
        return self.call("create", f"create_{self._noun}", request)

    def patch(self, name: str, body: Values, mask: Sequence[str]) -> dict[str, Any]:
        """Each field in `mask` is replaced whole, and cleared if `body` lacks it."""
        request = {self._noun: {**body, "name": name}, "updateMask": ",".join(mask)}
        return self.call("patch", f"update_{self._noun}", request)

    def delete(self, name: str) -> dict[str, Any]:
        return self.call("delete", f"delete_{self._noun}", self._naming(name))

    def operation(self, name: str) -> dict[str, Any]:
        return self._send(f"{self._service}.operations.get", "get_operation", GetOperationRequest(name=name))

    def call(self, verb: str, method: str, request: Values, sort: str | None = None) -> dict[str, Any]:
        """`verb` is the API's name for what the client calls `method`."""
        request_class = getattr(self._module, sort or f"{method.title().replace('_', '')}Request")
        message = to_message(request_class, request, f"Google's client for {self._service}")
        return self._send(f"{self._service}.{self._plural}.{verb}", method, message)

    def _send(self, label: str, method: str, request: Any) -> dict[str, Any]:
        with translated(label):
            try:
                reply = getattr(self._transport, method)(request, timeout=TIMEOUT_SECONDS)
            except ParseError as error:
                raise ValueError from error
            return {} if reply is None else to_json(reply, self._session.last_reply())

    def _naming(self, name: str) -> dict[str, str]:
        return {"name": name}

    def _under(self, parent: str) -> dict[str, str]:
        return {"parent": parent}


class PubSubCollection(Collection):
    """Pub/Sub is older than the standard, and spells its requests in its own way."""

    def create(self, name: str, body: Values) -> dict[str, Any]:
        return self.call("create", f"create_{self._noun}", {**body, "name": name}, sort=self._noun.title())

    def _naming(self, name: str) -> dict[str, str]:
        return {self._noun: name}

    def _under(self, parent: str) -> dict[str, str]:
        return {"project": parent}


_COLLECTIONS = {
    "artifactregistry.repositories": (
        Collection,
        "google.cloud.artifactregistry_v1.ArtifactRegistryClient",
        "repository",
    ),
    "pubsub.subscriptions": (PubSubCollection, "google.pubsub_v1.SubscriberClient", "subscription"),
    "pubsub.topics": (PubSubCollection, "google.pubsub_v1.PublisherClient", "topic"),
    "redis.instances": (Collection, "google.cloud.redis_v1.CloudRedisClient", "instance"),
}


def open_collection(label: str, session: Session, endpoint: str | None) -> Collection:
    sort, client, noun = _COLLECTIONS[label]
    return sort(session, endpoint, client=client, label=label, noun=noun)
