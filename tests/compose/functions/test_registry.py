import pytest

from tests.support.composing import HEAD, composition, read_text
from trueup.compose.functions.registry import Functions
from trueup.compose.protocol import Fatal, Unavailable
from trueup.manifests.compositions import read_function

PT = {"apiVersion": "pt.fn.crossplane.io/v1beta1", "kind": "Resources"}


def step_of(function, step_input=None):
    return composition(
        pipeline=[{"step": "s", "functionRef": {"name": function}, "input": step_input}]
    ).steps[0]


def package(image):
    text = "apiVersion: pkg.crossplane.io/v1\nkind: Function\nmetadata: {name: mine}\n"
    text += f"spec: {{package: '{image}'}}"
    return read_text(text, read_function)[0]


@pytest.mark.parametrize(
    ("reason", "name", "step_input", "image", "found"),
    [
        ("by its input", "mine", PT, None, "PatchAndTransform"),
        ("the input outweighs the name", "function-kcl", PT, None, "PatchAndTransform"),
        ("by its package", "mine", None, "example.org:5000/a/function-auto-ready:v1", "AutoReady"),
        ("by a pinned package", "mine", None, f"a/function-sequencer@sha256:{'0' * 64}", "Sequencer"),
        ("by its name", "function-extra-resources", None, None, "ExtraResources"),
        ("by a dependency's name", "crossplane-contrib-function-kcl", None, None, "Kcl"),
        ("by a short name", "go-templating", None, None, "GoTemplating"),
    ],
)
def test_a_built_in_function_is_recognised(reason, name, step_input, image, found):
    functions = Functions([package(image)] if image else [])
    assert type(functions.resolve(step_of(name, step_input))).__name__ == found, reason


def test_another_function_needs_an_address_even_if_it_borrows_a_group():
    with pytest.raises(Fatal, match="--function filter=HOST:PORT"):
        Functions().resolve(step_of("filter", PT | {"kind": "Filters"}))


def test_an_address_wins_but_is_not_used_for_a_pull_request():
    step, addresses = step_of("mine", PT), {"mine": "127.0.0.1:9"}
    assert Functions(addresses=addresses).resolve(step).address == "127.0.0.1:9"
    with pytest.raises(Unavailable, match="mine is not run for a pull request"):
        Functions(addresses=addresses, untrusted=True).resolve(step)
    assert Functions(untrusted=True).resolve(step).unconfined() is None


def test_every_mistake_in_an_input_is_found_at_its_line():
    text = """\
  pipeline:
  - step: custom
    functionRef: {name: custom}
  - step: patch
    functionRef: {name: function-patch-and-transform}
    input:
      resources:
      - name: a
        patches:
        - fromFieldPath: a
          toFeildPath: b
        - type: ToCompositFieldPath
        - toFieldPath: b
"""
    unknown, *mistakes = Functions().check(read_text(HEAD + text)[0])
    assert (unknown.location.line, unknown.warning) == (7, True)
    assert [it.location.line for it in mistakes if not it.warning] == [16, 17, 18]
    assert (
        mistakes[0].message
        == "unknown field resources[0].patches[0].toFeildPath; did you mean 'toFieldPath'?"
    )
    assert mistakes[1].message.endswith("did you mean 'ToCompositeFieldPath'?")
    assert (
        mistakes[2].message == "resources[0].patches[2].fromFieldPath is required for FromCompositeFieldPath"
    )
