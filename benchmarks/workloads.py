"""What is measured: repositories as files, one manifest in each."""

import json
from typing import Any

import yaml

REGION = "eu-west-1"
TAGS = {"team": "data", "env": "prod"}
TRUST = json.dumps(
    {
        "Version": "2012-10-17",
        "Statement": [
            {"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}
        ],
    }
)
GRANT = json.dumps(
    {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]}
)
GROUP = "platform.example.com"

Files = dict[str, str]
Json = dict[str, Any]


def topic(number: int, **fields: Any) -> Files:
    return _file(f"topic-{number}", _managed("sns", "Topic", region=REGION, **({"tags": TAGS} | fields)))


def bucket(number: int, tags: dict[str, str] = TAGS) -> Files:
    return _file(f"bucket-{number}", _managed("s3", "Bucket", region=REGION, tags=tags))


def role(number: int, tags: dict[str, str] = TAGS) -> Files:
    return _file(f"role-{number}", _managed("iam", "Role", assumeRolePolicy=TRUST, tags=tags))


def claim(number: int, team: str = "data") -> Files:
    return _file(f"app-{number}", {"apiVersion": f"{GROUP}/v1", "kind": "App", "spec": {"team": team}})


def compared() -> Files:
    """Each topic has a field that no list call returns, so each must be read."""
    files = [topic(n, displayName=f"Topic {n}") for n in range(100)]
    return _joined([*files, *map(bucket, range(50)), *map(role, range(50))])


def compared_module(endpoint: str) -> Files:
    """The same for OpenTofu."""
    provider = {
        "region": REGION,
        "skip_credentials_validation": True,
        "skip_metadata_api_check": True,
        "skip_requesting_account_id": True,
        "s3_use_path_style": True,
        "endpoints": dict.fromkeys(("iam", "s3", "s3control", "sns", "sts"), endpoint),
    }
    resources = {
        "aws_sns_topic": {
            "count": 100,
            "name": "topic-${count.index}",
            "display_name": "Topic ${count.index}",
        },
        "aws_s3_bucket": {"count": 50, "bucket": "bucket-${count.index}"},
        "aws_iam_role": {"count": 50, "name": "role-${count.index}", "assume_role_policy": TRUST},
    }
    module = {
        "terraform": {"required_providers": {"aws": {"source": "registry.terraform.io/hashicorp/aws"}}},
        "provider": {"aws": provider},
        "resource": {sort: {"all": {**fields, "tags": TAGS}} for sort, fields in resources.items()},
    }
    return {"main.tf.json": json.dumps(module)}


def layered() -> Files:
    """With a policy for each role, which has to wait for it."""
    policies = [
        _file(f"policy-{n}", _managed("iam", "RolePolicy", policy=GRANT, roleRef={"name": f"role-{n}"}))
        for n in range(50)
    ]
    return _joined([compared(), *policies])


def estate(size: int) -> Files:
    """So many resources: two fifths topics, a fifth each buckets and roles, and a fifth from claims."""
    fifth = range(size // 5)
    plain = [*map(topic, range(2 * len(fifth))), *map(bucket, fifth), *map(role, fifth)]
    return _joined([_platform(), *plain, *map(claim, range(size // 10))])


def plain_files(number: int) -> Files:
    """Half topics, and a quarter each buckets and roles."""
    quarter = range(number // 4)
    return _joined([*map(topic, range(2 * len(quarter))), *map(bucket, quarter), *map(role, quarter)])


def _platform() -> Files:
    spec = {"type": "object", "properties": {"team": {"type": "string"}}, "required": ["team"]}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    definition = {
        "group": GROUP,
        "names": {"kind": "XApp", "plural": "xapps"},
        "claimNames": {"kind": "App", "plural": "apps"},
        "versions": [{"name": "v1", "served": True, "referenceable": True, "schema": schema}],
    }
    patches = [{"fromFieldPath": "spec.team", "toFieldPath": "spec.forProvider.tags.team"}]
    bases = {
        "bucket": _managed("s3", "Bucket", region=REGION, tags=TAGS),
        "role": _managed("iam", "Role", assumeRolePolicy=TRUST, tags=TAGS),
    }
    step = {
        "step": "resources",
        "functionRef": {"name": "function-patch-and-transform"},
        "input": {
            "apiVersion": "pt.fn.crossplane.io/v1beta1",
            "kind": "Resources",
            "resources": [{"name": name, "base": base, "patches": patches} for name, base in bases.items()],
        },
    }
    composite = {"apiVersion": f"{GROUP}/v1", "kind": "XApp"}
    composition = {"compositeTypeRef": composite, "mode": "Pipeline", "pipeline": [step]}
    version = {"apiVersion": "apiextensions.crossplane.io/v1"}
    return {
        **_file(f"xapps.{GROUP}", {**version, "kind": "CompositeResourceDefinition", "spec": definition}),
        **_file("app", {**version, "kind": "Composition", "spec": composition}),
    }


def _managed(service: str, kind: str, **fields: Any) -> Json:
    return {"apiVersion": f"{service}.aws.upbound.io/v1beta1", "kind": kind, "spec": {"forProvider": fields}}


def _file(name: str, body: Json) -> Files:
    """A hundred to a folder."""
    number = name.rpartition("-")[2]
    folder = f"team-{int(number) // 100}" if number.isdigit() else "platform"
    # Through JSON, so that no value is written as an alias of another.
    document = json.loads(json.dumps({**body, "metadata": {"name": name}}))
    return {f"{folder}/{name}.yaml": yaml.dump(document, Dumper=yaml.CSafeDumper)}


def _joined(parts: list[Files]) -> Files:
    return {path: text for part in parts for path, text in part.items()}
