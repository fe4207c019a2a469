"""The examples in the manual, run as a reader would."""

import re
import shlex

import pytest
import yaml

from tests.support.compositions import api, claim
from tests.support.loading import resources
from tests.support.shared import ROOT


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)


def test_the_first_api_works_as_the_guide_shows(trueup, moto, tmp_path, monkeypatch):
    folder = tmp_path / "reader"
    folder.mkdir()
    monkeypatch.chdir(folder)
    commands = 0
    for language, text in blocks("compositions.md"):
        if language == "yaml":
            path = folder / text.partition("\n")[0].removeprefix("# ")
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        for command, shown in re.findall(r"^\$ trueup (.*)\n((?:(?!\$).*\n)*)", text, re.M):
            printed = trueup(*shlex.split(command)).out
            assert re.fullmatch(re.escape(shown).replace(r"\.\.\.", ".*"), printed), printed
            commands += 1

    assert commands == 4
    url = trueup.secret("shop/emails/url")
    queue = moto.client("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=["RedrivePolicy"])
    assert yaml.safe_load(queue["Attributes"]["RedrivePolicy"])["maxReceiveCount"] == 3


@pytest.mark.parametrize("example", [text for language, text in blocks("functions.md") if language == "yaml"])
def test_each_example_of_a_function_composes_its_bucket(example):
    (bucket,) = resources({**api(*yaml.safe_load(example)), "app.yaml": claim(region="eu-north-1")}).values()

    assert (bucket.key.kind, bucket.values) == ("Bucket", {"region": "eu-north-1"})
