"""Each of a provider's examples that is made only of supported kinds validates, converges, and then rests."""

import pytest

from tests.corpus import aws, gcp
from tests.support.shared import ROOT

pytestmark = pytest.mark.slow

CLOUDS = {"aws": aws.EXAMPLES, "gcp": gcp.EXAMPLES}


def every_example():
    # Needed to collect the tests, before the `shared` fixture can say that the corpus is missing.
    corpus = ROOT.parent / "shared" / "corpus"
    for cloud, examples in CLOUDS.items():
        for path in examples.supported(corpus):
            yield pytest.param(examples, path, id=f"{cloud}/{path}")


@pytest.mark.parametrize("examples", CLOUDS.values(), ids=CLOUDS)
def test_no_example_drops_out_and_no_entry_is_stale(shared, examples):
    supported = examples.supported(shared / "corpus")

    assert len(supported) == examples.count
    assert {*examples.siblings, *examples.supplied, *examples.prepare, *examples.exceptions} <= set(supported)


@pytest.mark.parametrize(("examples", "path"), list(every_example()))
def test_an_example_validates_converges_and_rests(request, shared, trueup, tmp_path, examples, path):
    cloud = request.getfixturevalue(examples.emulator)
    if path in examples.prepare:
        examples.prepare[path](cloud)
    files, folder = examples.files(shared / "corpus", path), tmp_path / "example"
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    validation = trueup("validate", folder)
    trueup.begin_long_ago()

    if path in examples.exceptions:
        cause, words = examples.exceptions[path]
        outcome = validation if validation.status else trueup.push(files, status=1)
        assert words in outcome.out + outcome.err, cause
        return

    assert validation.status == 0, validation.out + validation.err
    cloud.forget()
    trueup.push(files)
    assert cloud.writes
    for item in trueup.get("managed"):
        assert {it["status"] for it in item["status"]["conditions"]} == {"True"}, item

    cloud.forget()
    trueup.once()
    assert cloud.writes == []
    assert trueup.plan()["changes"] == []
