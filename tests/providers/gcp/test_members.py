import pytest

from tests.providers.gcp.driver import KINDS, Driver, resource
from tests.support.manifests import manifest
from trueup.sdk import Busy, Denied, Rejected

VIEWER = "roles/storage.objectViewer"
ANN = {"bucket": "reports", "role": VIEWER, "member": "user:Ann@example.com"}
NIGHTS = {"title": "nights", "expression": "request.time.getHours() < 6"}
UNIFORM = {"uniformBucketLevelAccess": {"enabled": True}}


def member(gcp, **values):
    return Driver(gcp, "BucketIAMMember", "grant", ANN | values)


def test_a_grant_comes_and_goes_and_the_rest_of_the_policy_stays(gcp):
    others = [
        {"role": VIEWER, "members": ["user:ann@example.com"], "condition": NIGHTS | {"location": "a.tf"}},
        {"role": VIEWER, "members": ["deleted:user:ann@example.com?uid=1", "user:bob@example.com"]},
    ]
    gcp.add_bucket("reports", iamConfiguration=UNIFORM)
    gcp.set_bindings("reports", *others)
    ann = member(gcp)
    assert ann.read() is None

    ann.create()
    assert "user:ann@example.com" in gcp.members("reports", VIEWER)
    ann.delete()

    assert gcp.cloud.buckets.by_name["reports"].bindings == others


def test_an_address_has_no_case_and_a_federated_name_has(gcp):
    pool = "principal://iam.googleapis.com/pools/p/subject/"
    gcp.add_bucket("reports")
    gcp.cloud.buckets.by_name["reports"].bindings = [
        {"role": VIEWER, "members": ["user:ANN@Example.com", f"{pool}Ann"]}
    ]

    assert member(gcp, member=f"{pool}ann").read() is None
    member(gcp).delete()
    assert gcp.members("reports", VIEWER) == [f"{pool}Ann"]


def test_a_policy_that_changed_since_it_was_read_is_not_overwritten(gcp):
    gcp.add_bucket("reports")
    ann = member(gcp).create()
    found = ann.read()
    member(gcp, member="user:bob@example.com").create()

    with pytest.raises(Busy):
        ann.delete(found)
    assert len(gcp.members("reports", VIEWER)) == 2


@pytest.mark.parametrize(
    ("settings", "values"),
    [({}, {"condition": NIGHTS}), ({"publicAccessPrevention": "enforced"}, {"member": "allUsers"})],
)
def test_what_the_buckets_settings_forbid_is_not_taken_for_a_conflict(gcp, settings, values):
    gcp.add_bucket("reports", iamConfiguration=settings)

    with pytest.raises(Rejected):
        member(gcp, **values).create()


def test_only_a_missing_bucket_means_absent(gcp):
    assert member(gcp).read() is None

    gcp.fail("storage.buckets.getIamPolicy", 403, "forbidden")
    with pytest.raises(Denied):
        member(gcp).read()


def test_observe_reads_each_policy_once_and_pays_if_it_must(gcp):
    gcp.add_bucket("reports", billing={"requesterPays": True})
    ann = member(gcp).create()
    others = [member(gcp, member="allUsers").resource, member(gcp, bucket="missing").resource]
    gcp.forget()

    assert ann.kind.observe(ann.cloud, [*others, ann.resource]).keys() == {
        f"b/reports/{VIEWER}/user:ann@example.com"
    }
    assert len(gcp.calls) == 3


@pytest.mark.parametrize(
    ("field", "value"), [("member", "ann@example.com"), ("role", "objectViewer"), ("bucket", "b/reports")]
)
def test_a_mistake_is_found_offline(field, value):
    wrong = resource("BucketIAMMember", "grant", ANN | {field: value})

    assert dict(KINDS["BucketIAMMember"].check(wrong)).keys() == {field}


def test_many_members_of_a_bucket_in_another_project_all_arrive_despite_conflicts(gcp, trueup):
    people = [f"user:{name}@example.com" for name in ("ann", "bob", "cem", "dee")]
    text = manifest(
        "storage.gcp.upbound.io/v1beta2", "Bucket", "reports", {"location": "EU", "project": "lab"}
    )
    for number, person in enumerate(people):
        text += manifest(
            "storage.gcp.upbound.io/v1beta1", "BucketIAMMember", f"m{number}", ANN | {"member": person}
        )
    gcp.fail("storage.buckets.setIamPolicy", 412, "conditionNotMet", times=2)

    trueup.push({"all.yaml": text})

    assert gcp.members("reports", VIEWER) == people
