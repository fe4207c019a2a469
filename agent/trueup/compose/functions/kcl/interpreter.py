"""What a worker runs for KCL: a program and its options in, documents out. All use of `kcl-lib` is here."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

from kcl_lib import api

from trueup.compose.protocol import Fatal
from trueup.compose.sandbox.budget import Budget
from trueup.compose.sandbox.worker import Handler
from trueup.manifests.plain import Json
from trueup.spelling import listing

_FILE = "/composition/main.k"
# The standard modules that may be imported, each with its functions that reach outside.
_MODULES = {
    "base32": (),
    "base64": (),
    "collection": (),
    "crypto": ("filesha256", "filesha512", "fileblake3"),
    "datetime": (),
    "json": ("dump_to_file",),
    "manifests": (),
    "math": (),
    "net": ("fqdn",),
    "regex": (),
    "runtime": (),
    "template": (),
    "units": (),
    "yaml": ("dump_to_file", "dump_all_to_file"),
}
_PLACE = re.compile(rf"^---> File {re.escape(_FILE)}:(\d+)(?::\d+)?: (.*?)(?=\n\n|\n---> |\Z)", re.M | re.S)
_NO_REACH = "a program cannot reach files, the environment or the network"

# With no agent, there is no way to call a plugin.
_service = api.API(plugin_agent=0)


class _OnlyWarnings(Fatal):
    """Compiling alone also lints, and fails on what a run would not mind."""


def start(budget: Budget) -> Handler:
    handle = partial(_handle, budget)
    handle({"program": "warm = True", "options": {}, "settings": {}})
    return handle


def _handle(budget: Budget, job: Json) -> list[Any]:
    """Without options, it only compiles."""
    _admit(job["program"])
    options = [
        api.Argument(
            name=name, value=value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        )
        for name, value in job.get("options", {}).items()
    ]
    arguments = api.ExecProgramArgs(
        k_filename_list=[_FILE],
        k_code_list=[job["program"]],
        args=options,
        compile_only="options" not in job,
        **job["settings"],
    )
    try:
        result = _call(_service.exec_program, arguments)
    except _OnlyWarnings:
        if arguments.compile_only:
            return []
        raise
    if result.err_message:
        raise _explain(result.err_message)
    if len(result.yaml_result) > budget.output:
        raise Fatal(budget.output_overrun())
    try:
        return list(_json_stream(result.json_result))
    except ValueError:
        raise Fatal("the program's output is not JSON; is a number infinite?") from None


def _json_stream(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(parse_float=_number)
    while text := text.lstrip():
        value, end = decoder.raw_decode(text)
        text = text[end:]
        yield value


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def _call(method: Any, arguments: object) -> Any:
    try:
        return method(arguments)
    except MemoryError:
        raise
    # The library raises a bare Exception, and a panic in it arrives as a BaseException.
    except BaseException as error:
        raise _explain(str(error)) from None


def _explain(report: str) -> Fatal:
    """The first error of a report, which may name several places: an instance, then the check it fails."""
    diagnostics = re.split(r"^(?=(?:error|warning)\[)", report.strip(), flags=re.M)
    errors = [each for each in diagnostics if each and not each.startswith("warning[")]
    if not errors:
        return _OnlyWarnings(" ".join(report.split()))
    places = _PLACE.findall(errors[0])
    if not places:
        return Fatal(" ".join(errors[0].split()))
    message = "; ".join(dict.fromkeys(" ".join(text.split()) for _, text in places))
    return Fatal(message, line=int(places[0][0]) or None)


@lru_cache(maxsize=256)
def _admit(program: str) -> None:
    """Refuses what would reach outside, in words, before the kernel has to."""
    parsed = _call(_service.parse_file, api.ParseFileArgs(path=_FILE, source=program))
    tree = json.loads(parsed.ast_json)
    withheld: dict[str, tuple[str, ...]] = {}
    for node, line in _nodes(tree, 1):
        if node.get("type") != "Import":
            continue
        module = node["rawpath"]
        if module == "file" or module.startswith("kcl_plugin"):
            raise Fatal(f"{module} cannot be imported: {_NO_REACH}", line=line)
        if module not in _MODULES:
            raise Fatal(
                f"{module} cannot be imported; there are only {listing(_MODULES, most=20)}", line=line
            )
        withheld[node["name"]] = withheld.get(node["name"], ()) + _MODULES[module]

    for node, line in _nodes(tree, 1):
        names = [name["node"] for name in node.get("names", ())]
        if len(names) > 1 and names[1] in withheld.get(names[0], ()):
            raise Fatal(f"{names[0]}.{names[1]} is not available: {_NO_REACH}", line=line)


def _nodes(tree: object, line: int) -> Iterator[tuple[Json, int]]:
    if isinstance(tree, dict):
        line = tree.get("line", line)
        yield tree, line
        tree = list(tree.values())
    if isinstance(tree, list):
        for child in tree:
            yield from _nodes(child, line)
