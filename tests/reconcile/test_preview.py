"""Planning a stranger's commit, against a trusted base."""

import json
from contextlib import closing
from dataclasses import asdict

import pytest

from tests.support.manifests import REGION, aws, bucket, manifest, named, policy_text, queue, rds, topic
from trueup.catalog import Catalog
from trueup.feedback.comment import report
from trueup.reconcile.preview import Previewer, before_in
from trueup.reconcile.untrusted import Budget
from trueup.secrets.masking import Masker
from trueup.secrets.store import open_store
from trueup.source.git import GitSource
from trueup.state.database import Database
from trueup.state.store import Store


@pytest.fixture
def propose(trueup, repo, moto, tmp_path):
    """Plans these files as a commit on top of the head, and takes the commit back."""

    def propose(files, *, budget=None, offline=False):
        with (
            closing(GitSource(repo.url, branch=None, path="", cache=tmp_path / "cache")) as source,
            closing(Store(Database(str(trueup.state)))) as store,
        ):
            base = source.head()
            for step in files if isinstance(files, list) else [files]:
                repo.commit(step)
            snapshot = source.head()
            repo.git("reset", "--hard", base.commit.id)
            previewer = Previewer(
                catalog=Catalog.installed(),
                secrets=open_store(str(trueup.secrets)),
                masker=Masker(),
                origin=source.origin,
                owner=trueup.owner,
                max_deletes=5,
                budget=budget,
            )
            moto.forget()
            if offline:
                return previewer.validate(snapshot, before_in(store), trusted=base)
            preview = previewer.plan(
                snapshot, lambda since: source.trail(since, snapshot), before_in(store), trusted=base
            )
        assert moto.writes == []
        return preview

    return propose


def everything_in(preview):
    return json.dumps(asdict(preview.plan))


def config(name="default", secret="keys"):
    reference = {"namespace": "default", "name": secret, "key": "file"}
    return json.dumps(
        {
            "apiVersion": "aws.upbound.io/v1beta1",
            "kind": "ProviderConfig",
            "metadata": {"name": name},
            "spec": {"credentials": {"source": "Secret", "secretRef": reference}},
        }
    )


def plain_secret(name, **data):
    return json.dumps({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data})


def keys(key):
    return f"[default]\naws_access_key_id = {key}\naws_secret_access_key = dummy-secret\n"


def test_credentials_come_from_the_base_whatever_the_commit_says(trueup, moto, propose):
    trueup.put_secret("default/keys/file", keys("TRUSTED"))
    trueup.put_secret("default/admin/file", keys("ADMIN"))
    trueup.push({"config.json": config(), "a.yaml": topic("a")})

    attempts = [
        {"config.json": config(secret="admin")},
        {"keys.json": plain_secret("keys", file=keys("SHADOW"))},
        {"config.json": None, "a.yaml": None},
    ]
    for files in attempts:
        preview = propose({**files, "b.yaml": topic("b")})
        assert "b" in [change.key.name for change in preview.plan.changes]
        assert {call.access_key for call in moto.received()} == {"TRUSTED"}
    assert "ProviderConfig/default take effect after the merge" in preview.plan.notes[0]

    uses_new = topic("b", providerConfigRef={"name": "admin"})
    (error,) = propose({"admin.json": config("admin", "admin"), "b.yaml": uses_new}).errors
    assert "merge the change to them first" in error.message
    (error,) = propose({"config.json": None}, offline=True).errors
    assert "ProviderConfig/default was removed" in error.message
    assert moto.calls == []


def test_nothing_is_told_of_what_is_not_ours(trueup, moto, propose):
    trueup.push({"a.yaml": topic("a")})
    s3 = moto.client("s3")
    s3.create_bucket(Bucket="theirs", CreateBucketConfiguration={"LocationConstraint": REGION})
    s3.put_bucket_tagging(Bucket="theirs", Tagging={"TagSet": [{"Key": "deal", "Value": "hush-hush"}]})
    s3.put_bucket_policy(Bucket="theirs", Policy=policy_text(Sid="hush", Action="s3:*", Resource="*"))
    policy = {"bucketRef": {"name": "theirs"}, "policy": policy_text(Action="s3:GetObject", Resource="*")}

    for rest in (
        {"annotations": named("theirs")},
        {"annotations": {"crossplane.io/paused": "true"}},
        {"managementPolicies": ["Observe"]},
    ):
        wrong, right = (
            propose(
                {
                    "b.yaml": bucket("theirs", {"tags": {"deal": guess}}, **rest),
                    "policy.yaml": aws("s3", "BucketPolicy", "theirs", policy),
                }
            )
            for guess in ("guess", "hush-hush")
        )
        assert "hush" not in everything_in(wrong)
        assert "neither shown nor compared" in everything_in(wrong)
        assert (wrong.plan.changes, wrong.plan.notes) == (right.plan.changes, right.plan.notes)

    moto.fail("sqs:*", 403, "AccessDenied", message="denied by the policy hush-hush")
    (change,) = propose({"q.yaml": queue("q")}).plan.changes
    assert change.reason == "it could not be read: access was denied; the log has the cause"


