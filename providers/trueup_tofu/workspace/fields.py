"""A Workspace's fields, and what can be refused without running anything."""

import posixpath
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from trueup import sdk

Needed = Annotated[str | None, sdk.Required(always=True)]
SecretRef = Annotated[sdk.SecretKeyRef | None, sdk.Secret()]
Format = Literal["HCL", "JSON"]

_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,252}", re.ASCII)
_VARIABLE = re.compile(r"[^\W\d][\w-]*")
_ADDRESS = re.compile(r"::|://|^git@|^[\w-]+(\.[\w-]+)+[/:]")
# These steer tofu itself: its arguments, its plugins, its logs and where it keeps things.
_RESERVED_VARIABLE = re.compile(r"(?!TF_(VAR|HTTP|AWS)_)(TF|TOFU|OPENTOFU|TERRAFORM)_.*")

_INSIDE = r"(?!/|.*\.\.).+"
_PLAIN = r"no-color|compact-warnings|input=false|lock-timeout=\w+"
_OF_A_RUN = re.compile(rf"--?({_PLAIN}|parallelism=\d+|var-file={_INSIDE})")
_OF_INIT = re.compile(
    rf"--?({_PLAIN}|upgrade(=true|=false)?|reconfigure|lockfile=readonly|backend-config=(\w+=.*|{_INSIDE}))"
)
_ALLOWED = {
    _OF_INIT: "-backend-config=, -lockfile=readonly, -upgrade and -reconfigure",
    _OF_A_RUN: "-parallelism=, -lock-timeout= and -var-file= for a file of the module",
}


class Var(sdk.Fields):
    key: Needed = None
    value: str | None = None


class VarFile(sdk.Fields):
    source: Annotated[Literal["SecretKey", "ConfigMapKey"] | None, sdk.Required(always=True)] = None
    format: Format | None = None
    secret_key_ref: SecretRef = None

    unsupported = ("configMapKeyRef",)


class EnvVar(sdk.Fields):
    name: Needed = None
    value: str | None = None
    secret_key_ref: SecretRef = None

    unsupported = ("configMapKeyRef",)


class WorkspaceFields(sdk.Fields):
    source: Annotated[Literal["Inline", "Remote", "Flux"] | None, sdk.Required(always=True)] = None
    """Remote is only for a folder of this repository. Flux is refused."""
    module: Needed = None
    """The module's text; or its folder, from the root of the repository, as in ./modules/network."""
    inline_format: Format | None = None
    entrypoint: str | None = None
    """The root module's folder inside `module`, so that it can call the modules beside it."""
    vars: list[Var] | None = None
    """As `-var`. They outweigh `varmap`, which outweighs `varFiles`."""
    varmap: Annotated[dict[str, Any] | None, sdk.FormerName("varMap")] = None
    """Variables of any type."""
    var_files: list[VarFile] | None = None
    env: list[EnvVar] | None = None
    init_args: list[str] | None = None
    plan_args: list[str] | None = None
    apply_args: list[str] | None = None
    destroy_args: list[str] | None = None
    enable_terraform_c_l_i_logging: bool | None = None
    """Only false, since OpenTofu's log may hold secrets."""
    marks: Annotated[dict[str, str] | None, sdk.Tags()] = None
    """Whose it is. Set by Trueup alone."""

    @property
    def folder(self) -> str | None:
        """From the root of the repository, which is ""."""
        if self.source != "Remote" or not self.module:
            return None
        return _cleaned(self.module)

    @property
    def root(self) -> str:
        return _cleaned(self.entrypoint or "")


def mistakes(name: str, fields: WorkspaceFields) -> Iterator[tuple[str, str]]:
    if not _NAME.fullmatch(name):
        yield "", "it names an OpenTofu workspace, so use only letters, digits, `-`, `_` and `.`"
    yield from _of_source(fields)
    yield from _of_variables(fields)
    yield from _of_arguments(fields)
    if fields.enable_terraform_c_l_i_logging:
        yield "enableTerraformCLILogging", "OpenTofu's log may hold secrets, so only its errors are shown"
    if fields.marks is not None:
        yield "marks", "is set by Trueup"


def folder_in(values: sdk.Values) -> str | None:
    """Of fields that may have other mistakes. None too if it is not a folder that can be used."""
    fields = WorkspaceFields.model_validate(
        {name: values.get(name) for name in ("source", "module", "entrypoint")}
    )
    return None if any(_of_source(fields)) else fields.folder


def _of_source(fields: WorkspaceFields) -> Iterator[tuple[str, str]]:
    advice = "Commit the module, and give its folder, as in `source: Remote` and `module: ./modules/network`"
    if fields.source == "Flux":
        yield "source", f"no module is fetched from Flux. {advice}"
    elif fields.source == "Inline":
        if fields.entrypoint:
            yield "entrypoint", "an inline module has no folders"
    elif "\n" in (fields.module or "").strip():
        yield "module", "this is a module's text and not a folder, so it needs `source: Inline`"
    elif _ADDRESS.search(fields.module or ""):
        yield "module", f"remote modules are not downloaded. {advice}"
    elif leads_out(fields.folder or ""):
        yield "module", "leads out of the repository; give the path from its root, as in ./modules/network"
    elif leads_out(fields.root):
        yield "entrypoint", "leads out of the module's folder"


def _of_variables(fields: WorkspaceFields) -> Iterator[tuple[str, str]]:
    keys, names = [it.key or "" for it in fields.vars or ()], [it.name or "" for it in fields.env or ()]
    for field, given in (("vars", keys), ("env", names)):
        for name in dict.fromkeys(given):
            if not _VARIABLE.fullmatch(name):
                yield field, f"{name!r} is not the name of a variable"
            elif given.count(name) > 1:
                yield field, f"{name} is given twice"
    for it in fields.env or ():
        if _RESERVED_VARIABLE.fullmatch(it.name or ""):
            yield "env", f"{it.name} would steer OpenTofu itself, past the plan that is judged"
        if it.value and it.secret_key_ref:
            yield "env", f"{it.name} has both a value and a secretKeyRef"
    if any(it.source != "SecretKey" or not it.secret_key_ref for it in fields.var_files or ()):
        yield "varFiles", "Trueup has no ConfigMaps, so each needs `source: SecretKey` and a secretKeyRef"


def _of_arguments(fields: WorkspaceFields) -> Iterator[tuple[str, str]]:
    for field, arguments, allowed in (
        ("initArgs", fields.init_args, _OF_INIT),
        ("planArgs", fields.plan_args, _OF_A_RUN),
        ("applyArgs", fields.apply_args, _OF_A_RUN),
        ("destroyArgs", fields.destroy_args, _OF_A_RUN),
    ):
        for argument in arguments or ():
            flag = argument.partition("=")[0]
            if not allowed.fullmatch(argument):
                yield (
                    field,
                    f"{flag} is refused, since it could bypass the plan; there are {_ALLOWED[allowed]}",
                )
            elif is_var_file(argument) and argument not in (fields.plan_args or ()):
                yield field, f"{argument} has to be in planArgs too, since only a saved plan is applied"


def is_var_file(argument: str) -> bool:
    return argument.lstrip("-").startswith("var-file=")


def leads_out(path: str) -> bool:
    return path.startswith("/") or path.split("/")[0] == ".."


def _cleaned(path: str) -> str:
    cleaned = posixpath.normpath(path.strip())
    return "" if cleaned == "." else cleaned
