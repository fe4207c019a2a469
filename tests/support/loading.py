"""Loading files as a commit, with no repository."""

from functools import cache

from trueup.catalog import Catalog
from trueup.compose.loader import Loader
from trueup.source.snapshot import Commit, File, Snapshot


@cache
def catalog():
    return Catalog.installed()


def snapshot(files):
    encoded = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
    listed = (
        File(path=path, blob=str(hash(data)), read=lambda data=data: data) for path, data in encoded.items()
    )
    return Snapshot(commit=Commit(id="head"), files=tuple(listed))


def load(files):
    return Loader(catalog()).load(snapshot(files if isinstance(files, dict) else {"a.yaml": files}))


def resources(files):
    loaded = load(files)
    assert loaded.desired, [str(problem) for problem in loaded.problems]
    return {key.name: manifest for key, manifest in loaded.desired.resources.items()}


def errors(files):
    loaded = load(files)
    assert loaded.desired is None
    return [str(problem) for problem in loaded.errors]


def error(files):
    (only,) = errors(files)
    return only
