"""What can be told of an Object, and of a kubeconfig, with no cluster."""

import pytest
import yaml

from tests.providers.kubernetes.driver import body, config, held, kubeconfig
from tests.support.loading import catalog, error, load, resources, snapshot
from tests.support.manifests import named
from trueup.compose.loader import Loader
from trueup.sdk import CloudError, Denied, Rejected
from trueup_kubernetes import provider
from trueup_kubernetes.address import Address
from trueup_kubernetes.errors import failure

MAP = body("v1", "ConfigMap", "settings", "shop")


def patched(**reference):
    return held(MAP, references=[reference]) + held(body("v1", "Namespace", "other"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (held(MAP, watch=True), "spec.watch: cannot be honoured"),
        (held(MAP, readiness={"policy": "DeriveFromCelQuery"}), "DeriveFromCelQuery cannot be honoured"),
        (
            held(MAP, readiness={"celQuery": "true"}),
            "celQuery is a Crossplane field that Trueup cannot honour",
        ),
        (held(MAP, initProvider={"manifest": MAP}), "initProvider is no field of an Object"),
        (held(MAP, annotations=named("other")), "has to be that of the object in its manifest"),
        (held(MAP, managementPolicy="Observe", managementPolicies=["*"]), "give one"),
        (held({"kind": "ConfigMap"}, "a"), "manifest.apiVersion is required"),
        (held(MAP | {"metadata": "a"}, "a"), "metadata must be a map"),
        (held(MAP | {"kind": "Configmap"}), "did you mean 'ConfigMap'"),
        (held(body("core/v1", "Secret", "a", "shop")), "apiVersion of a Secret is v1"),
        (held(MAP | {"apiVersion": "../v1"}), "must read like apps/v1"),
        (held(body("v1", "ConfigMap", "../secrets/a", "shop"), "a"), "nor have `/`"),
        (held(body("v1", "ConfigMap", "a")), "namespace is required for a ConfigMap"),
        (held(body("v1", "Secret", "a", "trueup-system")), "which Trueup keeps for itself"),
        (held(body("v1", "Secret", "a", "shop", data={"a": "not base64!"})), "is not base64"),
        (held(body("v1", "Pod", "a", "shop", metadata={"labels": {"a": 1}})), "labels.a must be a string"),
        (
            held(body("v1", "Pod", "a", "shop", metadata={"labels": {"trueup-owner": "a"}})),
            "is set by Trueup",
        ),
        (held(body("v1", "Pod", "a", "shop", metadata={"ownerReferences": [{}]})), "would delete the object"),
        (held(MAP) + held(MAP, "again"), "names the same cloud resource"),
        (held(body("v1", "Namespace", "a")) + held(body("v1", "Namespace", "a", "b"), "b"), "names the same"),
        (patched(dependsOn={"name": "othre"}), "which is not in Git; did you mean 'other'"),
        (
            patched(dependsOn={"apiVersion": "v1", "kind": "Secret", "name": "a"}),
            "only a managed resource in Git",
        ),
        (patched(patchesFrom={"name": "other", "fieldPath": "metadata.uid"}), "under status.atProvider"),
        (
            patched(
                patchesFrom={"name": "other", "fieldPath": "status.atProvider.a"}, toFieldPath="metadata.name"
            ),
            "may not decide which object",
        ),
        (
            patched(
                patchesFrom={"name": "other", "fieldPath": "status.atProvider.a"}, toFieldPath="items[2]"
            ),
            "has no place for items[2]",
        ),
        (config(identity={"type": "UpboundTokens"}), "identity is a Crossplane field"),
        (config("Filesystem"), "must be Secret or InjectedIdentity"),
        (yaml.safe_dump(MAP), "put it in an Object"),
    ],
    ids=lambda it: "" if "\n" in it else it,
)
def test_what_cannot_be_honoured_is_refused_by_name(text, words):
    assert words in error(text)


def test_the_oldest_version_says_its_policy_in_one_word():
    text = held(MAP, managementPolicy="ObserveCreateUpdate", deletionPolicy="Delete").replace(
        "v1alpha2", "v1alpha1"
    )

    assert resources(text)["settings"].refuses_deletion == "its managementPolicies did not allow Delete"


