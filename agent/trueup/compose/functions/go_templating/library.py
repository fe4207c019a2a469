"""All that is taken from `gotpl`: its parser, its `printf` and its Sprig functions.

Its evaluator is not used. It drops a missing value from a pipeline, refuses to compare one, and lets a
template call the methods of Python's objects. The parser is not a public API, hence the exact pin.
"""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from gotpl._compat.gofmt.go import sprintf as sprintf
from gotpl.errors import TemplateSyntaxError
from gotpl.funcs.sprig import text_func_map
from gotpl.funcs.sprig._values import NilSlice as NilSlice
from gotpl.funcs.sprig.crypto import Certificate as Certificate
from gotpl.funcs.sprig.dates import _datetime_nanosecond, _go_time_from_datetime
from gotpl.funcs.sprig.semver import Version as Version
from gotpl.parse import lexer, parser
from gotpl.parse import nodes as nodes
from gotpl.runtime.results import unwrap_function_result as unwrap_function_result
from gotpl.runtime.sync_vm import _builtin_functions
from gotpl.runtime.values import number_value

from trueup.compose.protocol import Fatal

__all__ = ["Certificate", "NilSlice", "Version", "nodes", "sprintf", "unwrap_function_result"]


class _Parser(parser._Parser):
    def parse_term(self) -> nodes.TermNode:
        """Reads `now.Unix` as `(now).Unix`."""
        term = super().parse_term()
        if not isinstance(term, nodes.IdentifierNode):
            return term
        fields, end = self.collect_following_fields(term.end)
        if not fields:
            return term
        call = nodes.PipeNode((), False, (nodes.CommandNode((term,), term.start, end),), term.start, end)
        return nodes.ParenthesizedNode(call, fields, term.start, end)


def parse(source: str, left: str, right: str) -> nodes.ParsedTemplate:
    """Checks the syntax, but not the names. Positions count bytes."""
    try:
        tokens = tuple(lexer.lex(source, left_delimiter=left, right_delimiter=right))
        return _Parser(source, tokens, "", parser.DEFAULT_LIMITS).parse_document()
    except TemplateSyntaxError as error:
        problem = re.sub(r"^template:\d+:\d+: ", "", str(error))
        hint = "; an `end` is missing" if problem == "unexpected EOF" else ""
        raise Fatal(f"the template does not parse: {problem}{hint}", line=error.line) from None
    except (ValueError, IndexError):
        raise Fatal("the template does not parse: it has a malformed number or string") from None


def number(text: str) -> object:
    if re.fullmatch(r"[-+]?0[xX][0-9a-fA-F_]+", text):
        return int(text, 16)
    return number_value(text, is_complex=False)


def sprig() -> dict[str, Callable[..., Any]]:
    return text_func_map()


def escapers() -> dict[str, Callable[..., Any]]:
    return {name: _builtin_functions("go")[name] for name in ("html", "js", "urlquery")}


def format_time(instant: datetime, layout: str) -> str:
    return str(_go_time_from_datetime(instant, _datetime_nanosecond(instant)).format(layout))
