"""The real OpenTofu plugins that tests/install-servers installs."""

from tests.support.aws import REGION
from tests.support.servers import program

VERSIONS = {"aws": "6.46.0", "azurerm": "4.74.0", "google": "7.33.0"}


def mirror():
    return program("tofu").parents[1] / "plugins"


def plugin_program(name):
    (found,) = (mirror() / "registry.terraform.io/hashicorp" / name / VERSIONS[name]).glob("*/terraform-*")
    return found


def aws_at(url):
    """The environment and the settings that keep the AWS plugin to an emulator."""
    environment = {"AWS_ENDPOINT_URL": url, "AWS_EC2_METADATA_DISABLED": "true"}
    settings = {
        "region": REGION,
        "access_key": "testing",
        "secret_key": "testing",
        "max_retries": 1,
        "s3_use_path_style": True,
    }
    return environment, settings


def provider_manifest(name):
    package = f"registry.terraform.io/hashicorp/{name}:{VERSIONS[name]}"
    head = f"apiVersion: pkg.crossplane.io/v1\nkind: Provider\nmetadata: {{name: {name}}}\n"
    return f"{head}spec: {{package: '{package}'}}\n"
