"""The sample repository's APIs, from a claim to the cloud."""

import shutil

import pytest

from tests.support.shared import ROOT

SAMPLE = ROOT / "sample-repo"
PLATFORM = {str(path.relative_to(SAMPLE)): path.read_text() for path in SAMPLE.glob("platform/*/*.yaml")}
CONFIGS = {"configs.yaml": (SAMPLE / "provider-configs.yaml").read_text()}


def postgres(parameters="", rest=""):
    return f"""
apiVersion: platform.example.com/v1alpha1
kind: PostgresInstance
metadata: {{name: orders, namespace: shop}}
spec:
  parameters: {{{parameters}}}
  writeConnectionSecretToRef: {{name: orders-db}}
  {rest}
"""


def everything_but_secrets(trueup, *outcomes):
    state = b"".join(path.read_bytes() for path in trueup.state.glob("*") if path.is_file())
    return state.decode(errors="ignore") + "".join(it.out + it.err for it in outcomes)


def test_a_claim_becomes_a_cloud_sql_database_that_survives_a_lost_state_and_its_removal(trueup, gcp):
    trueup.repo.commit({**PLATFORM, **CONFIGS, "orders.yaml": postgres("region: europe-west1")})
    plan = trueup.plan()
    assert sorted((it["kind"], it["action"], it["composite"]["name"]) for it in plan["changes"]) == [
        (kind, "create", "orders") for kind in ("Database", "DatabaseInstance", "User")
    ]
    assert not trueup.secrets.exists()

    first = trueup.once()
    (server,) = trueup.names("databaseinstance")
    assert server in [it["name"] for it in plan["changes"]]
    assert gcp.instance(server, "acme-shop")["settings"]["tier"] == "db-custom-1-3840"
    password = trueup.secret("shop/orders-db/password")
    assert len(password) == 30
    assert gcp.password(server, "app", project="acme-shop") == password
    (claim,) = trueup.get("claim")
    assert claim["status"]["host"] == trueup.secret("shop/orders-db/host")
    assert [it["status"] for it in claim["status"]["conditions"]] == ["True", "True"]
    assert password not in everything_but_secrets(
        trueup, first, trueup("describe", "postgresinstance/orders")
    )

    gcp.forget()
    shutil.rmtree(trueup.state)
    assert trueup.actions() == {}
    trueup.once()
    assert trueup.secret("shop/orders-db/password") == password

    trueup.push({"orders.yaml": None})
    assert len(trueup.get("orphans")) == 3
    assert gcp.writes == []
    assert trueup.secret("shop/orders-db/password") == password


def test_the_same_claim_becomes_an_rds_instance_whose_deletion_is_held(trueup, moto):
    on_aws = "compositionSelector: {matchLabels: {provider: aws}}"
    claim = postgres("region: eu-west-1, size: medium, deletionPolicy: Delete", on_aws)
    storage = (SAMPLE / "teams/search.yaml").read_text()
    trueup.push({**PLATFORM, "orders.yaml": claim, "search.yaml": storage})

    (instance,) = moto.client("rds").describe_db_instances()["DBInstances"]
    assert instance["DBInstanceClass"] == "db.m7g.large"
    assert trueup.secret("shop/orders-db/host") == instance["Endpoint"]["Address"]
    assert sorted(it.name for it in (trueup.secrets / "shop/orders-db").iterdir()) == [
        *("database", "host", "password", "port", "username")
    ]
    bucket = trueup.secret("search/indexes-storage/bucket")
    assert moto.client("s3").get_bucket_versioning(Bucket=bucket)["Status"] == "Enabled"
    assert trueup.get("storage")[0]["status"]["bucket"] == bucket

    trueup.push({"orders.yaml": None}, status=3)
    assert moto.client("rds").describe_db_instances()["DBInstances"]
    assert trueup.secret("shop/orders-db/password")
    trueup.approve()
    trueup.once()
    assert moto.client("rds").describe_db_instances()["DBInstances"] == []
    assert not (trueup.secrets / "shop/orders-db").exists()


@pytest.mark.parametrize(
    ("parameters", "error"),
    [
        ("region: europe-west1, size: tiny", "orders.yaml:6:38: spec.parameters.size must be"),
        ("region: us-east1", "orders.yaml:6:16: spec.parameters.region"),
    ],
)
def test_a_mistake_in_a_claim_is_refused_at_its_own_line(trueup, gcp, parameters, error):
    trueup.push({**PLATFORM, **CONFIGS, "orders.yaml": postgres("region: europe-west1")})
    gcp.forget()

    assert error in trueup.push({"orders.yaml": postgres(parameters)}, status=1).out
    assert gcp.writes == []
