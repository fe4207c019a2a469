"""Finding by name, with the real AWS plugin, for kinds whose import ids are neither declared nor plain."""

import math

import pytest

from tests.support.aws import ACCOUNT, REGION
from tests.support.plugins import VERSIONS, aws_at
from trueup import sdk
from trueup.catalog import Catalog

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_plugins")]


@pytest.fixture
def read(moto):
    environment, settings = aws_at(moto.url)
    cloud = sdk.PluginAccess(account=ACCOUNT, settings=settings, environment=environment)
    catalog = Catalog.installed().with_plugins([f"registry.terraform.io/hashicorp/aws:{VERSIONS['aws']}"])

    def read(kind_id, name, **values):
        kind, values = catalog[kind_id].kind, {"region": REGION, **values}
        resource = sdk.Resource(schema=kind.schema, manifest_name=name, external_name=None, values=values)
        return kind.read(cloud, resource)

    return read


def test_a_namesake_is_found_and_a_denied_read_is_no_absence(moto, read):
    glue = moto.client("glue")
    glue.create_database(DatabaseInput={"Name": "sales"})
    glue.create_table(DatabaseName="sales", TableInput={"Name": "orders"})
    assert read("glue.aws/CatalogTable", "orders", databaseName="sales").external_name == "orders"
    assert read("glue.aws/CatalogTable", "other", databaseName="sales") is None

    # This one has an identity, and refuses every import.
    certificate = f"arn:aws:acm:{REGION}:{ACCOUNT}:certificate/a"
    assert read("acm.aws/CertificateValidation", "a", certificateArn=certificate) is None

    moto.fail("*", 403, "AccessDenied", times=math.inf)
    for kind_id, values in {
        "apigateway.aws/Stage": {"restApiId": "b"},
        "cloudtrail.aws/Trail": {},
        "cloudwatchlogs.aws/AccountPolicy": {"policyType": "DATA_PROTECTION_POLICY"},
        "codebuild.aws/Project": {},
        "codepipeline.aws/Webhook": {},
        "glue.aws/Connection": {},
        "iam.aws/SAMLProvider": {},
    }.items():
        with pytest.raises(sdk.Denied):
            read(kind_id, "one", **values)
