"""Safety rule 10, and what a pull request can learn."""

import pytest

from tests.providers.kubernetes.driver import encoded, held
from tests.support.compositions import api, claim, template
from tests.support.manifests import named

pytestmark = pytest.mark.slow


def assert_untold(trueup, said, *values):
    shown = (trueup(*it).out for it in (("get", "managed", "-o", "yaml"), ("history", "-o", "json")))
    stored = (it.read_bytes().decode("latin-1") for it in trueup.state.iterdir() if it.is_file())
    everything = "".join(map(str, (*said, *shown, *stored)))
    assert "trueup-resource" in everything
    assert [form for it in values for form in (it, encoded(it)) if form in everything] == []


def test_the_values_of_a_secret_go_only_to_the_cluster(trueup, kube):
    def secret(**rest):
        return {"secret.yaml": held(kube.core("Secret", "keys", **rest))}

    it, said = kube.core("Secret", "keys"), []
    trueup.repo.commit(secret(stringData={"a": "first-value"}, data={"b": encoded("other-value")}))
    said += [trueup.plan(), trueup.once()]
    assert kube.get(it)["data"] == {"a": encoded("first-value"), "b": encoded("other-value")}
    kube.forget()
    trueup.once()
    assert kube.writes == []

    copy = {"annotations": {"tool/original": "first-value"}}
    kube.edit(it, {"stringData": {"a": "tampered-value", "c": "foreign-value"}, "metadata": copy})
    said += [trueup.plan(), trueup.once()]
    assert [it["reason"] for it in said[-2]["changes"]] == ["drift"]

    trueup.repo.commit(secret(stringData={"a": "second-value"}, immutable=True))
    said += [trueup.plan(), trueup.once()]
    assert [it["reason"] for it in said[-2]["changes"]] == ["changed in Git"]
    assert kube.get(it)["data"] == {"a": encoded("second-value"), "c": encoded("foreign-value")}

    trueup.repo.commit(secret(stringData={"a": "third-value"}, immutable=True))
    said += [trueup.plan(), trueup.once(status=1)]
    assert "manifest.data.a cannot change" in said[-1].out

    assert_untold(
        trueup, said, *(f"{it}-value" for it in ("first", "other", "tampered", "foreign", "second", "third"))
    )


def test_a_secret_that_is_only_observed_is_neither_shown_nor_passed_on_as_a_placeholder(trueup, kube):
    kube.apply(kube.core("Secret", "theirs", stringData={"a": "their-value"}))
    source = {"name": "theirs", "fieldPath": "status.atProvider.manifest.data.a"}
    copy = kube.core("ConfigMap", "copy")
    observed = held(kube.core("Secret", "theirs"), managementPolicies=["Observe"])
    patched = held(copy, references=[{"patchesFrom": source, "toFieldPath": "data.a"}])

    outcome = trueup.push({"both.yaml": observed + patched}, status=1)

    assert "data.a is taken from a status, which has only a placeholder" in outcome.out
    assert kube.get(copy) is None
    assert_untold(trueup, [outcome], "their-value")


def composing(kube, value):
    """A password that is made once, and goes into a Secret of the cluster and into a list."""
    text = """
        {{ $password := dig "made" "resource" "data" "password" (randAlphaNum 24 | b64enc) $seen | b64dec }}
        ---
        apiVersion: v1
        kind: Secret
        metadata:
          name: made
          namespace: team
          annotations: {gotemplating.fn.crossplane.io/composition-resource-name: made}
        stringData: {password: "{{ $password }}"}
    """
    web = kube.deployment({"env": [{"name": "PASSWORD", "value": value}], "ports": [{"containerPort": 80}]})
    secret = kube.core("Secret", "login", stringData={"password": "{{ $password }}", "user": "app"})
    name = "gotemplating.fn.crossplane.io/composition-resource-name"
    objects = (held(it, annotations={name: it["metadata"]["name"]}) for it in (web, secret))
    ready = {"step": "ready", "functionRef": {"name": "function-auto-ready"}}
    return api(template(text, *objects), ready)


def test_a_password_that_a_composition_puts_into_objects_is_not_shown(trueup, kube, propose):
    trueup.repo.commit({**composing(kube, "{{ $password }}"), "app.yaml": claim()})
    said = [trueup.plan(), trueup.once()]
    password, login = trueup.secret("team/made/password"), kube.core("Secret", "login")

    def in_cluster():
        return kube.get(kube.deployment())["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"]

    assert in_cluster() == password
    assert kube.get(login)["data"] == {"password": encoded(password), "user": encoded("app")}
    assert kube.get(kube.core("Secret", "made", metadata={"namespace": "team"})) is None
    kube.forget()
    trueup.once()
    assert kube.writes == []

    kube.apply(kube.deployment({"image": "web:9"}))
    said += [trueup.plan(), trueup.once()]
    assert [it["reason"] for it in said[-2]["changes"]] == ["drift"]

    right, wrong = (propose(composing(kube, guess)) for guess in (password, "a-wrong-guess"))
    assert "1 to update" in right
    assert right.count("\n") == wrong.count("\n")
    assert password not in wrong

    trueup.repo.commit(composing(kube, "none"))
    said += [trueup.plan(), trueup.once()]
    assert in_cluster() == "none"
    assert_untold(trueup, said, password)


def test_a_pull_request_shows_our_changes_and_nothing_of_what_is_not_ours(trueup, kube, propose):
    rule = {"backendRefs": [{"name": "web", "port": 80}]}
    secret = held(kube.core("Secret", "keys", stringData={"a": "our-value"}))
    trueup.push(
        {
            "route.yaml": held(kube.route(rules=[rule | {"timeouts": {"request": "5s"}}])),
            "secret.yaml": secret,
        }
    )
    theirs = kube.core("ConfigMap", "theirs", data={"a": "confidential"})
    kube.apply(theirs)
    owner = {"apiVersion": "example.org/v1", "kind": "App", "name": "confidential", "uid": "1"}
    kube.edit(theirs, {"metadata": {"ownerReferences": [owner]}})
    kube.apply(kube.core("Secret", "private", stringData={"a": "confidential"}))

    comment = propose({"route.yaml": held(kube.route(hostnames=["new.example.org"]))})
    assert '+ manifest.spec.hostnames[0]: "new.example.org"' in comment
    assert "- manifest.spec.rules[0].timeouts.request" in comment
    assert "1 to update" in comment
    assert "1 to update" in propose({"secret.yaml": secret.replace("our-value", "new-value")})

    source = {"name": "theirs", "fieldPath": "status.atProvider.manifest.data.a"}
    detail = {"apiVersion": "v1", "kind": "Secret", "name": "private", "namespace": kube.namespace}
    prying = held(
        kube.core("ConfigMap", "bystander"),
        references=[{"patchesFrom": source, "toFieldPath": "data.a"}],
        connectionDetails=[detail | {"fieldPath": "data.a", "toConnectionSecretKey": "a"}],
    )
    for how in ({"annotations": named("theirs")}, {"managementPolicies": ["Observe"]}):
        comment = propose(
            {"theirs.yaml": held(theirs | {"data": {"a": "guess"}}, **how), "bystander.yaml": prying}
        )
        assert "not ours, so its fields are neither shown nor compared" in comment
        assert "confidential" not in comment
        assert not [uri for _, uri in kube.requests if uri.endswith("/private")]
