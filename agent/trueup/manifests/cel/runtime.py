"""The program that compiles and evaluates expressions. `process` starts it, and says why it stands apart."""

import json
import pickle
import re
import resource
import signal
import sys
from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache, lru_cache
from itertools import product
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_lists, ext_math, ext_optional, ext_strings
from google.protobuf import duration_pb2, timestamp_pb2  # type: ignore[import-untyped]

from trueup.manifests.cel.library import FUNCTIONS
from trueup.manifests.cel.source import adapted

_MEMORY = 1 << 30
_ANY = ("bool", "bytes", "double", "duration", "int", "list", "map", "string", "timestamp", "uint")


def _type(name: str) -> cel.Type:
    """`list string` is a list of strings."""
    outer, _, inner = name.partition(" ")
    if inner:
        return cel.Type.List(_type(inner)) if outer == "list" else cel.Type.Map(cel.Type.STRING, _type(inner))
    found: cel.Type = getattr(cel.Type, outer.upper())
    return found


@cache
def _functions() -> list[cel.FunctionDecl]:
    overloads = defaultdict(list)
    for signature, function in FUNCTIONS.items():
        name, parameters, result = re.split(r"\(|\) ", signature)
        receiver, _, method = name.partition(".")
        member = receiver in _ANY
        given = [receiver] * member + [it for it in parameters.split(",") if it]
        # The runtime matches no argument to a parameter of type dyn.
        for types in product(*(_ANY if it == "any" else [it] for it in given)):
            overload = cel.Overload(
                "_".join((name, *types)), _type(result), list(map(_type, types)), member, function
            )
            overloads[method if member else name].append(overload)
    return [cel.FunctionDecl(name, each) for name, each in overloads.items()]


@lru_cache(maxsize=64)
def _environment(self_type: str) -> cel.Env:
    extensions = [
        *(ext_bindings.ExtBindings(), ext_lists.ExtLists(), ext_math.ExtMath()),
        *(ext_optional.ExtOptional(), ext_strings.ExtStrings()),
    ]
    variables = {"self": _type(self_type), "oldSelf": _type(self_type), "hasOld_": cel.Type.BOOL}
    return cel.NewEnv(variables=variables, extensions=extensions, functions=_functions())


@lru_cache(maxsize=2048)
def _program(source: str, self_type: str, optional_old: bool) -> cel.Expression:
    source = adapted(source)
    if optional_old:
        source = f"cel.bind(oldSelf, hasOld_ ? optional.of(oldSelf) : optional.none(), {source}\n)"
    return _environment(self_type).compile(source)


def _answer(source: str, self_type: str, optional_old: bool, variables: dict[str, Any] | None) -> list[Any]:
    """The result's type and value, or `ERROR` and the reason. With no variables, it only compiles."""
    try:
        program = _program(source, self_type, optional_old)
        if variables is None:
            return [program.return_type().name(), None]
        result = program.eval(data=_carried(variables))
        kind = result.type().name()
        if kind == "ERROR":
            return [kind, _reason(str(result.value()))]
        value = result.value() if kind in ("BOOL", "STRING") else None
        return [kind, value[:1000] if isinstance(value, str) else value]
    except RuntimeError as error:
        return ["ERROR", _reason(str(error))]


def _carried(value: Any) -> Any:
    """Inside a map, the runtime takes a time or a duration only as protobuf has it."""
    if isinstance(value, dict):
        return {name: _carried(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_carried(item) for item in value]
    if isinstance(value, datetime):
        return timestamp_pb2.Timestamp(seconds=int(value.timestamp() // 1), nanos=value.microsecond * 1000)
    if isinstance(value, timedelta):
        span = duration_pb2.Duration()
        span.FromTimedelta(value)
        return span
    return value


def _reason(message: str) -> str:
    first = message.partition("\n")[0][:300]
    first = re.sub(
        r"^([A-Z_]+: |ValueError: )*(<input>:-?\d+:-?\d+: )?| \(in container ''\)| \[[A-Z_]+\]$", "", first
    )
    return first.replace("Key not found in map : ", "there is no field ")


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # macOS refuses this limit. There, the limit on time bounds the memory too.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    print("ready", flush=True)

    while True:
        try:
            seconds, questions = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        # The signal ends the process even in native code, and counts only the time that it ran.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        for question in questions:
            print(json.dumps(_answer(*question)), flush=True)
        signal.setitimer(signal.ITIMER_PROF, 0)


if __name__ == "__main__":
    main()
