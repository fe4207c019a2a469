import pytest

from tests.contract.gcp_cases import CASES
from tests.providers.gcp import every_field
from tests.providers.gcp.driver import KINDS, Driver, resource
from trueup.sdk import AlreadyExists, Default, Immutable, Unobserved, get_path, with_path, without_nulls
from trueup_gcp.standard import StandardKind

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.kind)


def test_every_kind_has_a_case():
    assert {case.kind for case in CASES} == KINDS.keys()


@each_case
def test_a_case_from_create_to_delete(gcp, case):
    driver = Driver.of_case(gcp, case)
    assert driver.resource.fields
    assert list(driver.kind.check(driver.resource)) == []
    assert driver.read() is None

    driver.create()
    found = driver.read()
    assert len(gcp.writes) == 1
    assert case.intact(case.look(gcp))
    assert driver.drift() == {}
    assert driver.observe() == {driver.kind.identify(driver.resource): found}
    name = driver.kind.identify(driver.resource) if case.kind == "BucketIAMMember" else case.name
    assert (found.external_name, found.ready, found.busy) == (name, True, False)
    assert found.status.keys() <= set(driver.kind.status_fields)
    assert found.connection.keys() <= set(driver.kind.connection_keys)
    driver.kind.model.model_validate(found.values)
    with pytest.raises(AlreadyExists):
        driver.create()

    if case.change:
        tamper_change_and_drop(driver, case, gcp)
    assert driver.kind.schema.fields[case.immutable[0]].has(Immutable)

    driver.delete()
    assert case.look(gcp) is None
    assert driver.read() is None


def tamper_change_and_drop(driver, case, gcp):
    case.tamper(gcp)
    assert not case.intact(case.look(gcp))
    driver.update(driver.drift())
    assert case.intact(case.look(gcp))

    path, value, changed = case.change
    driver.update({path: value})
    assert changed(case.look(gcp))

    fields = {".".join(path): field for path, field in driver.kind.schema.walk()}
    path, removed = case.removal
    if default := fields[path].marker(Default):
        driver.update({path: default.value})
    assert removed(case.look(gcp))


@pytest.mark.parametrize("make", [every_field.instance, every_field.bucket])
def test_the_rarer_fields_read_back_as_they_were_written(gcp, make):
    driver = make(gcp).create()

    assert driver.resource.fields
    assert list(driver.kind.check(driver.resource)) == []
    assert driver.drift() == {}


def test_the_rarer_fields_of_the_standard_kinds_read_back_too(gcp):
    for driver in every_field.standard_kinds(gcp):
        assert driver.resource.fields
        assert list(driver.kind.check(driver.resource)) == []
        assert driver.create().drift() == {}


@pytest.mark.parametrize(
    "case", [it for it in CASES if KINDS[it.kind].schema.tags_path], ids=lambda it: it.kind
)
def test_search_finds_all_or_those_with_a_label_on_any_page(gcp, case):
    gcp.page_size(1)
    driver = Driver.of_case(gcp, case).create()
    unlabelled = without_nulls(with_path(driver.resource.values, driver.kind.schema.tags_path, None))
    Driver(gcp, case.kind, "another", unlabelled, **driver.resource.secrets).create()
    like = resource(case.kind, "", {"location": "europe-west1"} if case.kind == "RegistryRepository" else {})

    def names(tags):
        return {found.external_name for found in driver.kind.search(driver.cloud, like, tags)}

    assert names({}) == {case.name, "another"}
    assert names({"team": "shop"}) == {case.name}
    assert names({"team": "other"}) == set()


@pytest.mark.parametrize(
    "make",
    [
        every_field.instance,
        every_field.bucket,
        *(
            lambda gcp, case=case: Driver.of_case(gcp, case)
            for case in CASES
            if not isinstance(KINDS[case.kind], StandardKind)
        ),
    ],
)
def test_every_field_with_a_default_can_go_back_to_it(gcp, make):
    driver = make(gcp).create()

    for path, field in driver.kind.schema.walk():
        default = field.marker(Default)
        if (
            not default
            or field.has(Unobserved)
            or any(it.has(Immutable) for it in (field, driver.kind.schema.fields[path[0]]))
        ):
            continue
        if get_path(driver.resource.values, path) is not None:
            driver.update({".".join(path): default.value})
            assert get_path(driver.read().values, path) in (default.value, None), path


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("values", [{}, {"instance": "(known after DatabaseInstance/shop is ready)"}])
def test_what_follows_from_the_manifest_needs_no_field(kind, values):
    bare, kind = resource(kind, "thing", values), KINDS[kind]

    assert "thing" in kind.identify(bare) or kind.name == "BucketIAMMember"
    assert list(kind.check(bare)) == []
    assert kind.account(bare) is None
    assert kind.orphan_effect(bare)
    kind.protection(bare)
