"""A kind whose plugin is off or missing. The state may still name it: as an orphan, or after a restart."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NoReturn

from trueup import sdk
from trueup_tofu.kinds import facts
from trueup_tofu.kinds.risks import holds_data


class DormantProvider(sdk.Provider):
    config_model = sdk.Fields
    services: ClassVar[Mapping[str, str]] = {}

    def __init__(self, plugin: str, why: str) -> None:
        self.name = facts.provider_name(plugin)
        self.domain, self.namespaced_domain = facts.domains(plugin)
        self._refusal = f"it needs the {plugin} plugin: {why}"

    def connect(self, config: sdk.Values | None, secrets: Mapping[str, str]) -> NoReturn:
        raise sdk.Rejected(self._refusal)


class DormantKind(sdk.Kind[sdk.Fields, Any]):
    model = sdk.Fields

    def __init__(self, known: facts.Known, why: str) -> None:
        self._known = known
        self._refusal = f"it needs the {known.plugin} plugin: {why}"
        self.plugin = known.plugin
        self.holds_data = holds_data(known.type)
        self.named_by_cloud = known.name == facts.BY_CLOUD

    @property
    def name(self) -> str:
        return self._known.kind

    def read(self, cloud: Any, resource: sdk.Resource[Any]) -> NoReturn:
        raise sdk.Rejected(self._refusal)

    def search(self, cloud: Any, like: sdk.Resource[Any], tags: Mapping[str, str]) -> Sequence[sdk.Found]:
        raise sdk.Rejected(self._refusal)

    def create(self, cloud: Any, resource: sdk.Resource[Any]) -> NoReturn:
        raise sdk.Rejected(self._refusal)

    def delete(self, cloud: Any, resource: sdk.Resource[Any], found: sdk.Found) -> NoReturn:
        raise sdk.Rejected(self._refusal)

    def poll(self, cloud: Any, resource: sdk.Resource[Any], operation: str) -> NoReturn:
        raise sdk.Rejected(self._refusal)
