"""Finding a resource through its plugin: by its state, by an id, by its name, or by its tags."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from trueup import sdk
from trueup_tofu.failures import is_about_the_id, is_not_found
from trueup_tofu.kinds.keeping import Kept, Memo
from trueup_tofu.kinds.model import Model
from trueup_tofu.kinds.naming import Name
from trueup_tofu.protocol.client import Plugin, PluginError, State, Unimplemented
from trueup_tofu.protocol.values import UNKNOWN, Object, complete


@dataclass(frozen=True)
class Finder:
    plugin: Plugin
    model: Model
    account: str
    resource: sdk.Resource[Any]

    def refreshed(self, kept: Kept) -> Kept | None:
        state = self.plugin.read(self.model.type, kept.state)
        return replace(kept, state=self._with_all_labels(state)) if state else None

    def by_id(self, id_: str) -> Kept | None:
        """An id that the plugin or a person gave. Some types import by another, and some not at all."""
        memo = Memo.of(self.resource)
        secrets = memo.state if (memo.id, memo.version) == (id_, self.model.version) else {}
        try:
            if found := self._imported(id_, secrets):
                return found
        except PluginError as error:
            if not is_about_the_id(error):
                raise
        except Unimplemented:
            pass
        config = self.model.config(self.resource)
        slot = next((it for it in ("id", "arn") if it in self.model.block.attributes), None)
        known = {name: value for name, value in config.items() if value is not UNKNOWN} | secrets
        values = complete(self.model.block, known | ({slot: id_} if slot else {}))
        return self.refreshed(Kept(State(values), imported=True))

    def by_name(self) -> Kept | None:
        naming, wanted = self.model.naming, self.model.key_values(self.resource)
        if sdk.is_unknown(wanted):
            return None
        names = list(naming.names(wanted, self.account))
        if naming.is_sure:
            if not names and not self.resource.external_name:
                raise sdk.Rejected(
                    "its manifest has too few fields to find it by; give its id as the external name"
                )
            return self._imported(names[0], {}) if names else None
        for name in names:
            found = self._guessed(name)
            if found and (not isinstance(name, str) or self._is_called(found.state.values, wanted)):
                return found
        return None

    def by_tags(self, tags: Mapping[str, str]) -> Iterator[Kept]:
        """Lists lag and cover only some types, so finding none here proves nothing."""
        for ids in self._listed(tags):
            for found in filter(None, map(self._guessed, ids)):
                if tags.items() <= (found.state.values.get(self.model.tags or "") or {}).items():
                    yield found
                    break

    def _listed(self, tags: Mapping[str, str]) -> Iterator[list[str]]:
        """For each resource with these tags, the ids that it may have."""
        if self.model.plugin == "aws":
            filters = [{"key": key, "values": [value]} for key, value in tags.items()]
            query = {"region": self._region or None, "tag_filter": filters}
            answer = self.plugin.look_up("aws_resourcegroupstaggingapi_resources", query)
            for arn in (it["resource_arn"] for it in answer["resource_tag_mapping_list"] or ()):
                path = arn.split(":", 5)[5].lstrip("/")
                last = path.replace(":", "/").rpartition("/")[2]
                yield list(dict.fromkeys([last, arn, path.replace(":", "/", 1).partition("/")[2] or path]))
        elif self.model.plugin == "azurerm":
            answer = self.plugin.look_up("azurerm_resources", {"required_tags": dict(tags)})
            yield from ([it["id"]] for it in answer["resources"] or ())

    def _guessed(self, name: Name) -> Kept | None:
        try:
            return self._imported(name, {})
        except PluginError as error:
            if is_about_the_id(error):
                return None
            raise

    def _imported(self, name: Name, secrets: Object) -> Kept | None:
        try:
            if isinstance(name, str) and self._region:
                state = self._imported_in_region(name)
            else:
                state = self.plugin.import_(self.model.type, name)
        except PluginError as error:
            if is_not_found(error):
                return None
            raise
        if state is None:
            return None
        return self.refreshed(Kept(replace(state, values=state.values | secrets), imported=True))

    def _imported_in_region(self, id_: str) -> State | None:
        """The region follows an `@`, but the AWS plugin's oldest types take that for a part of the id."""
        suffix = f"@{self._region}"
        try:
            state = self.plugin.import_(self.model.type, id_ + suffix)
            if state is None or state.values.get("region") == self._region:
                return state
        except PluginError as error:
            if suffix not in str(error):
                raise
        state = self.plugin.import_(self.model.type, id_)
        return replace(state, values=state.values | {"region": self._region}) if state else None

    def _is_called(self, state: Object, wanted: Object) -> bool:
        """A guessed id may lead to a namesake under another parent."""

        def last_part(value: Any) -> str:
            return str(value).casefold().replace(":", "/").rpartition("/")[2]

        key = [it for it in self.model.naming.key or () if it in wanted]
        return all(last_part(state.get(it)) == last_part(wanted[it]) for it in key)

    def _with_all_labels(self, state: State) -> State:
        """Google's plugin shows only the labels that it has set itself, which would hide every mark."""
        every = state.values.get("effective_labels")
        if not (self.model.tags and every):
            return state
        labels = {key: value for key, value in every.items() if not key.startswith("goog-")}
        return replace(state, values=state.values | {self.model.tags: labels, "terraform_labels": labels})

    @property
    def _region(self) -> str:
        return str(self.resource.values.get("region") or "") if self.model.is_regional else ""
