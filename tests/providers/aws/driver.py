"""Calls a kind as the engine would, with only as much of the engine's comparing as these tests need."""

from importlib import import_module

from tests.support.aws import REGION
from trueup.sdk import Comparison, Default, FieldChange, Patch, Resource, Secret, Unobserved, get_path
from trueup_aws import provider

_ALL = [kind for module in provider.services.values() for kind in import_module(module).KINDS]
_NAMES = [kind.name for kind in _ALL]

# By name, or as in "rds/SubnetGroup" where two services have a kind of that name.
KINDS = {it.name if _NAMES.count(it.name) == 1 else f"{it.service}/{it.name}": it for it in _ALL}


class Driver:
    """One resource. Fields are given as keywords, and `region` by default where the kind has it."""

    def __init__(self, cloud, kind, name, /, *, external_name=None, secrets=None, **values):
        self.cloud = cloud
        self.kind = KINDS[kind]
        self.name = name
        self.external_name = external_name
        self.secrets = secrets or {}
        self.values = {"region": REGION, **values} if "region" in self.kind.schema.fields else values

    @property
    def resource(self):
        return Resource(
            schema=self.kind.schema,
            manifest_name=self.name,
            external_name=self.external_name,
            values=self.values,
            secrets=self.secrets,
        )

    def problems(self):
        return dict(self.kind.check(self.resource))

    def read(self):
        return self.kind.read(self.cloud, self.resource)

    def create(self):
        result = self.kind.create(self.cloud, self.resource)
        if self.kind.named_by_cloud:
            self.external_name = result.external_name
        return self

    def delete(self):
        self.kind.delete(self.cloud, self.resource, self.read())

    def differences(self):
        found = self.read()
        return [
            FieldChange(path=path, old=actual, new=wanted)
            for path, field, wanted in self._leaves()
            if path not in found.unreadable
            and not _satisfies(field, wanted, actual := get_path(found.values, path))
        ]

    def converge(self):
        if changes := self.differences():
            self.patch(*changes)
        assert self.differences() == []
        return self

    def patch(self, *changes):
        patch = Patch(schema=self.kind.schema, found=self.read(), changes=changes)
        return self.kind.update(self.cloud, self.resource, patch)

    def change(self, **values):
        """Set fields, and send exactly those."""
        self.values = {**self.values, **values}
        return self.patch(*(FieldChange(path=(name,), old=None, new=new) for name, new in values.items()))

    def drop(self, *path):
        """Take a field or a tag out, and send its default."""
        default = self.kind.schema.fields[path[0]].marker(Default)
        self.values = {**self.values}
        if len(path) == 1:
            del self.values[path[0]]
        else:
            self.values[path[0]] = {
                key: value for key, value in self.values[path[0]].items() if key != path[1]
            }
        self.patch(FieldChange(path=path, old=None, new=default.value if len(path) == 1 else None))

    def _leaves(self):
        for path, field in self.kind.schema.walk():
            wanted = get_path(self.values, path)
            if wanted is None or field.has(Unobserved) or self.kind.schema.fields[path[0]].has(Secret):
                continue
            if not isinstance(wanted, dict):
                yield path, field, wanted
            elif not field.block:
                yield from (((*path, key), field, value) for key, value in wanted.items())


def _satisfies(field, wanted, actual):
    if actual is None:
        return wanted == (field.marker(Default) or Default(None)).value
    comparison = field.marker(Comparison)
    return comparison.matches(wanted, actual) if comparison else wanted == actual
