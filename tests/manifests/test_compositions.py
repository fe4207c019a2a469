import pytest

from tests.support.composing import HEAD, read_text
from trueup.manifests.compositions import Mode, read_environment_config
from trueup.manifests.objects import SecretName

STEP = "  pipeline:\n  - step: a\n    functionRef: {name: f}\n"
RESOURCES = "  resources:\n  - base: {}\n"


def test_a_pipeline_is_read():
    text = """\
    credentials:
    - {name: login, source: Secret, secretRef: {namespace: ns, name: s}}
    - {name: unused, source: None}
    input:
      date: 2012-10-17
      on: yes
      program: |
        one
        two
      quoted: "one\\ntwo"
  writeConnectionSecretsToNamespace: secrets
  publishConnectionDetailsWithStoreConfigRef: {name: default}
"""
    found, problems = read_text(HEAD + STEP + text)
    (step,) = found.steps
    assert problems == []
    assert (found.mode, found.composite_kind, found.secrets_namespace) == (Mode.PIPELINE, "XThing", "secrets")
    assert step.credentials == {"login": SecretName("ns", "s")}
    assert (step.input["date"], step.input["on"]) == ("2012-10-17", True)
    assert [
        step.locate(*it).line for it in ([()], [("on", "absent")], [("program",), 2], [("quoted",), 2])
    ] == [7, 14, 17, 18]


def test_a_composition_that_only_moved_has_not_changed():
    assert read_text(HEAD + STEP) == read_text("\n\n" + HEAD + STEP)
    assert read_text(HEAD + STEP) != read_text(HEAD + STEP + "    input: {a: 1}\n")


def test_resources_mode_becomes_steps_that_know_their_lines():
    text = "  environment:\n    defaultData: {a: 1}\n    patches: []\n"
    found, _ = read_text(HEAD + RESOURCES + text)
    environment, resources = found.steps
    assert found.mode is Mode.RESOURCES
    assert environment.input == {"spec": {"defaultData": {"a": 1}}}
    assert resources.input == {"resources": [{"base": {}}], "environment": {"patches": []}}
    assert environment.locate(("spec", "defaultData")).line == 9
    assert resources.locate(("environment", "patches")).line == 10


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "4:1: spec needs a pipeline, or at least one entry under resources"),
        ("  mode: Pipeline\n", "4:1: spec.pipeline needs at least one step"),
        ("  mode: pipeline\n", "6:3: spec.mode must be Pipeline or Resources, not 'pipeline'; did you mean"),
        (STEP + "    inputs: {}\n", "9:5: unknown field spec.pipeline[0].inputs; did you mean 'input'?"),
        (STEP + "    input: text\n", "9:5: spec.pipeline[0].input must be a block of fields"),
        (STEP + "  - step: b\n", "9:5: spec.pipeline[1].functionRef is required"),
        (STEP + "  - {step: a, functionRef: {name: f}}\n", "9:6: spec.pipeline[1].step repeats 'a'"),
        (
            STEP + "    credentials: [{name: a, source: Secret}]\n",
            "9:19: spec.pipeline[0].credentials[0].secretRef",
        ),
        (STEP + RESOURCES, "9:3: spec.resources has no effect in a pipeline"),
        (STEP + "  mode: Resources\n", "6:3: spec.pipeline has no effect in Resources mode"),
        (RESOURCES + "  publishConnectionDetailsWithStoreConfigRef: {name: vault}\n", "8:3: spec.publish"),
    ],
)
def test_a_mistake_is_reported_at_its_line(text, problem):
    found, problems = read_text(HEAD + text)
    assert found is None and len(problems) == 1
    assert problems[0].startswith(f"c.yaml:{problem}")


def test_a_credential_cannot_name_the_reserved_namespace():
    text = "    credentials: [{name: a, source: Secret, secretRef: {namespace: trueup-system, name: s}}]\n"
    (problem,) = read_text(HEAD + STEP + text)[1]
    assert problem.startswith("c.yaml:9:5: credentials[0].secretRef.namespace may not be trueup-system")


def test_an_environment_config_has_its_data_at_the_top():
    head = "apiVersion: apiextensions.crossplane.io/v1beta1\nkind: EnvironmentConfig\nmetadata: {name: a}\n"
    found, problems = read_text(head + "data: {a: [1]}", read_environment_config)
    assert (found.body["metadata"], found.body["data"], problems) == ({"name": "a"}, {"a": [1]}, [])
    assert "has no spec" in read_text(head + "spec: {data: {}}", read_environment_config)[1][0]
