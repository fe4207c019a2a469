"""`trueup export KIND/NAME`."""

import pytest
import yaml

from tests.composed.test_secrets import attributes, using_it
from tests.support.compositions import claim
from tests.support.manifests import aws, policy_text, queue, rds, role

READ = policy_text(Action="s3:GetObject", Resource="*")


def exported(trueup, name):
    outcome = trueup("export", name)
    assert outcome.status == 0, outcome.err
    return outcome.out, yaml.safe_load(outcome.out)


def test_a_change_by_hand_is_kept_by_pasting(trueup, moto):
    fields = {"delaySeconds": 5, "policy": READ, "tags": {"team": "web", "old": "x"}}
    rest = {
        "labels": {"app": "shop"},
        "namespace": "web",
        "deletionPolicy": "Delete",
        "initProvider": {"maxMessageSize": 2048},
        "writeConnectionSecretToRef": {"name": "jobs"},
    }
    trueup.push({"a.yaml": queue("jobs", fields, **rest)})
    assert exported(trueup, "queue/jobs")[1] == yaml.safe_load(queue("jobs", fields, **rest))

    sqs, url = moto.client("sqs"), trueup.secret("web/jobs/url")
    sqs.set_queue_attributes(
        QueueUrl=url, Attributes={"DelaySeconds": "0", "VisibilityTimeout": "90", "Policy": ""}
    )
    sqs.untag_queue(QueueUrl=url, TagKeys=["old"])
    sqs.tag_queue(QueueUrl=url, Tags={"new": "y"})
    moto.forget()
    text, document = exported(trueup, "queue/jobs")
    now = {
        "delaySeconds": 0,
        "policy": "",
        "visibilityTimeoutSeconds": 90,
        "tags": {"team": "web", "new": "y"},
    }
    assert document == yaml.safe_load(queue("jobs", now, **rest))
    trueup.push({"a.yaml": text})
    assert moto.writes == []


@pytest.mark.slow
def test_references_stay_or_follow_and_a_part_is_not_said_twice(trueup, moto):
    profile = aws("iam", "InstanceProfile", "web", {"roleRef": {"name": "first"}})
    part = aws("iam", "RolePolicy", "logs", {"roleRef": {"name": "first"}, "policy": READ})
    trueup.push({"a.yaml": role("first") + role("second") + profile + part})
    assert exported(trueup, "instanceprofile/web")[1] == yaml.safe_load(profile)
    assert exported(trueup, "role/first")[1] == yaml.safe_load(role("first"))

    iam = moto.client("iam")
    iam.remove_role_from_instance_profile(InstanceProfileName="web", RoleName="first")
    iam.add_role_to_instance_profile(InstanceProfileName="web", RoleName="second")
    assert exported(trueup, "instanceprofile/web")[1]["spec"]["forProvider"] == {
        "roleRef": {"name": "second"}
    }

    iam.delete_role_policy(RoleName="first", PolicyName="logs")
    assert "RolePolicy/logs is not in the cloud" in trueup("export", "rolepolicy/logs").err
    assert "did you mean 'Role/first'" in trueup("export", "role/frist").err
    moto.fail("iam:GetRole", 403, "AccessDenied")
    outcome = trueup("export", "instanceprofile/web")
    assert (outcome.status, outcome.out) == (1, "")
    assert "Role/first: it could not be read" in outcome.err


@pytest.mark.slow
def test_secret_references_and_instructions_stay(trueup, moto):
    trueup.push({"a.yaml": rds("orders")})
    moto.client("rds").modify_db_instance(
        DBInstanceIdentifier="orders", AllocatedStorage=50, ApplyImmediately=True
    )
    text, document = exported(trueup, "instance/orders")
    fields = document["spec"]["forProvider"]
    assert (fields["allocatedStorage"], fields["skipFinalSnapshot"]) == (50, True)
    assert fields["passwordSecretRef"] == {
        "name": "orders-password",
        "key": "password",
        "namespace": "default",
    }
    assert trueup.secret("default/orders-password/password") not in text
    trueup.repo.commit({"a.yaml": text})
    assert trueup.plan()["changes"] == []


@pytest.mark.slow
def test_a_composed_resource_names_its_claim_and_hides_what_was_made_from_a_secret(trueup, moto):
    trueup.push({**using_it('displayName: "pw-{{ $password }}"'), "app.yaml": claim()})
    password, sns, arn = trueup.secret("team/made/password"), moto.client("sns"), attributes(moto)["TopicArn"]
    name = f"topic/{trueup.names('topic')[0]}"
    outcome = trueup("export", name)
    assert yaml.safe_load(outcome.out)["spec"]["forProvider"]["displayName"] == "pw-(secret)"
    assert "in the Composition of App/shop" in outcome.err

    sns.set_topic_attributes(TopicArn=arn, AttributeName="DisplayName", AttributeValue=f"new-{password}")
    sns.tag_resource(ResourceArn=arn, Tags=[{"Key": "copy", "Value": f"pw-{password}"}])
    text, document = exported(trueup, name)
    assert document["spec"]["forProvider"]["displayName"] == "(hidden)"
    assert password not in text
    assert "trueup trace app/shop" in trueup("export", "app/shop").err
