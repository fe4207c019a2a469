"""What SNS topics and SQS queues share: settings that travel as strings, and the rules for FIFO."""

from collections.abc import Collection
from typing import Any, ClassVar

from trueup.sdk import Default, Resource, Values
from trueup_aws.kind import AwsKind, F, Problems, given


class AttributeKind(AwsKind[F]):
    fifo_field: ClassVar[str]
    fifo_only: ClassVar[Collection[str]]
    """Fields that AWS refuses on a standard topic or queue, even at their default."""

    def check(self, resource: Resource[F]) -> Problems:
        yield from super().check(resource)
        name, fifo = self.identify(resource), resource.values.get(self.fifo_field)
        if fifo and not self._is_fifo(resource):
            yield self.name_path(resource), f"with {self.fifo_field}, the name {name!r} must end in .fifo"
        if fifo is False and self._is_fifo(resource):
            yield self.fifo_field, f"must be true, because the name {name!r} ends in .fifo"
        if not self._is_fifo(resource):
            for field in self.fifo_only:
                default = self.schema.fields[field].marker(Default) or Default(None)
                if resource.values.get(field) not in (None, "", default.value):
                    yield field, f"needs {self.fifo_field}: true"

    def attributes(self, values: Values) -> dict[str, str]:
        """`values` as the API takes them. An empty string clears an attribute."""
        return {name: as_text(value) for name, value in self.api.to_api(values).items()}

    def first_attributes(self, resource: Resource[F]) -> dict[str, str]:
        values = given(resource.values)
        if self._is_fifo(resource):
            return self.attributes({**values, self.fifo_field: True})
        refused = {self.fifo_field, *self.fifo_only}
        return self.attributes({name: value for name, value in values.items() if name not in refused})

    def values_from(self, resource: Resource[F], attributes: Values) -> dict[str, Any]:
        return {
            self.fifo_field: self._is_fifo(resource),
            "region": self.region(resource),
            **given(self.api.from_api(attributes)),
        }

    def _is_fifo(self, resource: Resource[F]) -> bool:
        return self.identify(resource).endswith(".fifo")


def as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
