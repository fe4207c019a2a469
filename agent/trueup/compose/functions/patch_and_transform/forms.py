"""The function's input. Checked with the context `NATIVE`, it is that of `Resources` mode."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, model_validator

from trueup.compose.functions.inputs import Count, FieldPath, Input, Regexp, Word, regexp
from trueup.manifests.forms import Form, Mistake, refuse_repeats
from trueup.manifests.plain import Json
from trueup.spelling import did_you_mean

NATIVE = "native"


def _need_in_function(form: Form, field: str, info: ValidationInfo) -> None:
    if info.context != NATIVE:
        form.need(field, "by the function, though Resources mode can do without it")


class Math(Form):
    type: Literal["Multiply", "ClampMin", "ClampMax"] | None = None
    multiply: int | None = None
    clamp_min: int | None = None
    clamp_max: int | None = None

    @model_validator(mode="after")
    def _complete(self, info: ValidationInfo) -> Self:
        _need_in_function(self, "type", info)
        operand = {"ClampMin": "clamp_min", "ClampMax": "clamp_max"}.get(self.type or "", "multiply")
        self.need(operand, f"for {self.type or 'Multiply'}")
        return self


class Pattern(Form):
    type: Literal["literal", "regexp"] = "literal"
    literal: str | None = None
    regexp: Regexp | None = None
    result: Any = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.need(self.type, f"for a pattern of type {self.type}")
        return self


class Match(Form):
    patterns: list[Pattern] = Field(default_factory=list)
    fallback_value: Any = None
    fallback_to: Literal["Value", "Input"] = "Value"

    @model_validator(mode="after")
    def _one_fallback(self) -> Self:
        if self.fallback_to == "Input" and self.fallback_value is not None:
            raise Mistake("cannot be given together with `fallbackTo: Input`", "fallbackValue")
        return self


class Extract(Form):
    match: Regexp
    group: Count = 0

    @model_validator(mode="after")
    def _group_exists(self) -> Self:
        if self.group > (groups := regexp(self.match).groups):
            raise Mistake(f"is {self.group}, but the expression has only {groups}", "group")
        return self


class Join(Form):
    separator: str = ""


class Replace(Form):
    search: Word
    replace: str = ""


class String(Form):
    type: Literal["Format", "Convert", "TrimPrefix", "TrimSuffix", "Regexp", "Join", "Replace"] | None = None
    fmt: str | None = None
    convert: (
        Literal[
            "ToUpper",
            "ToLower",
            "ToBase64",
            "FromBase64",
            "ToJson",
            "ToSha1",
            "ToSha256",
            "ToSha512",
            "ToAdler32",
        ]
        | None
    ) = None
    trim: str | None = None
    regexp: Extract | None = None
    join: Join | None = None
    replace: Replace | None = None

    @model_validator(mode="after")
    def _complete(self, info: ValidationInfo) -> Self:
        _need_in_function(self, "type", info)
        kind = self.type or "Format"
        field = {"Format": "fmt", "TrimPrefix": "trim", "TrimSuffix": "trim"}.get(kind, kind.lower())
        self.need(field, f"for {kind}")
        return self


class Convert(Form):
    to_type: Literal["string", "int", "int64", "float64", "bool", "object", "array"]
    format: Literal["none", "quantity", "json"] = "none"


class Transform(Form):
    type: Literal["map", "match", "math", "string", "convert"]
    map: Json | None = None
    match: Match | None = None
    math: Math | None = None
    string: String | None = None
    convert: Convert | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.need(self.type, f"for a transform of type {self.type}")
        return self


class Variable(Form):
    from_field_path: FieldPath


class CombineString(Form):
    fmt: str
    # Often copied from a string transform. It says what would happen anyway.
    type: Literal["Format"] = "Format"


class Combine(Form):
    variables: Annotated[list[Variable], Field(min_length=1)]
    strategy: Literal["string"]
    string: CombineString


class MergeOptions(Form):
    keep_map_values: bool = False
    append_slice: bool = False


class Policy(Form):
    from_field_path: Literal["Optional", "Required"] = "Optional"
    to_field_path: (
        Literal[
            "Replace",
            "MergeObjects",
            "MergeObjectsAppendArrays",
            "ForceMergeObjects",
            "ForceMergeObjectsAppendArrays",
            "MergeObject",
            "AppendArray",
        ]
        | None
    ) = None
    merge_options: MergeOptions | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.to_field_path and self.merge_options:
            raise Mistake("is the older form of toFieldPath; give one of them", "mergeOptions")
        return self


class Patch(Form):
    type: Literal[
        "FromCompositeFieldPath",
        "ToCompositeFieldPath",
        "FromEnvironmentFieldPath",
        "ToEnvironmentFieldPath",
        "CombineFromComposite",
        "CombineToComposite",
        "CombineFromEnvironment",
        "CombineToEnvironment",
        "PatchSet",
    ] = "FromCompositeFieldPath"
    from_field_path: FieldPath | None = None
    to_field_path: FieldPath | None = None
    combine: Combine | None = None
    patch_set_name: str | None = None
    transforms: list[Transform] = Field(default_factory=list)
    policy: Policy | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.type == "PatchSet":
            self.need("patch_set_name", "for a PatchSet")
        elif self.combines:
            self.need("combine", f"for {self.type}")
            self.need("to_field_path", f"for {self.type}")
        else:
            self.need("from_field_path", f"for {self.type}")
        return self

    @property
    def combines(self) -> bool:
        return self.type.startswith("Combine")

    @property
    def direction(self) -> str:
        """FromComposite, ToComposite, FromEnvironment or ToEnvironment."""
        return self.type.removeprefix("Combine").removesuffix("FieldPath")

    @property
    def required(self) -> bool:
        return self.policy is not None and self.policy.from_field_path == "Required"


class Patches(Form):
    patches: list[Patch] = Field(default_factory=list)

    @model_validator(mode="after")
    def _no_sets(self) -> Self:
        for index, patch in enumerate(self.patches):
            if patch.type == "PatchSet":
                raise Mistake("may be PatchSet only among a resource's own patches", "patches", index, "type")
        return self


class PatchSet(Patches):
    name: Word


class SecretRef(Patches):
    name: str = ""
    namespace: str = ""


class WantedCondition(Form):
    type: str = "Ready"
    status: str = "True"


class ReadinessCheck(Form):
    type: Literal[
        "None", "NonEmpty", "MatchString", "MatchInteger", "MatchTrue", "MatchFalse", "MatchCondition"
    ]
    field_path: FieldPath | None = None
    match_string: str | None = None
    match_integer: int | None = None
    match_condition: WantedCondition | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.type not in ("None", "MatchCondition"):
            self.need("field_path", f"for {self.type}")
        if self.type in ("MatchString", "MatchInteger", "MatchCondition"):
            self.need(f"match_{self.type.removeprefix('Match').lower()}", f"for {self.type}")
        return self


class ConnectionDetail(Form):
    name: Word | None = None
    type: Literal["FromConnectionSecretKey", "FromFieldPath", "FromValue"] | None = None
    from_connection_secret_key: str | None = None
    from_field_path: FieldPath | None = None
    value: str | None = None

    @property
    def source(self) -> str:
        """The name of the field that says where the value comes from."""
        fields = {
            "FromValue": "value",
            "FromConnectionSecretKey": "from_connection_secret_key",
            "FromFieldPath": "from_field_path",
        }
        if self.type:
            return fields[self.type]
        given = (field for field in fields.values() if getattr(self, field) is not None)
        return next(given, "from_connection_secret_key")

    @model_validator(mode="after")
    def _complete(self, info: ValidationInfo) -> Self:
        _need_in_function(self, "type", info)
        _need_in_function(self, "name", info)
        self.need(self.source, "to say where the value comes from")
        if self.source != "from_connection_secret_key":
            self.need("name", "unless the value comes from a connection secret's key")
        return self


class Template(Form):
    name: Word | None = None
    base: Json | None = None
    patches: list[Patch] = Field(default_factory=list)
    readiness_checks: list[ReadinessCheck] = Field(default_factory=list)
    connection_details: list[ConnectionDetail] = Field(default_factory=list)

    @model_validator(mode="after")
    def _complete(self, info: ValidationInfo) -> Self:
        self.need("base" if info.context == NATIVE else "name", "for each resource")
        return self


class Resources(Input):
    resources: list[Template] = Field(default_factory=list)
    patch_sets: list[PatchSet] = Field(default_factory=list)
    environment: Patches | None = None
    write_connection_secret_to_ref: SecretRef | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.resources and not (self.environment and self.environment.patches):
            raise Mistake("needs at least one entry, unless there are environment patches", "resources")
        names = [template.name for template in self.resources]
        if None in names and any(names):
            raise Mistake("needs a name, since others have one", "resources", names.index(None))
        refuse_repeats(names, under="resources", field="name")

        sets = {patch_set.name for patch_set in self.patch_sets}
        for number, template in enumerate(self.resources):
            for index, patch in enumerate(template.patches):
                if patch.type == "PatchSet" and patch.patch_set_name not in sets:
                    hint = did_you_mean(patch.patch_set_name or "", sets)
                    message = f"names {patch.patch_set_name!r}, which is not among the patchSets{hint}"
                    raise Mistake(message, "resources", number, "patches", index, "patchSetName")
        return self
