"""The `spec` of a ProviderConfig, and the credentials file that it may point at."""

import configparser
import re
from typing import Annotated, Literal, Self

import pydantic

from trueup.sdk import Denied, Fields, Rejected, Required, Secret, SecretKeyRef, Values

_Needed = Annotated[str | None, Required(always=True)]


class TokenFile(Fields):
    path: _Needed = None


class TokenConfig(Fields):
    source: Annotated[Literal["Secret", "Filesystem"] | None, Required(always=True)] = None
    fs: TokenFile | None = None
    secret_ref: Annotated[SecretKeyRef | None, Secret()] = None

    @pydantic.model_validator(mode="after")
    def _complete(self) -> Self:
        _go_together(self.source == "Secret", self.secret_ref, "`source: Secret` and `secretRef`")
        _go_together(self.source == "Filesystem", self.fs, "`source: Filesystem` and `fs`")
        return self


class WebIdentity(Fields):
    role_arn: _Needed = pydantic.Field(None, alias="roleARN")
    role_session_name: str | None = None
    token_config: TokenConfig | None = None
    """Where the OIDC token is. Without it, in the file that `AWS_WEB_IDENTITY_TOKEN_FILE` names."""


class Credentials(Fields):
    unsupported = ("env", "fs", "upbound")

    source: Annotated[
        Literal["Secret", "WebIdentity", "IRSA", "PodIdentity", "None"] | None, Required(always=True)
    ] = None
    """The last three mean the AWS SDK's usual chain, which finds a pod's role by itself."""
    secret_ref: Annotated[SecretKeyRef | None, Secret()] = None
    """An AWS credentials file. Its `[default]` profile is used."""
    web_identity: WebIdentity | None = None

    @pydantic.model_validator(mode="after")
    def _complete(self) -> Self:
        _go_together(self.source == "Secret", self.secret_ref, "`source: Secret` and `secretRef`")
        _go_together(
            self.source == "WebIdentity", self.web_identity, "`source: WebIdentity` and `webIdentity`"
        )
        return self


class SessionTag(Fields):
    key: _Needed = None
    value: _Needed = None


class AssumedRole(Fields):
    role_arn: _Needed = pydantic.Field(None, alias="roleARN")
    external_id: str | None = pydantic.Field(None, alias="externalID")
    tags: list[SessionTag] | None = None
    transitive_tag_keys: list[str] | None = None


class DynamicUrl(Fields):
    protocol: Annotated[Literal["http", "https"] | None, Required(always=True)] = None
    host: _Needed = None


class Url(Fields):
    type: Annotated[Literal["Static", "Dynamic", "Auto"] | None, Required(always=True)] = None
    """`Auto` leaves the choice to the SDK."""
    static: str | None = None
    dynamic: DynamicUrl | None = None
    """Gives PROTOCOL://SERVICE.REGION.HOST, with no region for IAM."""

    @pydantic.model_validator(mode="after")
    def _complete(self) -> Self:
        _go_together(self.type == "Static", self.static, "`type: Static` and `static`")
        _go_together(self.type == "Dynamic", self.dynamic, "`type: Dynamic` and `dynamic`")
        return self

    def of(self, service: str, region: str) -> str | None:
        if self.dynamic is None:
            return self.static
        labels = [service, self.dynamic.host] if service == "iam" else [service, region, self.dynamic.host]
        return f"{self.dynamic.protocol}://{'.'.join(map(str, labels))}"


class Endpoint(Fields):
    unsupported = ("partitionId", "signingMethod", "signingName", "signingRegion", "source")

    url: Annotated[Url | None, Required(always=True)] = None
    services: list[str] | None = None
    """The services that are reached at this URL; all of them if left out."""
    hostname_immutable: bool | None = None
    """Never put a bucket's name or another prefix before the URL's host."""


class ProviderConfig(Fields):
    unsupported = ("reconciliationPolicy",)

    credentials: Annotated[Credentials | None, Required(always=True)] = None
    assume_role_chain: list[AssumedRole] | None = None
    """Roles to assume in turn, starting from those credentials. The last one's account is used."""
    endpoint: Endpoint | None = None
    """A server that stands in for AWS. It wins over `AWS_ENDPOINT_URL`."""
    s3_use_path_style: bool | None = pydantic.Field(None, alias="s3_use_path_style")
    """Name the bucket in the URL's path instead of in its host."""
    skip_metadata_api_check: bool | None = pydantic.Field(None, alias="skip_metadata_api_check")
    """Do not ask the EC2 metadata service for credentials."""
    skip_region_validation: bool | None = pydantic.Field(None, alias="skip_region_validation")
    """Always so: regions are not checked against a list."""
    skip_credentials_validation: bool | None = pydantic.Field(None, alias="skip_credentials_validation")
    """Always so: no call is made only to try the credentials."""
    skip_requesting_account_id: bool | None = pydantic.Field(None, alias="skip_requesting_account_id")
    """Accepted, but STS is still asked once, because the account is part of every resource's identity."""

    @classmethod
    def from_spec(cls, spec: Values | None) -> Self:
        try:
            return cls.model_validate(dict(spec or {}))
        except pydantic.ValidationError as error:
            # Pydantic's own text quotes the input, where someone may have pasted a key.
            problems = [f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()]
        raise Rejected(f"the ProviderConfig is not valid: {'; '.join(problems)}")

    def url_for(self, service: str, region: str) -> str | None:
        if not (self.endpoint and self.endpoint.url):
            return None
        services = self.endpoint.services
        # S3 Control acts on the same buckets, so it has to go where S3 goes.
        if not services or service in services or (service == "s3control" and "s3" in services):
            return self.endpoint.url.of(service, region)
        return None


def _go_together(chosen: bool, details: object, both: str) -> None:
    if chosen != (details is not None):
        raise ValueError(f"{both} go together: give both or neither")


def parse_credentials(text: str) -> dict[str, str]:
    """The keys of a credentials file's default profile, under the names that boto3 takes."""
    where = "the secret that credentials.secretRef names"
    profile = _default_profile(text)
    if profile is None:
        raise Denied(f"{where} is not an AWS credentials file in INI form")
    if "role_arn" in profile:
        raise Denied(f"{where} has role_arn, which is not read from there; use assumeRoleChain")

    needed = ("aws_access_key_id", "aws_secret_access_key")
    keys = {name: profile[name] for name in (*needed, "aws_session_token") if profile.get(name)}
    for name in needed:
        if name not in keys:
            raise Denied(f"{where} has no {name} under [default]")
    for name, value in keys.items():
        # The HTTP library would quote a header that it cannot send.
        if not re.fullmatch(r"[!-~]+", value):
            raise Denied(f"{where} has a space or a character that is not ASCII in {name}")
    return keys


def _default_profile(text: str) -> dict[str, str] | None:
    parser = configparser.ConfigParser(
        default_section="default", inline_comment_prefixes=("#", ";"), interpolation=None, strict=False
    )
    # Indentation would read as a continued value, and keys above any header belong to the default.
    lines = [line.strip() for line in text.lstrip("\ufeff").splitlines()]
    try:
        parser.read_file(["[default]", *(line.lower() if line[:1] == "[" else line for line in lines)])
    except configparser.Error:
        return None  # The error quotes the line, so it must not travel on.
    return {name: value.strip("\"'") for name, value in parser.defaults().items()}
