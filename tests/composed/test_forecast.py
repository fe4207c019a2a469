"""What is made of a Composition before any of its resources exists. None of this needs a cloud."""

import pytest

from tests.support.compositions import (
    READY,
    api,
    claim,
    copy,
    patched,
    patches,
    seen,
    template,
    templated,
    up,
)
from tests.support.loading import error, load
from tests.support.manifests import aws, bucket, policy_text, queue, rds, role, topic

EVENTS = templated("events", "sns", "Topic")


def composed(files):
    loaded = load({**files, "app.yaml": claim()})
    assert loaded.desired, [str(it) for it in loaded.errors]
    return {it.key.kind: it for it in loaded.desired.resources.values()}


def formatted(fmt):
    return [{"type": "string", "string": {"type": "Format", "fmt": fmt}}]


@pytest.mark.parametrize(
    "value",
    [
        seen("events", "arn"),
        f'{seen("events", "arn")} | splitList ":" | last | trunc 12',
        f'regexFind "[0-9]{{12}}" {seen("events", "arn")}',
        f"{seen('events', 'arn')} | sha1sum",
        f"{seen('events', 'signatureVersion')} | default 0",
    ],
)
def test_a_resource_waits_for_a_siblings_value_whatever_is_made_of_it(value):
    made = composed(api(template(EVENTS, templated("work", "sqs", "Queue", f'name: "q-{{{{ {value} }}}}"'))))

    assert made["Queue"].awaits == (made["Topic"].key,)
    assert made["Topic"].awaits == ()


def test_a_resource_waits_for_a_siblings_name():
    store = patched(
        "store", bucket("-"), up("metadata.annotations[crossplane.io/external-name]", "status.title")
    )
    made = composed(
        api(patches(store, patched("work", queue("-"), copy("status.title", "spec.forProvider.name"))))
    )

    assert made["Queue"].awaits == (made["Bucket"].key,)


def test_resources_that_need_nothing_of_each_other_do_not_wait():
    made = composed(
        api(
            patches(
                patched("a", topic("-"), up("status.atProvider.arn", "status.arn")), patched("b", queue("-"))
            )
        )
    )

    assert [it.awaits for it in made.values()] == [(), ()]


@pytest.mark.parametrize("field", ["port", "tags.team", "vpcSecurityGroupIds[0]"])
def test_a_required_field_may_wait_for_a_value_that_cannot_be_foreseen(field):
    source = up(f"status.atProvider.{field}", "status.arn") | {"transforms": formatted("%v")}
    fill = copy(
        "status.arn", "spec.forProvider.policy", transforms=formatted(policy_text(Action="*", Resource="%s"))
    )

    made = composed(
        api(patches(patched("db", rds("db"), source), patched("policy", aws("iam", "Policy", "-", {}), fill)))
    )

    assert "Instance" in made


def test_a_required_field_that_nothing_could_fill_is_an_error_in_the_composition():
    files = api(patches(patched("a", topic("-")), patched("policy", aws("iam", "Policy", "-", {}))))

    message = error({**files, "app.yaml": claim()})

    assert message.startswith("composition.yaml:")
    assert "the Policy 'policy': spec.forProvider.policy is required (rendering App/shop" in message


def test_a_name_that_still_lacks_a_siblings_value_does_not_stick():
    work = """
        ---
        apiVersion: sqs.aws.upbound.io/v1beta1
        kind: Queue
        metadata:
          name: "q-{{ dig "events" "resource" "metadata" "name" "" $seen }}"
          annotations: {gotemplating.fn.crossplane.io/composition-resource-name: work}
        spec: {forProvider: {region: eu-west-1}}
    """
    made = composed(api(template(EVENTS, work), READY))

    assert made["Queue"].key.name == f"q-{made['Topic'].key.name}"


def test_a_number_is_not_taken_for_a_string_since_its_text_is_lost():
    files = api(template(templated("events", "sns", "Topic", "displayName: 15.10")))

    assert "displayName must be a string, not 15.1; quote it" in error({**files, "app.yaml": claim()})


def test_resources_mode_drops_a_field_that_the_kind_lacks_but_not_a_misspelt_one():
    def files(field):
        return {**api(resources=[patched("role", role("-", {field: "x"}))]), "app.yaml": claim()}

    loaded = load(files("region"))
    assert loaded.desired
    assert "spec.forProvider.region is no field of this kind, so it is dropped" in str(loaded.problems[0])
    assert "did you mean 'description'?" in error(files("descripton"))


def test_a_secret_that_only_the_store_has_is_no_error_offline():
    wanted = {
        "apiVersion": "v1",
        "kind": "Secret",
        "namespace": "team",
        "into": "s",
        "ref": {"name": "given"},
    }
    given = {"apiVersion": "extra-resources.fn.crossplane.io/v1beta1", "kind": "Input"}
    step = {
        "step": "extra",
        "functionRef": {"name": "extra"},
        "input": given | {"spec": {"extraResources": [wanted]}},
    }

    (instance,) = load({**api(step), "app.yaml": claim()}).desired.instances.values()

    assert "asks for the secret team/given" in instance.trouble