@pytest.mark.slow
@pytest.mark.parametrize("drift_reads", [0, 200])
def test_a_reference_takes_no_field_from_what_is_not_ours(trueup, moto, propose, drift_reads):
    vpc = moto.client("ec2").create_vpc(CidrBlock="10.77.0.0/16")["Vpc"]["VpcId"]
    theirs = aws("ec2", "VPC", "theirs", {}, annotations=named(vpc), managementPolicies=["Observe"])
    trueup.push({"vpc.yaml": theirs})
    group = {"name": "g", "description": "g", "vpcIdRef": {"name": "theirs"}}
    rule = {"type": "ingress", "protocol": "tcp", "fromPort": 1, "toPort": 1}
    rule |= {"securityGroupIdRef": {"name": "g"}, "cidrBlocksRefs": [{"name": "theirs"}]}
    files = {"g.yaml": aws("ec2", "SecurityGroup", "g", group) + aws("ec2", "SecurityGroupRule", "r", rule)}

    preview = propose(files, budget=Budget(drift_reads=drift_reads))
    assert [it.action for it in preview.plan.changes] == ["create", "create"]
    assert vpc in everything_in(preview) and "10.77" not in everything_in(preview)


@pytest.mark.slow
def test_a_field_that_the_base_takes_by_reference_is_no_change(trueup, moto, propose):
    ec2 = moto.client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.77.0.0/16")["Vpc"]["VpcId"]
    group = ec2.create_security_group(GroupName="g", Description="g", VpcId=vpc)["GroupId"]
    theirs = aws("ec2", "VPC", "theirs", {}, annotations=named(vpc), managementPolicies=["Observe"])
    rule = {"type": "ingress", "protocol": "tcp", "fromPort": 1, "toPort": 1, "securityGroupId": group}
    rule |= {"cidrBlocksRefs": [{"name": "theirs"}]}
    trueup.push({"vpc.yaml": theirs, "rule.yaml": aws("ec2", "SecurityGroupRule", "r", rule)})

    changed = aws("ec2", "SecurityGroupRule", "r", rule | {"description": "new"})
    (change,) = propose({"rule.yaml": changed}).plan.changes
    assert (change.action, [it.path for it in change.fields]) == ("update", ["description"])


@pytest.mark.slow
def test_naming_a_parent_of_ours_does_not_make_anothers_part_ours(trueup, moto, propose):
    kms, tags = moto.client("kms"), [{"TagKey": "trueup-owner", "TagValue": trueup.owner}]
    ours, theirs = (kms.create_key(Tags=it)["KeyMetadata"]["KeyId"] for it in (tags, []))
    kms.create_alias(AliasName="alias/payroll", TargetKeyId=theirs)
    trueup.push({"a.yaml": topic("a")})

    alias = aws("kms", "Alias", "payroll", {"targetKeyId": ours}, annotations=named("payroll"))
    shown = everything_in(propose({"alias.yaml": alias}))
    assert theirs not in shown and "neither shown nor compared" in shown


@pytest.mark.slow
def test_the_day_on_which_anothers_secret_goes_is_not_told(trueup, moto, propose):
    client = moto.client("secretsmanager")
    client.create_secret(Name="theirs", SecretString="x")
    due = client.delete_secret(SecretId="theirs")["DeletionDate"]
    trueup.push({"a.yaml": topic("a")})

    secret = aws("secretsmanager", "Secret", "theirs", {"name": "theirs"}, annotations=named("theirs"))
    shown = everything_in(propose({"s.yaml": secret}))
    assert "scheduledDeletion" in shown and f"{due:%Y-%m-%d}" not in shown


