"""The Google Cloud emulator, and a test's own hands in it."""

import copy
from dataclasses import dataclass

import pytest

from trueup_gcp.connection import EMULATOR_PROJECT
from trueup_gcp.emulator import Cloud, Emulator
from trueup_gcp.emulator.wire import ApiError, Call, merge


@dataclass(frozen=True)
class Exchange:
    verb: str
    target: str
    content: bytes
    status: int
    reply: dict | None


class WatchedCloud(Cloud):
    """Records what arrives over HTTP, and fails it on request."""

    def __init__(self):
        super().__init__(operation_seconds=0.05)
        self.calls = []
        self.exchanges = []
        self.faults = {}

    def answer(self, verb, target, content, payer=None):
        with self.lock:
            status, reply = super().answer(verb, target, content, payer)
            self.exchanges.append(Exchange(verb, target, content, status, reply))
            return status, reply

    def dispatch(self, method, call):
        self.calls.append(method)
        if not self.faults.get(method):
            return super().dispatch(method, call)
        error, acts = self.faults[method].pop(0)
        if acts:
            super().dispatch(method, call)
        raise error


class Gcp:
    """What a test does through this object happens at once, and is not recorded.

    Descriptions are in the API's own JSON, and None for what is not there. Every method takes
    `project=` where the project matters.
    """

    project = EMULATOR_PROJECT

    def __init__(self, url, cloud):
        self.url = url
        self.cloud = cloud

    # What the product sent.

    @property
    def calls(self):
        """Method ids such as "sql.instances.insert", in order, refused ones included."""
        with self.cloud.lock:
            return list(self.cloud.calls)

    @property
    def writes(self):
        return [method for method in self.calls if not method.rpartition(".")[2].startswith(("get", "list"))]

    @property
    def exchanges(self):
        with self.cloud.lock:
            return list(self.cloud.exchanges)

    def forget(self):
        with self.cloud.lock:
            self.cloud.calls.clear()
            self.cloud.exchanges.clear()

    # Faults and time.

    def fail(self, method, status, reason, times=1, *, message="A test made this fail.", acts=False):
        """Fail the next calls of a method. With `acts`, each takes effect first, as when a reply is lost."""
        with self.cloud.lock:
            self.cloud.faults.setdefault(method, []).extend(
                [(ApiError(status, reason, message), acts)] * times
            )

    def heal(self):
        """Drop the faults that have not happened yet."""
        with self.cloud.lock:
            self.cloud.faults.clear()
            self.cloud.operations.failures.clear()

    def fail_next_operation(self, message="A test made this operation fail."):
        """It is accepted, and ends with an error and no effect."""
        with self.cloud.lock:
            self.cloud.operations.failures.append(message)

    def hold_operations(self):
        """From now on, a new operation runs until `finish_operations`."""
        self.cloud.operations.seconds = float("inf")

    def finish_operations(self):
        with self.cloud.lock:
            self.cloud.operations.advance(finish=True)

    def page_size(self, size):
        for name in ("buckets", "instances", "redis_instances", "repositories", "subscriptions", "topics"):
            getattr(self.cloud, name).page_size = size

    # Looking.

    def instance(self, name, project=None):
        return self._look(name, project, lambda server: server.record)

    def database(self, instance, name, project=None):
        return self._look(instance, project, lambda server: server.databases.get(name))

    def user(self, instance, name, host="", project=None):
        return self._look(instance, project, lambda server: server.users.get(server.user_key(name, host)))

    def password(self, instance, name, host="", project=None):
        return self._look(instance, project, lambda server: server.passwords.get(server.user_key(name, host)))

    def bucket(self, name):
        with self.cloud.lock:
            bucket = self.cloud.buckets.by_name.get(name)
            return bucket and copy.deepcopy(bucket.record)

    def objects(self, bucket):
        """The name of every version."""
        with self.cloud.lock:
            return [record["name"] for record in self.cloud.buckets.by_name[bucket].objects]

    def members(self, bucket, role, title=None):
        """Who has the role, under the condition with that title."""
        with self.cloud.lock:
            return [
                member
                for binding in self.cloud.buckets.by_name[bucket].bindings
                if (binding["role"], binding.get("condition", {}).get("title")) == (role, title)
                for member in binding["members"]
            ]

    def redis(self, name, region="europe-west1", project=None):
        return self._named(self.cloud.redis_instances, f"locations/{region}/instances/{name}", project)

    def repository(self, name, location="europe-west1", project=None):
        return self._named(self.cloud.repositories, f"locations/{location}/repositories/{name}", project)

    def topic(self, name, project=None):
        return self._named(self.cloud.topics, f"topics/{name}", project)

    def subscription(self, name, project=None):
        return self._named(self.cloud.subscriptions, f"subscriptions/{name}", project)

    def _named(self, collection, path, project):
        with self.cloud.lock:
            self.cloud.operations.advance()
            return copy.deepcopy(collection.by_name.get(f"projects/{project or self.project}/{path}"))

    def _look(self, instance, project, part):
        with self.cloud.lock:
            self.cloud.operations.advance()
            server = self.cloud.instances.servers.get((project or self.project, instance))
            return server and copy.deepcopy(part(server))

    # Changing.

    def call(self, method, body=None, **parameters):
        """Any method, with all its checks: `call("sql.instances.delete", instance="orders")`.

        Operations that are running end first.
        """
        operations = self.cloud.operations
        with self.cloud.lock:
            self.finish_operations()
            # A planned failure is meant for the product.
            failures, operations.failures = operations.failures, []
            try:
                call = Call({"project": self.project} | parameters, body or {})
                return Cloud.dispatch(self.cloud, method, call)
            finally:
                operations.failures = failures
                self.finish_operations()

    def add_instance(self, name, version="POSTGRES_15", region="europe-west1", project=None, **settings):
        body = {"name": name, "databaseVersion": version, "region": region}
        body["settings"] = {"tier": "db-f1-micro"} | settings
        self.call("sql.instances.insert", body, project=project or self.project)

    def add_bucket(self, name, project=None, **fields):
        self.call("storage.buckets.insert", {"name": name} | fields, project=project or self.project)

    def add_topic(self, name, project=None, **fields):
        self.call("pubsub.projects.topics.create", fields, name=name, project=project or self.project)

    def set_bindings(self, bucket, *bindings):
        body = {"bindings": list(bindings), "version": 3}
        self.call("storage.buckets.setIamPolicy", body, bucket=bucket, userProject=self.project)

    def add_object(self, bucket, name):
        self.call("storage.objects.insert", bucket=bucket, name=name, userProject=self.project)

    def change_instance(self, name, patch, project=None):
        """Merge anything in, unchecked, such as a state or a setting of the future. None removes."""
        with self.cloud.lock:
            self.finish_operations()
            record = self.cloud.instances.servers[project or self.project, name].record
            version = str(int(record["settings"]["settingsVersion"]) + 1)
            changed = merge(merge(record, patch), {"settings": {"settingsVersion": version}})
            record.clear()
            record.update(changed)

    def change_bucket(self, name, patch):
        """Merge anything in, unchecked. None removes."""
        with self.cloud.lock:
            bucket = self.cloud.buckets.by_name[name]
            version = str(int(bucket.record["metageneration"]) + 1)
            bucket.record = merge(bucket.record, patch) | {"metageneration": version}


@pytest.fixture
def gcp(monkeypatch):
    cloud = WatchedCloud()
    with Emulator(cloud) as emulator:
        monkeypatch.setenv("TRUEUP_GCP_ENDPOINT", emulator.url)
        monkeypatch.delenv("GOOGLE_CLOUD_PROJECT", raising=False)
        yield Gcp(emulator.url, cloud)
