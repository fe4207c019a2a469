"""provider-terraform's Workspace: an OpenTofu module, run by `tofu`."""

from collections.abc import Mapping
from typing import ClassVar

from trueup import sdk
from trueup_tofu.workspace.config import Config, Setup


class Terraform(sdk.Provider):
    name = "terraform"
    domain = "tf.upbound.io"
    namespaced_domain = "tf.m.upbound.io"
    config_model = Config
    services: ClassVar[Mapping[str, str]] = {"": "trueup_tofu.workspace.kind"}

    def connect(self, config: sdk.Values | None, secrets: Mapping[str, str]) -> Setup:
        return Setup.of(config, secrets)


provider = Terraform()
