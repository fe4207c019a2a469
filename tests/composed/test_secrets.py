"""Safety rule 10, where a Composition has the secret in its hands."""

import base64
import shutil

import pytest

from tests.support.compositions import (
    READY,
    api,
    claim,
    composition,
    definition,
    looking_for,
    secret,
    seen,
    status,
    template,
    templated,
)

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
    for value in (password, coded, "a-second-password", base64.b64encode(b"a-second-password").decode()):
        assert value not in shown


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


EVENTS = templated("events", "sns", "Topic", "", "deletionPolicy: Delete")
DATABASE = templated(
    "db",
    "rds",
    "Instance",
    "identifier: orders, engine: postgres, instanceClass: db.t3.micro, allocatedStorage: 20, username: app,"
    " applyImmediately: true, passwordSecretRef: {name: made, namespace: team, key: password}",
)


def test_a_value_that_was_put_there_by_hand_is_observed_and_never_overwritten(trueup, moto):
    trueup.put_secret("team/made/password", "by-hand")
    trueup.push({**using_it('displayName: "{{ $password }}"'), "app.yaml": claim()})
    assert attributes(moto)["DisplayName"] == "by-hand"

    outcome = trueup.push(api(template(secret("made", "password: another")), READY), status=1)

    assert "the key password of the secret team/made was not written by Trueup" in outcome.out
    assert trueup.secret("team/made/password") == "by-hand"


def test_a_password_that_is_kept_in_the_connection_details_lasts_and_is_hidden(trueup, moto):
    details = """
        {{ $stored := dig "connectionDetails" "password" "" .observed.composite | b64dec }}
        {{ $password := $stored | default (randAlphaNum 24) }}
        ---
        apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
        kind: CompositeConnectionDetails
        data: {password: {{ $password | b64enc }} }
    """
    files = api(
        template(details, templated("events", "sns", "Topic", 'displayName: "{{ $password }}"')), READY
    )
    outcome = trueup.push({**files, "app.yaml": claim(writeConnectionSecretToRef={"name": "shop"})})
    password = trueup.secret("team/shop/password")

    trueup.once()

    assert trueup.secret("team/shop/password") == attributes(moto)["DisplayName"] == password
    assert password not in all_that_is_shown(trueup, outcome)


def test_a_password_may_not_be_kept_in_the_status(trueup, moto):
    draw = '{{ $password := dig "status" "title" "" $xr | default (randAlpha 24) }}'
    step = template(draw, status("title: {{ $password }}"), secret("made", 'password: "{{ $password }}"'))

    outcome = trueup.push({**api(step, READY), "app.yaml": claim()}, status=1)

    assert "team/made/password is also in the composite's status" in outcome.out


def test_a_password_that_is_read_back_without_a_guard_survives_a_restart(trueup, moto):
    draw = """
        {{ $password := randAlphaNum 24 }}
        {{ if $seen }}{{ $password = $seen.secret.resource.data.password | b64dec }}{{ end }}
    """
    trueup.push(
        {
            **api(template(draw, secret("made", 'password: "{{ $password }}"'), EVENTS), READY),
            "app.yaml": claim(),
        }
    )
    password = trueup.secret("team/made/password")

    trueup.once()

    assert trueup.secret("team/made/password") == password


def test_a_lost_password_is_reported_and_not_made_anew(trueup, moto):
    trueup.push({**api(template(SECRET, DATABASE), READY), "app.yaml": claim()})
    (trueup.secrets / "team/made/password").unlink()
    moto.forget()

    assert trueup.actions() == {}
    assert "No other password was made" in trueup.once(status=1).out
    assert moto.writes == []

    trueup.put_secret("team/made/password", "chosen-by-a-person")
    trueup.once()
    assert moto.writes == ["rds:ModifyDBInstance"]


def test_a_renamed_claim_keeps_the_password_of_a_database_that_moves(trueup, moto):
    trueup.push({**api(template(SECRET, DATABASE, EVENTS), READY), "app.yaml": claim()})
    password = trueup.secret("team/made/password")
    moto.forget()

    trueup.push({"app.yaml": claim("store")})
    trueup.once()

    assert trueup.secret("team/made/password") == password
    assert "sns:DeleteTopic" in moto.writes
    assert "rds:ModifyDBInstance" not in moto.writes


def test_a_new_claim_does_not_take_the_secret_of_one_whose_resources_are_orphans(trueup, moto):
    arn = secret("out", f'port: "443", arn: "{{{{ {seen("events", "arn")} }}}}"')
    trueup.push({**api(template(arn, templated("events", "sns", "Topic")), READY), "app.yaml": claim()})
    first = trueup.secret("team/out/arn")

    outcome = trueup.push({"app.yaml": claim("store")}, status=1)

    assert "team/out belongs to the composite example.org/App/team/shop" in outcome.out
    assert trueup.secret("team/out/arn") == first


def test_a_sibling_that_cannot_be_read_does_not_spoil_a_stored_secret(trueup, moto):
    url = secret("out", f'url: "sns://{{{{ {seen("events", "arn")} }}}}"')
    trueup.push({**api(template(url, EVENTS), READY), "app.yaml": claim()})
    shutil.rmtree(trueup.state)
    moto.fail("sns:GetTopicAttributes", 403, "AuthorizationError", times=100)

    trueup.once(status=1)

    assert trueup.secret("team/out/url").startswith("sns://arn:")


def test_only_observing_makes_no_password(trueup, moto):
    trueup.repo.commit({**using_it("displayName: x"), "app.yaml": claim()})

    trueup.once("--observe-only")

    assert not (trueup.secrets / "team").exists()


def test_a_secret_that_holds_json_can_be_taken_apart(trueup, moto):
    trueup.put_secret("team/given/json", '{"token": "ABCDEFGH"}')
    step = template(
        '{{ $token := (index (getCredentialData . "given") "json" | toString | fromJson).token }}',
        templated("events", "sns", "Topic", 'displayName: "{{ $token | lower }}"'),
    )
    step["credentials"] = [
        {"name": "given", "source": "Secret", "secretRef": {"namespace": "team", "name": "given"}}
    ]

    outcome = trueup.push({**api(step, READY), "app.yaml": claim()})

    assert attributes(moto)["DisplayName"] == "abcdefgh"
    assert "abcdefgh" not in all_that_is_shown(trueup, outcome).lower()


def test_another_composites_placeholder_is_never_written_to_the_cloud(trueup, moto):
    find = looking_for("sns.aws.upbound.io/v1beta1", "Topic", "feed")
    work = templated("work", "sqs", "Queue", 'tags: {source: "{{ .resource.spec.forProvider.displayName }}"}')
    source = template(SECRET, templated("t", "sns", "Topic", 'displayName: "{{ $password }}"'))
    files = {
        **api(template(find, "{{ range $found }}", work, "{{ end }}"), READY),
        "events.yaml": definition("Event") + composition(source, READY, kind="Event"),
        "claims.yaml": claim() + claim("feed", "Event"),
    }

    assert "only a placeholder is kept" in trueup.push(files, status=1).out
    assert "sqs:CreateQueue" not in moto.writes
