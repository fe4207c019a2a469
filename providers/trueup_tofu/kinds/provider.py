"""A plugin as a provider: of the rest of a cloud's kinds, or of its own types under a generic group."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from trueup import sdk
from trueup_tofu import azure
from trueup_tofu.kinds import facts
from trueup_tofu.kinds.fields import config_schema
from trueup_tofu.kinds.kind import GenericKind, PluginKind
from trueup_tofu.kinds.model import outward
from trueup_tofu.mirror import Program, parts_of
from trueup_tofu.schemas import schema_of

# What any program needs to reach the network, and to run a credential helper.
_PASSED_ON = ("HOME", "PATH", "SSL_CERT_DIR", "SSL_CERT_FILE", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


class PluginProvider(sdk.Provider):
    def __init__(self, program: Program, built_in: Mapping[str, sdk.Provider]) -> None:
        if program.name == "aws" and int(parts_of(program.package)[1].partition(".")[0]) < 6:
            raise sdk.Rejected("before version 6 the AWS plugin cannot be given a region for each resource")
        self._program, self._schema = program, schema_of(program)
        self.plugin, self.name = program.package, facts.provider_name(program.name)
        self.domain, self.namespaced_domain = facts.domains(program.name)
        services = facts.services_of(program.name) if program.name in facts.CLOUDS else [""]
        self.services = dict.fromkeys(services, "")  # type: ignore[misc]

        self._native = built_in.get(self.name)
        if self._native:
            self.config_model = self._native.config_model
        elif program.name == "azurerm":
            self.config_model = azure.ProviderConfig
        else:
            self.config_model = config_schema(self._schema.provider).model

    def kinds(self, service: str) -> Sequence[sdk.Kind[Any, Any]]:
        plugin, types = self._program.name, self._schema.resources
        if plugin in facts.CLOUDS:
            known = facts.kinds_of(plugin, service).values()
            return [PluginKind(it, self._program, self._schema) for it in known if it.type in types]
        generic = (facts.Known(plugin=plugin, kind=it, type=it) for it in sorted(types))
        return [GenericKind(it, self._program, self._schema) for it in generic]

    def grants(self, config: sdk.Values | None, permissions: Sequence[str]) -> Sequence[sdk.Grant]:
        return (
            self._native.grants(config, permissions) if self._native else super().grants(config, permissions)
        )

    def connect(self, config: sdk.Values | None, secrets: Mapping[str, str]) -> sdk.PluginAccess:
        """Starts nothing: the first call does."""
        if self._native:
            access = self._native.plugin_access(config, secrets)
        elif self._program.name == "azurerm":
            access = azure.access(config, secrets)
        else:
            access = self._generic_access(config, secrets)
        # A name that is dropped here could send a call meant for an emulator to the real cloud.
        for given in access.settings.get("endpoints") or () if self._native else ():
            endpoints = self._schema.provider.attributes["endpoints"].block
            if unknown := sorted(given.keys() - (endpoints.attributes.keys() if endpoints else set())):
                raise sdk.Rejected(
                    f"the plugin knows no service {unknown[0]!r}, which endpoint.services names"
                )
        usual = {name: value for name, value in os.environ.items() if name.upper() in _PASSED_ON}
        return replace(access, environment=usual | dict(access.environment))

    def _generic_access(self, config: sdk.Values | None, secrets: Mapping[str, str]) -> sdk.PluginAccess:
        """With no ProviderConfig, the variables that begin with the plugin's name are its usual chain."""
        if config is not None:
            return sdk.PluginAccess(account="", settings=outward(self._schema.provider, config, secrets))
        prefix = f"{self._program.name.upper().replace('-', '_')}_"
        environment = {name: value for name, value in os.environ.items() if name.startswith(prefix)}
        return sdk.PluginAccess(account="", settings={}, environment=environment)
