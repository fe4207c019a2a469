"""The files and flags that `trueup render` is given."""

import base64
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import typer

from trueup.compose.children import RESOURCE_NAME_ANNOTATION
from trueup.compose.fieldpaths import peek
from trueup.compose.protocol import Resource, Selector
from trueup.errors import TrueupError
from trueup.manifests import nodes, parsing
from trueup.manifests.nodes import Mapping
from trueup.manifests.objects import SecretName
from trueup.manifests.plain import Json, plain
from trueup.manifests.problems import Location, Report, Unreadable
from trueup.manifests.text import decode


def load(paths: Iterable[Path], report: Report) -> list[Mapping]:
    """The objects in files, and in the files directly within folders."""
    found: list[Mapping] = []
    for file in (file for path in paths for file in _files(path)):
        try:
            for document in parsing.documents(str(file), decode(str(file), _bytes(file)), report):
                found += _objects(document, report)
        except Unreadable as error:
            report.error(error.problem.location, error.problem.message)
    return found


def pairs(given: Sequence[str], flag: str, form: str) -> dict[str, str]:
    found = {}
    for text in given:
        key, equals, value = text.partition("=")
        if not key or not equals:
            raise typer.BadParameter(f"write {form}", param_hint=flag)
        found[key] = value
    return found


def read_context(files: Sequence[str], values: Sequence[str], report: Report) -> Json:
    """Each value is JSON or YAML. One on the command line outweighs one in a file."""
    texts = {
        key: (name, _bytes(Path(name))) for key, name in pairs(files, "--context-files", "KEY=FILE").items()
    }
    for key, value in pairs(values, "--context-values", "KEY=JSON").items():
        texts[key] = f"--context-values {key}", value.encode(errors="replace")
    context = {}
    for key, (name, data) in texts.items():
        try:
            context[key] = next(map(plain, parsing.documents(name, decode(name, data), report)), None)
        except Unreadable as error:
            report.error(error.problem.location, error.problem.message)
    return context


def read_secrets(documents: Iterable[Mapping], report: Report) -> dict[SecretName, dict[str, bytes]]:
    secrets = {}
    for document in documents:
        body = plain(document)
        try:
            data = {key: base64.b64decode(value) for key, value in (body.get("data") or {}).items()}
            for key, value in (body.get("stringData") or {}).items():
                data[key] = (value if isinstance(value, str) else json.dumps(value)).encode()
        except (ValueError, TypeError, AttributeError):
            report.error(document.at, "a Secret has base64 under `data`, and plain text under `stringData`")
        else:
            secrets[_secret_name(peek(body, "metadata"), body)] = data
    return secrets


def read_observed(
    documents: Iterable[Mapping], secrets: dict[SecretName, dict[str, bytes]], report: Report
) -> dict[str, Resource]:
    observed: dict[str, Resource] = {}
    first: dict[str, Location] = {}
    for document in documents:
        body = plain(document)
        name = peek(body, "metadata", "annotations", RESOURCE_NAME_ANNOTATION)
        if not isinstance(name, str):
            report.warn(document.at, f"this is not observed: it has no annotation {RESOURCE_NAME_ANNOTATION}")
            continue
        if name in first:
            report.warn(document.at, f"this replaces what was observed for {name!r} at {first[name]}")
        secret = _secret_name(peek(body, "spec", "writeConnectionSecretToRef"), body)
        observed[name], first[name] = Resource(body=body, connection=secrets.get(secret, {})), document.at
    return observed


def matches(selector: Selector, body: Json) -> bool:
    """The version is no part of an object's identity."""
    group = str(body["apiVersion"]).rpartition("/")[0]
    return (
        (group, body["kind"]) == (selector.api_version.rpartition("/")[0], selector.kind)
        and selector.name in (None, peek(body, "metadata", "name"))
        and (not selector.namespace or peek(body, "metadata", "namespace") in (None, selector.namespace))
        and all(peek(body, "metadata", "labels", key) == value for key, value in selector.labels)
    )


def _secret_name(ref: object, holder: Json) -> SecretName:
    given = ref if isinstance(ref, dict) else {}
    namespace = given.get("namespace") or peek(holder, "metadata", "namespace") or "default"
    return SecretName(str(namespace), str(given.get("name", "")))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(it for it in path.iterdir() if it.suffix.lower() in (".yaml", ".yml", ".json"))
    if not files:
        raise TrueupError(f"{path} holds no YAML or JSON file")
    return files


def _bytes(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise TrueupError(f"cannot read {file}: {error.strerror}") from None


def _objects(document: nodes.Node, report: Report) -> Iterator[Mapping]:
    if nodes.is_null(document):
        return
    if not isinstance(document, Mapping) or not (document.text("apiVersion") and document.text("kind")):
        report.error(document.at, "a manifest needs apiVersion and kind")
    elif document.text("kind") == "List" and isinstance(items := document.get("items"), nodes.Sequence):
        for item in items.items:
            yield from _objects(item, report)
    else:
        yield document
