"""The ProviderConfig of Workspaces: files to put beside every module."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self

from pydantic import model_validator

from trueup import sdk

CONFIGURATION_FILE = "crossplane-provider-config.tf"

_FILENAME = re.compile(r"(?!\.+$|\.terraform|.*\.tfstate)[\w.-]{1,200}")


class Credentials(sdk.Fields):
    filename: Annotated[str | None, sdk.Required(always=True)] = None
    """The file that gets them, beside the root module."""
    source: Annotated[Literal["None", "Secret"] | None, sdk.Required(always=True)] = None
    secret_ref: Annotated[sdk.SecretKeyRef | None, sdk.Secret()] = None

    # They would copy Trueup's own variables and files.
    unsupported = ("env", "fs")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not _FILENAME.fullmatch(self.filename or ""):
            raise ValueError("filename must be a plain name with no folder, and none of OpenTofu's own")
        if (self.source == "Secret") != (self.secret_ref is not None):
            raise ValueError("give secretRef with the source Secret, and only then")
        return self


class Config(sdk.Fields):
    configuration: str | None = None
    """HCL that is added to every root module, such as `provider` blocks."""
    backend_file: str | None = None
    """The attributes of the `backend` block that the module or `configuration` has."""
    credentials: list[Credentials] | None = None
    plugin_cache: bool | None = None
    """Has nothing to act on, since no plugin is downloaded."""


@dataclass(frozen=True, kw_only=True)
class Setup:
    """The connection of a Workspace. Which accounts it reaches is the module's business."""

    configuration: str | None = None
    backend_file: str | None = None
    credentials: Mapping[str, str] = field(default_factory=dict, repr=False)
    """By filename."""
    account: str = ""

    @classmethod
    def of(cls, spec: sdk.Values | None, secrets: Mapping[str, str]) -> Self:
        config = Config.model_validate(spec or {})
        credentials = {
            it.filename or "": secrets.get(f"credentials[{index}].secretRef", "")
            for index, it in enumerate(config.credentials or ())
        }
        return cls(
            configuration=config.configuration, backend_file=config.backend_file, credentials=credentials
        )
