"""How a type's resources are told apart, and the names under which a plugin might import one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from string import Formatter
from typing import Any

from trueup_tofu.kinds import facts
from trueup_tofu.protocol.schema import TypeSchema
from trueup_tofu.spelling import by_field

# Import ids of types that declare no identity, or one that a manifest cannot fill.
_RECIPES = {
    "aws_api_gateway_stage": "{rest_api_id}/{stage_name}",
    "aws_cloudtrail": "arn:{partition}:cloudtrail:{region}:{account}:trail/{name}",
    "aws_cloudwatch_event_bus": "{name}",
    "aws_cloudwatch_event_rule": "{event_bus_name}/{name}",
    "aws_cloudwatch_log_account_policy": "{policy_name}:{policy_type}",
    "aws_cloudwatch_log_stream": "{log_group_name}:{name}",
    "aws_codebuild_project": "arn:{partition}:codebuild:{region}:{account}:project/{name}",
    "aws_codepipeline_webhook": "arn:{partition}:codepipeline:{region}:{account}:webhook:{name}",
    "aws_ecs_cluster": "{name}",
    "aws_glue_catalog_database": "{account}:{name}",
    "aws_glue_catalog_table": "{account}:{database_name}:{name}",
    "aws_glue_connection": "{account}:{name}",
    "aws_iam_group": "{name}",
    "aws_iam_saml_provider": "arn:{partition}:iam::{account}:saml-provider/{name}",
    "aws_kinesis_stream": "{name}",
    "aws_lambda_alias": "{function_name}/{name}",
    "aws_sfn_activity": "arn:{partition}:states:{region}:{account}:activity:{name}",
    "aws_sfn_state_machine": "arn:{partition}:states:{region}:{account}:stateMachine:{name}",
}
# These declare an identity, and refuse every import.
_NOT_IMPORTED = ("aws_acm_certificate_validation", "aws_iot_logging_options")
# What a name is unique within, where the references suggest a field that may change, or miss the parent.
_SCOPES: dict[str, tuple[str, ...]] = {
    "aws_accessanalyzer_archive_rule": ("analyzer_name",),
    "aws_cloudwatch_event_api_destination": (),
    "aws_glue_crawler": (),
    "aws_identitystore_user": ("identity_store_id",),
    "aws_lex_bot_alias": ("bot_name",),
    "aws_memorydb_cluster": (),
    "aws_sagemaker_endpoint": (),
    "azurerm_lb_nat_pool": ("loadbalancer_id",),
    "azurerm_lb_nat_rule": ("loadbalancer_id",),
    "azurerm_management_group_policy_assignment": ("management_group_id",),
    "azurerm_resource_group_policy_assignment": ("resource_group_id",),
    "azurerm_subscription_policy_assignment": ("subscription_id",),
}
_DEFAULTS = {"event_bus_name": "default"}
_PARTITIONS = {"cn-": "aws-cn", "us-gov-": "aws-us-gov"}
_AMBIENT = {
    "aws": {"account", "account_id", "partition", "region"},
    "azurerm": {"subscription_id"},
    "google": {"project"},
}
_WHOLE_IDS = ("/subscriptions/", "arn:", "https://", "projects/")

Name = str | Mapping[str, str]
"""An import id, or an identity."""


@dataclass(frozen=True, kw_only=True)
class Naming:
    plugin: str
    attribute: str | None = None
    """The one that the external name fills."""
    key: tuple[str, ...] | None = None
    """The attributes that together tell one resource from another. None where the cloud picks the id."""
    identity: Mapping[str, bool]
    recipe: str | None = None
    is_sure: bool = False
    """Whether what the first of `names` does not find is certainly not there."""

    def own_name(self, external_name: str | None, manifest_name: str) -> str:
        if external_name and external_name.startswith(_WHOLE_IDS):
            return external_name.replace(":", "/").rpartition("/")[2]
        return external_name or manifest_name

    def identify(self, config: Mapping[str, Any]) -> str:
        parts = (config.get(it) or _DEFAULTS.get(it) for it in self.key or ())
        return "/".join(str(it) for it in parts if it) or "default"

    def names(self, config: Mapping[str, Any], account: str) -> Iterator[Name]:
        """Best first. All but a recipe and an identity are guesses."""
        region = str(config.get("region") or "")
        partition = next((it for prefix, it in _PARTITIONS.items() if region.startswith(prefix)), "aws")
        given = {"account": account, "partition": partition, "project": account, "subscription_id": account}
        given |= _DEFAULTS | {
            name: str(it) for name, it in config.items() if isinstance(it, str | int) and it != ""
        }
        if self.recipe and all(it in given for it in _fields_of(self.recipe)):
            yield self.recipe.format_map(given)
        elif self.identity and all(name in given for name, needed in self.identity.items() if needed):
            yield {name: given[name] for name in self.identity if name in given}
        if self.is_sure or not self.attribute or self.plugin == "azurerm":
            return
        parts = [given[it] for it in self.key or () if it in given]
        guesses = [separator.join(parts) for separator in ("/:," if self.plugin == "aws" else "/")]
        yield from dict.fromkeys([*guesses, given[self.attribute]])


def naming_of(known: facts.Known, schema: TypeSchema) -> Naming:
    attributes, ambient = schema.block.attributes, _AMBIENT.get(known.plugin, set())
    name, recipe = _name_attribute(known, schema), _RECIPES.get(known.type)
    # These two plugins' identities have not been seen to work, so they only count as guesses.
    trusted = known.plugin not in ("azurerm", "google") and known.type not in _NOT_IMPORTED
    usual: dict[str, Any] = {"plugin": known.plugin, "attribute": name, "identity": schema.identity}
    if recipe:
        key = tuple(it for it in _fields_of(recipe) if it not in ambient)
        return Naming(**usual, key=key, recipe=recipe, is_sure=True)

    def is_given(it: str, *, always: bool) -> bool:
        attribute = attributes.get(it)
        if attribute is None or attribute.sensitive or it == "id":
            return False
        return it == name or (attribute.required if always else attribute.settable)

    needed = [it for it, is_needed in schema.identity.items() if is_needed and it not in ambient]
    is_complete = bool(schema.identity) and all(is_given(it, always=True) for it in needed)
    if is_complete or (name in needed and all(is_given(it, always=False) for it in needed)):
        parts = [it for it in schema.identity if it not in ambient and is_given(it, always=False)]
        key = tuple(sorted({*parts, *filter(None, [name])}, key=lambda it: (it in (name, "name"), it)))
        return Naming(**usual, key=key, is_sure=is_complete and trusted)
    return Naming(**usual, key=(*_scope(known, schema, name), name) if name else None)


def _name_attribute(known: facts.Known, schema: TypeSchema) -> str | None:
    attributes = {name: it for name, it in schema.block.attributes.items() if it.type == "string"}
    if known.name != facts.NOT_KNOWN:
        is_named = (
            known.name != facts.BY_CLOUD and known.name in attributes and attributes[known.name].settable
        )
        return known.name if is_named else None
    words = known.type.split("_")
    for name in (*("_".join([*words[start:], "name"]) for start in range(1, len(words))), "name"):
        if name in attributes and (attributes[name].required or schema.identity.get(name)):
            return name
    return None


def _scope(known: facts.Known, schema: TypeSchema, name: str) -> list[str]:
    """What a name is unique within. Too little refuses two namesakes; too much could take one for two."""
    if known.type in _SCOPES:
        return list(_SCOPES[known.type])
    attributes = by_field(schema.block)
    targets = {
        attributes[it.path[0]].name: it.target.partition(".")[0]
        for it in known.links
        if len(it.path) == 1 and it.path[0] in attributes and attributes[it.path[0]].type == "string"
    }
    required = [it for it in targets if schema.block.attributes[it].required and it != name]
    within = [it for it in required if targets[it] == known.service]
    if known.plugin == "google":
        places = [it for it in ("location", "region", "zone") if it in attributes and attributes[it].settable]
        return [*places, *within]
    if known.plugin != "azurerm":
        return within
    if "resourceGroupName" in attributes and attributes["resourceGroupName"].required:
        return sorted(
            {"resource_group_name", *(it for it in required if it.endswith("_name") and it in within)}
        )
    return within or required[:1] or [it for it in targets if targets[it] == known.service and it != name]


def _fields_of(recipe: str) -> list[str]:
    return [name for _, name, _, _ in Formatter().parse(recipe) if name]
