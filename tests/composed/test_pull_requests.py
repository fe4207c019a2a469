"""A pull request's Compositions are a stranger's code."""

import pytest

from tests.composed.test_secrets import SECRET
from tests.support.compositions import READY, api, claim, template, templated
from tests.support.manifests import bucket

pytestmark = pytest.mark.slow

OBSERVED = templated(
    "theirs", "sns", "Topic", "", "managementPolicies: [Observe]", "crossplane.io/external-name: theirs"
)
OURS = templated("events", "sns", "Topic", 'displayName: "{{ $password }}"')


@pytest.fixture
def propose(trueup, moto):
    moto.client("sns").create_topic(Name="theirs", Attributes={"DisplayName": "confidential"})
    trueup.push({**api(template(SECRET, OBSERVED, OURS), READY), "app.yaml": claim()})
    base = trueup.repo.git("rev-parse", "HEAD")
    moto.forget()

    def propose(files):
        trueup.repo.commit(files)
        outcome = trueup(
            "plan", "--dir", trueup.repo.path, "--pull-request", "--base", base, "-o", "markdown"
        )
        assert moto.writes == []
        return outcome.out + outcome.err

    return propose


def test_a_change_elsewhere_does_not_show_a_secret_field_as_changed(propose):
    comment = propose({"logs.yaml": bucket("logs")})

    assert "1 to create" in comment
    assert "Topic" not in comment


def test_a_changed_composition_is_planned_and_sees_no_secret_and_nothing_foreign(trueup, propose):
    prying = templated(
        "events",
        "sns",
        "Topic",
        """displayName: open, tags: {
            a: "{{ $password | upper }}",
            b: "{{ len $password }}",
            c: "{{ dig "theirs" "resource" "status" "atProvider" "displayName" "" $seen }}" }""",
    )

    comment = propose(api(template(SECRET, OBSERVED, prying), READY))

    assert "of <code>App/shop (in team)</code>" in comment
    assert '- displayName: "(hidden)"\n+ displayName: "open"' in comment
    assert '+ tags.b: "8"' in comment
    assert trueup.secret("team/made/password").lower() not in comment.lower()
    assert "confidential" not in comment
