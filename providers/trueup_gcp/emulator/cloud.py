"""Routing. One lock covers everything, so each call sees and leaves a whole state."""

import copy
import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

from trueup_gcp.emulator.artifacts import Repositories
from trueup_gcp.emulator.databases import Databases
from trueup_gcp.emulator.instances import Instances
from trueup_gcp.emulator.long_operations import LongOperations
from trueup_gcp.emulator.operations import Operations
from trueup_gcp.emulator.pubsub import Topics
from trueup_gcp.emulator.redis import RedisInstances
from trueup_gcp.emulator.storage import Buckets, Objects
from trueup_gcp.emulator.users import Users
from trueup_gcp.emulator.wire import ApiError, Call, Json, invalid

_PROJECT = "/sql/v1beta4/projects/{project}"
_INSTANCE = _PROJECT + "/instances/{instance}"
_BUCKET = "/storage/v1/b/{bucket}"
_LOCATION = "/v1/projects/{project}/locations/{location}"
_REDIS = "redis.projects.locations"
_REGISTRY = "artifactregistry.projects.locations"
_ANY_CALL = ("$alt", "alt", "prettyPrint")


@dataclass(frozen=True)
class Route:
    method: str
    """As the discovery documents name it."""
    verb: str
    path: str
    query: str = ""

    def match(self, verb: str, path: str) -> dict[str, str] | None:
        found = verb == self.verb and re.fullmatch(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", self.path), path)
        return {name: unquote(value) for name, value in found.groupdict().items()} if found else None


def _standard(prefix: str, path: str, noun: str | None) -> tuple[Route, ...]:
    """Without a `noun`, in Pub/Sub's way: created under its own name, and with its mask in the body."""
    one = path + "/{name}"
    return (
        Route(f"{prefix}.list", "GET", path, "pageSize pageToken"),
        Route(f"{prefix}.create", "POST", path, f"{noun}Id")
        if noun
        else Route(f"{prefix}.create", "PUT", one),
        Route(f"{prefix}.get", "GET", one),
        Route(f"{prefix}.patch", "PATCH", one, "updateMask" if noun else ""),
        Route(f"{prefix}.delete", "DELETE", one),
    )


ROUTES = (
    Route("sql.instances.list", "GET", _PROJECT + "/instances", "maxResults pageToken"),
    Route("sql.instances.insert", "POST", _PROJECT + "/instances"),
    Route("sql.instances.get", "GET", _INSTANCE),
    Route("sql.instances.patch", "PATCH", _INSTANCE),
    Route("sql.instances.update", "PUT", _INSTANCE),
    Route("sql.instances.delete", "DELETE", _INSTANCE, "finalBackupDescription"),
    Route("sql.databases.list", "GET", _INSTANCE + "/databases"),
    Route("sql.databases.insert", "POST", _INSTANCE + "/databases"),
    Route("sql.databases.get", "GET", _INSTANCE + "/databases/{database}"),
    Route("sql.databases.patch", "PATCH", _INSTANCE + "/databases/{database}"),
    Route("sql.databases.delete", "DELETE", _INSTANCE + "/databases/{database}"),
    Route("sql.users.list", "GET", _INSTANCE + "/users"),
    Route("sql.users.insert", "POST", _INSTANCE + "/users"),
    Route("sql.users.get", "GET", _INSTANCE + "/users/{name}", "host"),
    Route("sql.users.update", "PUT", _INSTANCE + "/users", "host name"),
    Route("sql.users.delete", "DELETE", _INSTANCE + "/users", "host name"),
    Route("sql.operations.get", "GET", _PROJECT + "/operations/{operation}"),
    Route("storage.buckets.list", "GET", "/storage/v1/b", "maxResults pageToken prefix project projection"),
    Route("storage.buckets.insert", "POST", "/storage/v1/b", "enableObjectRetention project projection"),
    Route("storage.buckets.get", "GET", _BUCKET, "ifMetagenerationMatch projection userProject"),
    Route("storage.buckets.patch", "PATCH", _BUCKET, "ifMetagenerationMatch projection userProject"),
    Route("storage.buckets.delete", "DELETE", _BUCKET, "ifMetagenerationMatch userProject"),
    Route(
        "storage.buckets.getIamPolicy", "GET", _BUCKET + "/iam", "optionsRequestedPolicyVersion userProject"
    ),
    Route("storage.buckets.setIamPolicy", "PUT", _BUCKET + "/iam", "userProject"),
    Route(
        "storage.objects.list", "GET", _BUCKET + "/o", "maxResults pageToken projection userProject versions"
    ),
    Route("storage.objects.insert", "POST", "/upload" + _BUCKET + "/o", "name uploadType userProject"),
    Route("storage.objects.delete", "DELETE", _BUCKET + "/o/{object}", "generation userProject"),
    *_standard("pubsub.projects.topics", "/v1/projects/{project}/topics", None),
    *_standard("pubsub.projects.subscriptions", "/v1/projects/{project}/subscriptions", None),
    *_standard(f"{_REGISTRY}.repositories", _LOCATION + "/repositories", "repository"),
    *_standard(f"{_REDIS}.instances", _LOCATION + "/instances", "instance"),
    Route(f"{_REDIS}.instances.upgrade", "POST", _LOCATION + "/instances/{name}:upgrade"),
    Route(f"{_REDIS}.instances.getAuthString", "GET", _LOCATION + "/instances/{name}/authString"),
    # Artifact Registry's have the same path, on a host of its own.
    Route(f"{_REDIS}.operations.get", "GET", _LOCATION + "/operations/{name}"),
)


class Cloud:
    def __init__(self, operation_seconds: float = 1.0) -> None:
        self.lock = threading.RLock()
        self.operations = Operations(operation_seconds)
        self.instances = Instances(self.operations)
        self.databases = Databases(self.instances)
        self.users = Users(self.instances)
        self.buckets = Buckets()
        self.objects = Objects(self.buckets)
        self.long_operations = LongOperations(self.operations)
        self.redis_instances = RedisInstances(self.long_operations)
        self.repositories = Repositories(self.long_operations)
        self.topics = Topics()
        self.subscriptions = self.topics.subscriptions

    def answer(
        self, verb: str, target: str, content: bytes, payer: str | None = None
    ) -> tuple[int, Json | None]:
        """The status and the body of the reply to one HTTP request. A header may name the `payer`."""
        url = urlsplit(target)
        for route in ROUTES:
            if (names := route.match(verb, url.path)) is not None:
                break
        else:
            # As from Google's front end, this is not the API's own "not found".
            return 404, None

        query = dict(parse_qsl(url.query, keep_blank_values=True))
        try:
            if unknown := query.keys() - {*route.query.split(), *_ANY_CALL}:
                raise invalid(f"{route.method} has no parameter {min(unknown)}.")
            if payer:
                query.setdefault("userProject", payer)
            # An upload's content is the object itself, which is not kept.
            body = {} if route.path.startswith("/upload") else _parse(content)
            reply = self.dispatch(route.method, Call(query | names, body))
        except ApiError as error:
            return error.status, error.standard_body() if route.path.startswith("/v1/") else error.body()
        return (204 if reply is None else 200), reply

    def dispatch(self, method: str, call: Call) -> Json | None:
        service, *_, collection, verb = method.split(".")
        if service == "redis":
            collection = "long_operations" if collection == "operations" else "redis_instances"
        verb = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", verb)
        handler: Callable[[Call], Json | None] = getattr(getattr(self, collection), verb)
        with self.lock:
            self.operations.advance()
            return copy.deepcopy(handler(call))


def _parse(content: bytes) -> Json:
    try:
        body = json.loads(content or b"{}")
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise ApiError(400, "parseError", "The body is not a JSON object.")
    return body
