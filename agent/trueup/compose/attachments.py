"""The folders that manifests name. Each manifest gets a copy, so a change to a file is a change to it."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import replace

from trueup.catalog import AnyKind, Catalog
from trueup.manifests.contents import Contents
from trueup.manifests.objects import Attachment, Desired, Managed
from trueup.manifests.problems import Report
from trueup.manifests.resolve import as_resource, is_unknown
from trueup.manifests.supporting import GitSecret
from trueup.source.tree import below

MOST_IN_ALL = 64 * 2**20


def attach_folders(catalog: Catalog, desired: Desired, contents: Contents, report: Report) -> Desired:
    resources = dict(desired.resources)
    known: dict[str, Attachment | str] = {}
    # A resource in Git has concealed values only if it holds a Secret.
    wrapped = (it for it in desired.resources.values() if it.concealed and not it.composed)
    secrets: list[GitSecret | Managed] = [*contents.every(GitSecret), *wrapped]
    for key, manifest in desired.resources.items():
        kind = catalog[manifest.kind_id].kind
        if not kind.runs_code:
            continue
        path = kind.folder(as_resource(kind, manifest, manifest.values, manifest.initial_values))
        if path is None or is_unknown(path):
            continue
        if path not in known:
            has_room = _size(known) < MOST_IN_ALL
            known[path] = _attachment(kind, path, contents, secrets) if has_room else "is one too many"
        if isinstance(found := known[path], str):
            report.error(manifest.location, f"{key} names the folder {path or '.'}, which {found}")
        else:
            resources[key] = replace(manifest, attachment=found)
    return replace(desired, resources=resources)


def _attachment(
    kind: AnyKind, path: str, contents: Contents, secrets: Iterable[GitSecret | Managed]
) -> Attachment | str:
    """Or else what is wrong with the folder."""
    folder = contents.folder(path)
    if folder.problem:
        return folder.problem
    for name in folder.files:
        if problem := kind.check_file(name):
            return f"holds {name}: {problem}"
    for secret in secrets:
        if below(path, secret.location.path) in folder.files:
            return f"holds {secret.key}, and a copy of the folder is kept in the state. Move that out of it"
    files = {name: b64encode(content).decode() for name, content in sorted(folder.files.items())}
    return Attachment(path=path, files=files)


def _size(known: Mapping[str, Attachment | str]) -> int:
    return sum(len(text) for it in known.values() if not isinstance(it, str) for text in it.files.values())
