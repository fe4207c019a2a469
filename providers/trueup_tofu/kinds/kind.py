"""A kind that a plugin manages. It reads and plans in the worker, and applies in the background."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from trueup import sdk
from trueup_tofu import sessions
from trueup_tofu.failures import explained, is_refusal, objection
from trueup_tofu.kinds import facts, risks
from trueup_tofu.kinds.finding import Finder
from trueup_tofu.kinds.keeping import Kept, Memo, put_away, taken_out
from trueup_tofu.kinds.model import Model, sensitive_texts, texts
from trueup_tofu.kinds.updating import Update
from trueup_tofu.mirror import Program
from trueup_tofu.protocol.schema import PluginSchema
from trueup_tofu.spelling import camel

if TYPE_CHECKING:
    from trueup_tofu.protocol.client import Planned, Plugin

Resource = sdk.Resource[Any]

# A cloud refuses at once, if at all. To wait that long keeps a create that never was out of the history.
_ONE_CALL = 2.0
_MARK = "trueup-resource"
_STATES = ("status", "state", "provisioning_state")
_UNDER_WAY = {"creating", "provisioning", "create_in_progress", "deleting", "delete_in_progress"}
_FAILED = {"failed", "create_failed", "create-failed"}


class PluginKind(sdk.Kind[sdk.Fields, sdk.PluginAccess]):
    model = sdk.Fields
    versions = sdk.Versions(
        cluster=("v1beta1", "v1beta2", "v1beta3"), namespaced=("v1beta1", "v1beta2"), list_shaped=("v1beta1",)
    )
    reviews = True
    keeps_memo = True
    not_listed = "a plugin manages it"

    def __init__(self, known: facts.Known, program: Program, schema: PluginSchema) -> None:
        self._known, self._program, self._plugin_schema = known, program, schema
        self.__doc__ = f"{known.type}, of {program.package.partition('@')[0]}."
        self.plugin = known.plugin
        self.holds_data = risks.holds_data(known.type)

    # The rest of what a kind declares follows from its type's schema, which is parsed when first needed.

    @cached_property
    def described(self) -> Model:
        return Model(self._known, self._plugin_schema.resource(self._known.type))

    @property
    def name(self) -> str:
        return self._known.kind

    @property
    def schema(self) -> sdk.Schema:
        return self.described.schema

    @cached_property
    def unique(self) -> sdk.Unique:  # type: ignore[override]
        return sdk.Unique.IN_REGION if self.described.is_regional else sdk.Unique.IN_ACCOUNT

    @cached_property
    def named_by_cloud(self) -> bool:  # type: ignore[override]
        return self.described.naming.key is None

    @cached_property
    def can_be_missed(self) -> bool:  # type: ignore[override]
        return not self.described.naming.is_sure

    @cached_property
    def status_fields(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.described.outputs

    @cached_property
    def connection_keys(self) -> tuple[str, ...]:  # type: ignore[override]
        attributes = self.described.block.attributes.items()
        return tuple(f"attribute.{name}" for name, it in attributes if it.sensitive and not it.write_only)

    def identify(self, resource: Resource) -> str | None:
        if self.named_by_cloud:
            return resource.external_name
        return self.described.naming.identify(self.described.key_values(resource))

    def foreseen_name(self, resource: Resource) -> str | None:
        attribute = self.described.naming.attribute
        return self.described.key_values(resource)[attribute] if attribute else None

    def is_safe_to_preview(self, resource: Resource) -> bool:
        """An id that is a URL is called, with our credentials."""
        return "://" not in str([resource.external_name, self.described.key_values(resource)])

    def account(self, resource: Resource) -> str | None:
        project = resource.values.get("project") if self.described.has_project else None
        return None if sdk.is_unknown(project) else project

    def region(self, resource: Resource) -> str:
        return str(resource.values.get("region") or "") if self.described.is_regional else ""

    def destroys_data(self, resource: Resource) -> bool:
        return self.holds_data or any(resource.values.get(it) for it in ("forceDestroy", "forceDelete"))

    def protection(self, resource: Resource) -> str | None:
        return risks.protection(resource.values)

    def read(self, cloud: sdk.PluginAccess, resource: Resource) -> sdk.Found | None:
        with self._plugin(cloud, resource) as plugin:
            kept = self._find(Finder(plugin, self.described, cloud.account, resource))
            return self._found(plugin, kept, resource) if kept else None

    def search(self, cloud: sdk.PluginAccess, like: Resource, tags: Mapping[str, str]) -> Sequence[sdk.Found]:
        if _MARK not in tags:
            # To read all that an owner has, before every create, would take too long.
            return []
        with self._plugin(cloud, like) as plugin:
            finder, memo = Finder(plugin, self.described, cloud.account, like), Memo.of(like)
            remembered = finder.by_id(memo.id) if memo.id and memo.name is None else None
            if kept := remembered or finder.by_name():
                return [self._found(plugin, kept, like)]
            return [
                self._found(plugin, it, like) for it in (finder.by_tags(tags) if self.described.tags else ())
            ]

    def review(
        self, cloud: sdk.PluginAccess, resource: Resource, patch: sdk.Patch | None
    ) -> Mapping[sdk.Path, bool]:
        with self._plugin(cloud, resource) as plugin:
            if patch is None:
                if wrong := plugin.objections(self.described.type, self.described.config(resource)):
                    raise objection(wrong)
                return {}
            update = Update(plugin, self.described, resource, patch)
            update.validate()
            return update.verdicts

    def create(self, cloud: sdk.PluginAccess, resource: Resource) -> sdk.Result:
        try:
            with self._plugin(cloud, resource) as plugin:
                plan = plugin.plan(self.described.type, None, self.described.config(resource))
        except sdk.CloudError as error:
            # Whatever went wrong, nothing has been made.
            raise (error if isinstance(error, sdk.Refusal) else sdk.Busy(str(error))) from None
        return self._begin(cloud, resource, plan)

    def update(self, cloud: sdk.PluginAccess, resource: Resource, patch: sdk.Patch) -> sdk.Result | None:
        with self._plugin(cloud, resource) as plugin:
            update = Update(plugin, self.described, resource, patch)
        if fixed := [sdk.format_path(path) for path, immutable in update.verdicts.items() if immutable]:
            raise sdk.Rejected(f"{', '.join(fixed)} cannot change in place, and nothing is replaced")
        return None if update.changes_nothing else self._begin(cloud, resource, update.plan)

    def delete(self, cloud: sdk.PluginAccess, resource: Resource, found: sdk.Found) -> sdk.Result:
        if reason := risks.protection(found.values):
            raise sdk.Rejected(reason)
        with self._plugin(cloud, resource) as plugin:
            plan = plugin.plan(self.described.type, found.raw.state, None)
        return self._begin(cloud, resource, plan)

    def poll(self, cloud: sdk.PluginAccess, resource: Resource, operation: str) -> bool | sdk.Result:
        return sessions.outcome(operation) or False

    def _find(self, finder: Finder) -> Kept | None:
        resource, memo = finder.resource, Memo.of(finder.resource)
        kept = taken_out(finder.plugin, self.described, resource)
        if self.named_by_cloud:
            assert resource.external_name is not None
            is_that = kept and resource.external_name in (self._external_name(kept, resource), resource.token)
            return finder.refreshed(kept) if kept and is_that else finder.by_id(resource.external_name)

        # If the one that we knew is gone, another may have taken its name.
        if found := (kept and finder.refreshed(kept)) or finder.by_name():
            return found
        ids = [memo.id] if memo.name == self.identify(resource) and not kept else []
        if resource.external_name != self.foreseen_name(resource):
            ids.append(resource.external_name or "")
        return next(filter(None, map(finder.by_id, filter(None, ids))), None)

    def _found(self, plugin: "Plugin", kept: Kept, resource: Resource) -> sdk.Found:
        state = kept.state.values
        values, status = self.described.shown(state)
        private, memo = self._put_away(plugin, kept, resource)
        # After a create that was cut off, nobody has waited for the cloud to finish.
        word = next((it for name in _STATES if isinstance(it := status.get(camel(name)), str) and it), "")
        return sdk.Found(
            external_name=self._external_name(kept, resource),
            values=values,
            status=status,
            connection=self.described.connection(state),
            ready=word.lower() not in _UNDER_WAY | _FAILED,
            busy=word.lower() in _UNDER_WAY | {"updating", "modifying"},
            state=word,
            # Some settings always exist, and some types have nothing that a read could ask.
            reset=bool(
                resource.private and resource.private.get("deleted") and word.lower() not in _UNDER_WAY
            ),
            private=private,
            memo=memo,
            raw=kept,
        )

    def _put_away(self, plugin: "Plugin", kept: Kept, resource: Resource) -> tuple[sdk.Values, str]:
        name = None if self.named_by_cloud else self.identify(resource)
        return put_away(plugin, self.described, kept, resource, name)

    def _external_name(self, kept: Kept, resource: Resource) -> str:
        named = self.foreseen_name(resource)
        return named or self.described.id_of(kept.state.values) or resource.external_name or resource.token

    def _begin(self, cloud: sdk.PluginAccess, resource: Resource, plan: "Planned") -> sdk.Result:
        handle = sessions.begin(lambda: self._apply(cloud, resource, plan))
        early = sessions.outcome(handle, _ONE_CALL)
        if early and early.failure and early.did_nothing:
            raise early.failure
        return sdk.Result(operation=handle)

    def _apply(self, cloud: sdk.PluginAccess, resource: Resource, plan: "Planned") -> sdk.Result:
        secrets = [
            *self._secrets(cloud, resource),
            *(it for _, it in sensitive_texts(self.described.block, plan.prior)),
        ]
        try:
            with sessions.running(self._program, cloud) as plugin:
                state, error = plugin.apply(plan)
                result = (
                    self._result(plugin, resource, Kept(state)) if state and plan.config else sdk.Result()
                )
        except sdk.CloudError as lost:
            return sdk.Result(failure=sdk.CloudError(str(explained(lost, secrets))))
        if error is None and plan.config is None:
            return sdk.Result(private={**(resource.private or {}), "deleted": True})
        if error is None:
            return result if state else sdk.Result(failure=sdk.Rejected("the plugin reported no resource"))

        secrets += (it for _, it in sensitive_texts(self.described.block, state and state.values))
        failure = explained(error, secrets)
        if plan.prior:
            # The older plugin library reports the planned state of a failed update, as if it had worked.
            return sdk.Result(failure=failure)
        if isinstance(failure, sdk.AlreadyExists):
            failure = sdk.AlreadyExists(f"{failure}. To adopt it, give its id in crossplane.io/external-name")
        return replace(result, failure=failure, did_nothing=state is None and is_refusal(error))

    def _result(self, plugin: "Plugin", resource: Resource, kept: Kept) -> sdk.Result:
        private, memo = self._put_away(plugin, kept, resource)
        return sdk.Result(external_name=self._external_name(kept, resource), private=private, memo=memo)

    def _secrets(self, cloud: sdk.PluginAccess, resource: Resource) -> Iterator[str]:
        """Those that the engine has not seen, and so would not mask."""
        yield from (it for _, it in sensitive_texts(self.described.block, Memo.of(resource).state))
        yield from (it for _, it in sensitive_texts(self._plugin_schema.provider, cloud.settings))
        yield from (it for name, it in cloud.settings.items() if isinstance(it, str) and "secret" in name)
        if resource.secrets:
            yield from (
                it for _, it in sensitive_texts(self.described.block, self.described.config(resource))
            )
            yield from (it for _, it in texts(resource.secrets))

    @contextmanager
    def _plugin(self, cloud: sdk.PluginAccess, resource: Resource) -> Iterator["Plugin"]:
        try:
            with sessions.running(self._program, cloud) as plugin:
                yield plugin
        except sdk.CloudError as error:
            raise explained(error, self._secrets(cloud, resource)) from None


class GenericKind(PluginKind):
    """Nothing is known of its plugin, which may run commands or touch files even as it reads."""

    versions = sdk.Versions()

    def is_safe_to_preview(self, resource: Resource) -> bool:
        return False