@pytest.mark.slow
def test_a_multi_region_of_googles_is_read(trueup, gcp, propose):
    trueup.push({"a.yaml": topic("a")})
    fields = {"location": "europe", "format": "DOCKER", "project": "shop"}
    registry = manifest("artifact.gcp.upbound.io/v1beta1", "RegistryRepository", "images", fields)
    assert [it.reason for it in propose({"r.yaml": registry}).plan.changes] == ["added in Git"]


@pytest.mark.slow
def test_a_guess_at_a_secret_is_never_confirmed(trueup, propose):
    trueup.put_secret("default/db-password/password", "correct\\horse")
    trueup.push({"db.yaml": rds("db")})

    for guess in ("correct\\horse", "battery-staple"):
        preview = propose({"s.json": plain_secret("db-password", password=guess)})
        (change,) = preview.plan.changes
        assert [it.new for it in change.fields] == ["(new secret)"]
        assert change.key in preview.touched
        assert guess[-5:] not in everything_in(preview)

        (change,) = propose({"db.yaml": rds("db", {"tags": {"guess": guess}})}).plan.changes
        assert [it.new for it in change.fields] == [guess]


@pytest.mark.slow
def test_a_secret_of_its_own_cannot_blot_out_a_warning(trueup, propose):
    trueup.push({"db.yaml": rds("db", deletionPolicy="Delete"), "a.yaml": topic("a")})
    preview = propose({"db.yaml": None, "s.json": plain_secret("s", a="data is destroyed", b="deletion")})
    (change,) = preview.plan.changes
    assert (change.warnings, "(secret)" in change.reason) == (("its data is destroyed",), False)


@pytest.mark.slow
def test_a_secret_that_the_cloud_shows_is_masked(trueup, moto, propose):
    trueup.put_secret("default/db-password/password", "correct-horse")
    trueup.push({"db.yaml": rds("db"), "t.yaml": topic("t", {"tags": {"note": "a"}})})
    (found,) = moto.client("sns").list_topics()["Topics"]
    tags = [{"Key": "note", "Value": "is correct-horse"}]
    moto.client("sns").tag_resource(ResourceArn=found["TopicArn"], Tags=tags)

    (change,) = propose({"t.yaml": topic("t", {"tags": {"note": "b"}})}).plan.changes
    assert change.fields[0].old == "is (secret)"


@pytest.mark.slow
def test_reads_are_bounded_and_go_only_to_regions(trueup, moto, propose):
    trueup.push({"old.yaml": topic("old1") + topic("old2")})
    new = {"new.yaml": "".join(topic(f"new{number}") for number in range(3))}

    plan = propose(new, budget=Budget(reads=2)).plan
    assert [it.action for it in plan.changes] == ["blocked", "create", "create"]
    assert "used up its 2 reads" in plan.changes[0].reason
    assert plan.notes == ("Not checked for drift: 2 untouched resources.",)

    assert propose(new, budget=Budget(seconds=-1)).plan.unread == 5
    assert moto.calls == []

    (change,) = propose({"q.yaml": queue("q", {"region": "s3"})}).plan.changes
    assert "'s3' is neither in use nor spelled like a region" in change.reason
    assert "s3" not in {call.region for call in moto.received()}


@pytest.mark.slow
def test_an_orphan_that_a_squash_would_delete_says_so(trueup, propose):
    trueup.push({"a.yaml": topic("a", deletionPolicy="Delete"), "b.yaml": topic("b"), "c.yaml": topic("c")})
    steps = [{"a.yaml": topic("a", deletionPolicy="Orphan")}, {"a.yaml": None, "b.yaml": None}]
    preview = propose(steps)
    a, b = preview.plan.changes
    assert (a.action, b.action, b.warnings) == ("orphan", "orphan", ())
    assert "DELETED" in a.warnings[0]
    assert report(preview, None, 9000).status.description == "2 to orphan; 1 to delete if it is squashed"


@pytest.mark.slow
def test_lifting_a_pause_owns_the_repair_that_follows(trueup, moto, propose):
    fields = {"displayName": "ours"}
    trueup.push({"a.yaml": topic("a", fields)})
    trueup.push({"a.yaml": topic("a", fields, annotations={"crossplane.io/paused": "true"})})
    (found,) = moto.client("sns").list_topics()["Topics"]
    moto.client("sns").set_topic_attributes(**found, AttributeName="DisplayName", AttributeValue="emergency")
    written = report(propose({"a.yaml": topic("a", fields)}), None, 9000)
    assert written.status.description == "1 to update"
    assert '- displayName: "emergency"' in written.text
