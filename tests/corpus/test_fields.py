"""How much of Upbound's CRDs the kinds honour, over both clouds."""

import re

import pytest

from tests.corpus.crds import WITHOUT_CRD, fields_of
from tests.support.shared import ROOT
from trueup.catalog import Catalog
from trueup.reference import unsupported_fields
from trueup.sdk import FormerName

pytestmark = pytest.mark.slow


def is_honoured(schema, path):
    name, _, rest = path.partition(".")
    former = (it for it in schema.fields.values() if it.marker(FormerName) == FormerName(name))
    field = schema.fields.get(name) or next(former, None)
    return field is not None and (not rest or (field.block is not None and is_honoured(field.block, rest)))


def listed_as_refused(entry):
    section = (ROOT / "docs/kinds.md").read_text().split(f"\n## {entry.id}\n")[1].partition("\n## ")[0]
    return re.findall(r"`(.+?)`", section.partition("Refused, as not supported yet:")[2].partition("\n")[0])


def test_nine_in_ten_fields_are_honoured_and_the_rest_are_refused_by_name(shared):
    entries = [it for it in Catalog.installed() if re.search(r"\.(aws|gcp)/", it.id)]
    fields = {entry.id: fields_of(shared / "corpus", entry) for entry in entries}
    assert {it.kind.name for it in entries if not fields[it.id]} == WITHOUT_CRD

    missing = [
        (entry, path)
        for entry in entries
        for path in sorted(fields[entry.id])
        if not is_honoured(entry.kind.schema, path)
    ]
    for entry, path in missing:
        for names in (unsupported_fields(entry.kind.schema), listed_as_refused(entry)):
            assert any(f"{path}.".startswith(f"{name}.") for name in names), f"{entry.id}: {path}"

    total = sum(map(len, fields.values()))
    honoured = total - len(missing)
    assert honoured >= 0.9 * total
    assert f"{honoured:,} of {total:,} fields" in (ROOT / "docs/testing.md").read_text()
