"""Safety rule 10, where a Composition has the secret in its hands."""

import base64
import shutil

import pytest

from tests.support.compositions import READY, api, claim, template, templated

pytestmark = pytest.mark.slow

SECRET = """
    {{ $password := dig "secret" "resource" "data" "password" "" $seen | b64dec | default (randAlphaNum 24) }}
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: made
      namespace: team
      annotations: {gotemplating.fn.crossplane.io/composition-resource-name: secret}
    stringData: {password: "{{ $password }}"}
"""


def using_it(fields):
    return api(template(SECRET, templated("events", "sns", "Topic", fields)), READY)


def attributes(moto):
    sns = moto.client("sns")
    (topic,) = sns.list_topics()["Topics"]
    tags = sns.list_tags_for_resource(ResourceArn=topic["TopicArn"])["Tags"]
    return sns.get_topic_attributes(**topic)["Attributes"] | {it["Key"]: it["Value"] for it in tags}


def all_that_is_shown(trueup, *outcomes):
    commands = [("get", "managed", "-o", "yaml"), ("get", "claim", "-o", "yaml"), ("history",)]
    commands += [("trace", "app/shop", "-o", "json"), ("plan", "--repo", trueup.repo.url)]
    shown = [*outcomes, *(trueup(*command) for command in commands)]
    state = b"".join(path.read_bytes() for path in trueup.state.glob("*") if path.is_file())
    return state.decode(errors="ignore") + "".join(it.out + it.err for it in shown)


def test_a_secret_in_an_ordinary_field_reaches_the_cloud_and_nothing_else(trueup, moto):
    fields = 'displayName: "pw-{{ $password }}", tags: {coded: "{{ $password | b64enc }}", plain: text}'
    outcomes = [trueup.push({**using_it(fields), "app.yaml": claim()})]
    password = trueup.secret("team/made/password")
    coded = base64.b64encode(password.encode()).decode()
    assert (attributes(moto)["DisplayName"], attributes(moto)["coded"]) == (f"pw-{password}", coded)
    assert trueup.get("topic")[0]["status"]["atProvider"]["displayName"] == "pw-(secret)"

    moto.forget()
    outcomes.append(trueup.once())
    assert moto.writes == []

    arn = attributes(moto)["TopicArn"]
    moto.client("sns").set_topic_attributes(
        TopicArn=arn, AttributeName="DisplayName", AttributeValue="by hand"
    )
    outcomes.append(trueup.once())
    assert attributes(moto)["DisplayName"] == f"pw-{password}"

    trueup.put_secret("team/made/password", "a-second-password")
    outcomes += [trueup("plan", "--repo", trueup.repo.url), trueup.once()]
    assert attributes(moto)["DisplayName"] == "pw-a-second-password"

    trueup.repo.commit(using_it("displayName: public"))
    outcomes += [trueup("plan", "--repo", trueup.repo.url), trueup.once()]
    assert attributes(moto)["DisplayName"] == "public"
    assert "coded" not in attributes(moto)

    shown = all_that_is_shown(trueup, *outcomes)
    for secret in (password, coded, "a-second-password", base64.b64encode(b"a-second-password").decode()):
        assert secret not in shown


def test_a_lost_state_neither_makes_a_second_password_nor_shows_the_first(trueup, moto):
    trueup.push({**using_it('displayName: "{{ $password }}"'), "app.yaml": claim()})
    password = trueup.secret("team/made/password")
    shutil.rmtree(trueup.state)
    moto.forget()

    outcome = trueup.once()

    assert moto.writes == []
    assert trueup.secret("team/made/password") == password
    assert password not in all_that_is_shown(trueup, outcome)


@pytest.mark.parametrize(
    ("rest", "error"),
    [
        (
            templated("a", "sqs", "Queue", 'name: "q{{ $password | sha1sum }}"'),
            "the value of a secret decides the name",
        ),
        ("{{ if and $seen (eq (len $password) 24) }}{{ fail $password }}{{ end }}", "so it is withheld"),
    ],
)
def test_a_secret_may_not_shape_what_is_shown(trueup, moto, rest, error):
    outcome = trueup.push({**api(template(SECRET, rest), READY), "app.yaml": claim()}, status=1)

    assert error in outcome.out
    assert moto.writes == []
    assert not (trueup.secrets / "team").exists()


def test_a_secret_that_is_another_s_is_left_as_it_is(trueup, moto):
    trueup.put_secret("team/made/password", "put here by hand")

    outcome = trueup.push({**using_it("displayName: x"), "app.yaml": claim()}, status=1)

    assert "the key password of the secret team/made was not written by Trueup" in outcome.out
    assert trueup.secret("team/made/password") == "put here by hand"
