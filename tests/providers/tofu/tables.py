"""The package's facts about Upbound's kinds, from the two shared tables. Run it to write them anew."""

import csv
import sys
from collections import defaultdict
from pathlib import Path

from trueup_tofu.kinds import facts

FOLDER = Path(facts.__file__).with_name("upbound")


def rows(reference, name):
    with (reference / f"{name}.tsv").open() as table:
        return list(csv.DictReader(table, delimiter="\t"))


def place(group):
    """Its service and its cloud."""
    service, _, cloud = group.removesuffix(".upbound.io").rpartition(".")
    return service, cloud


def compact(reference):
    """By cloud, the text of its file."""
    references = defaultdict(list)
    for it in rows(reference, "references"):
        (service, cloud), own = place(it["target_group"]), place(it["group"])[1]
        sibling = it["ref_field"].rpartition(".")[2]
        parts = [
            it["field"],
            "-" if sibling == f"{it['field'].rpartition('.')[2]}Ref" else sibling,
            f"{service if cloud == own else f'{service}.{cloud}'}/{it['target_kind']}",
            "-" if it["value"] == "external-name" else it["value"].split(".", 1)[-1],
        ]
        references[it["group"], it["kind"]].append(" " + " ".join(parts))

    lines = defaultdict(list)
    for it in rows(reference, "kinds"):
        service, cloud = place(it["group"])
        secrets = it["secret_fields"].replace("[*]", "").split(",") if it["secret_fields"] else []
        parts = [
            f"{service}/{it['kind']}",
            it["terraform_type"].partition("_")[2],
            it["external_name"],
            *secrets,
        ]
        lines[cloud] += [" ".join(parts), *references[it["group"], it["kind"]]]
    return {cloud: "\n".join(its) + "\n" for cloud, its in lines.items()}


if __name__ == "__main__":
    for cloud, text in compact(Path(sys.argv[1])).items():
        (FOLDER / f"{cloud}.txt").write_text(text)