def test_an_object_follows_its_namespace_as_that_comes_and_goes():
    loader, alone = Loader(catalog()), {"map.yaml": held(MAP)}
    both = alone | {"space.yaml": held(body("v1", "Namespace", "shop"))}

    for files, order in ((alone, ["settings"]), (both, ["shop", "settings"]), (alone, ["settings"])):
        linked = loader.load(snapshot(files)).desired.resources
        assert [key.name for key in linked] == order
        assert [key.name for it in linked.values() for key in it.after] == order[:-1]


def test_a_secret_in_git_earns_a_warning_and_is_not_in_the_desired_state():
    loaded = load(held(body("v1", "Secret", "a", "shop", stringData={"password": "hunter22"})))

    assert "is readable by all who can read the repository" in str(loaded.problems)
    assert [it.values["manifest"]["data"] for it in loaded.desired.resources.values()] == [
        {"password": "(secret)"}
    ]


@pytest.mark.parametrize(
    ("sort", "holds_data"),
    [
        *(
            (f"v1/{it}", True)
            for it in ("PersistentVolumeClaim", "PersistentVolume", "Namespace", "Secret", "Pod")
        ),
        ("apiextensions.k8s.io/v1/CustomResourceDefinition", True),
        ("apps/v1/StatefulSet", True),
        ("postgresql.cnpg.io/v1/Cluster", True),
        ("example.org/v1/ConfigMap", True),
        ("v1/ConfigMap", False),
        ("apps/v1/Deployment", False),
        ("gateway.networking.k8s.io/v1/HTTPRoute", False),
    ],
)
def test_only_what_is_known_to_hold_no_data_goes_without_approval(sort, holds_data):
    manifest = body(*sort.rsplit("/", 1), "a", "shop")

    assert catalog()["kubernetes/Object"].kind.keeps_data({"manifest": manifest}) == holds_data


def test_the_objects_of_the_corpus_are_read(shared):
    folder = shared / "corpus/upbound__composition-testing/render/observed-resources/observed"
    exported = {it.name: it.read_text() for it in folder.glob("object.*.yaml")}

    names = sorted(it.cloud_name for it in resources(exported).values())

    assert names == [f"Namespace/team-{number}" for number in (1, 2, 3)]


@pytest.mark.parametrize(
    ("cluster", "user", "words"),
    [
        (
            {},
            {
                "exec": {
                    "apiVersion": "client.authentication.k8s.io/v1beta1",
                    "command": "touch",
                    "args": ["ran"],
                }
            },
            "would run a command",
        ),
        ({}, {"auth-provider": {"name": "gcp"}}, "would run a command"),
        *(
            ({}, {name: "file"}, "would read a file")
            for name in ("tokenFile", "client-key", "client-certificate")
        ),
        ({"certificate-authority": "file"}, {}, "would read a file"),
        ({}, {"as": "someone"}, "as, which cannot be honoured"),
        ({}, {"token hunter22": "a"}, "an unknown field in its user"),
        (
            {},
            {"client-certificate-data": "aHVudGVyMjI=", "client-key-data": "aHVudGVyMjI="},
            "cannot be read",
        ),
        ({}, {"token": ["hunter22"]}, "is not valid"),
        ({"server": "http://127.0.0.1:9"}, {"token": "hunter22"}, "does not begin with https://"),
    ],
)
def test_a_kubeconfig_in_a_secret_cannot_reach_into_the_machine(cluster, user, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = kubeconfig({"server": "https://127.0.0.1:9"} | cluster, user)

    with pytest.raises(Denied, match=words) as refusal:
        provider.connect({"credentials": {"source": "Secret"}}, {"credentials.secretRef": text})

    assert "hunter22" not in str(refusal.value)
    assert list(tmp_path.iterdir()) == []


def test_a_failure_says_only_what_is_certain_and_never_quotes_a_secret():
    secret = Address("v1", "Secret", "shop", "a")
    denial = failure("PATCH", secret, 400, {"kind": "Status", "message": "a webhook dislikes hunter22"})

    assert isinstance(denial, Rejected)
    assert "hunter22" not in str(denial)
    assert failure("GET", secret, 404, None).name is None
    assert type(failure("PATCH", secret, 403, None)) is CloudError
