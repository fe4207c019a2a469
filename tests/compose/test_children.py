import hashlib

import pytest

from tests.support.composing import BASE, XR
from trueup.compose.children import child_of
from trueup.compose.claims import composite_of

SUFFIX = hashlib.sha256(b"u-1disk").hexdigest()[:12]


def metadata(*, parent=None, desired=None, observed=None):
    composite = XR | {"metadata": XR["metadata"] | (parent or {})}
    return child_of(composite, "disk", BASE | {"metadata": desired}, observed and {"metadata": observed})[
        "metadata"
    ]


@pytest.mark.parametrize(
    ("reason", "given", "name"),
    [
        ("an existing name wins", {"desired": {"name": "new"}, "observed": {"name": "old"}}, "old"),
        ("then the function's", {"desired": {"name": "new", "generateName": "x-"}}, "new"),
        ("then one from its prefix", {"desired": {"generateName": "x-"}}, f"x-{SUFFIX}"),
        ("which defaults to the composite's name", {}, f"thing-{SUFFIX}"),
        ("or its root's", {"parent": {"labels": {"crossplane.io/composite": "root"}}}, f"root-{SUFFIX}"),
        ("a long prefix is cut", {"parent": {"name": "a" * 60}}, f"{'a' * 50}-{SUFFIX}"),
        ("one that just fits is not", {"parent": {"name": "a" * 50}}, f"{'a' * 50}-{SUFFIX}"),
        ("a cut at a dot leaves a valid name", {"parent": {"name": "a" * 49 + ".b"}}, f"{'a' * 49}-{SUFFIX}"),
    ],
)
def test_names(reason, given, name):
    assert metadata(**given)["name"] == name, reason


@pytest.mark.parametrize(
    ("reason", "given", "namespace"),
    [
        ("a namespaced composite forces its own", {"parent": {"namespace": "team"}}, "team"),
        ("another leaves it to the function", {}, "asked"),
        ("unless the resource exists", {"observed": {"name": "a", "namespace": "old"}}, "old"),
    ],
)
def test_namespaces(reason, given, namespace):
    assert metadata(desired={"namespace": "asked"}, **given)["namespace"] == namespace, reason


def test_a_child_is_labelled_and_owned_whatever_the_function_says():
    claim = {"crossplane.io/claim-name": "c", "crossplane.io/claim-namespace": "n"}
    desired = {
        "labels": {"mine": "1", "crossplane.io/composite": "other"},
        "ownerReferences": [{"name": "other", "controller": True}],
    }
    found = metadata(parent={"labels": claim | {"team": "web"}}, desired=desired)
    assert found["labels"] == {"mine": "1", "crossplane.io/composite": "thing"} | claim
    assert found["annotations"] == {"crossplane.io/composition-resource-name": "disk"}
    assert [(it["name"], it["uid"], it["controller"]) for it in found["ownerReferences"]] == [
        ("thing", "u-1", True)
    ]
    assert desired["labels"]["crossplane.io/composite"] == "other"


def test_what_a_claim_passes_to_its_composite():
    entries = {"team": "web", "app.kubernetes.io/name": "a", "x.k8s.io/b": "b"}
    passed = {"size": 1, "compositionRef": {"name": "c"}, "compositionSelector": {"matchLabels": {}}}
    kept = {
        "writeConnectionSecretToRef": {"name": "s"},
        "compositeDeletePolicy": "Foreground",
        "resourceRef": {},
    }
    head = {"apiVersion": "example.org/v1", "kind": "Thing"}
    claim = head | {
        "metadata": {"name": "a", "labels": entries, "annotations": entries},
        "spec": passed | kept,
    }
    assert composite_of(claim, "example.org/v2", "XThing", "a-12345") == {
        "apiVersion": "example.org/v2",
        "kind": "XThing",
        "metadata": {
            "name": "a-12345",
            "labels": {
                "team": "web",
                "crossplane.io/claim-name": "a",
                "crossplane.io/claim-namespace": "default",
            },
            "annotations": {"team": "web"},
        },
        "spec": passed | {"claimRef": head | {"name": "a", "namespace": "default"}},
    }
