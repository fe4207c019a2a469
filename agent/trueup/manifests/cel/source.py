"""The text of an expression: the fields that it names, and spellings that the runtime lacks."""

import re
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""(?P<blank>\s+|//[^\n]*)
    | [bB]?[rR](?:'{3}.*?'{3}|"{3}.*?"{3}|'[^'\n]*'|"[^"\n]*")
    | [bB]?(?:'{3}(?:\\.|[^\\])*?'{3}|"{3}(?:\\.|[^\\])*?"{3}|'(?:\\.|[^\\'\n])*'|"(?:\\.|[^\\"\n])*")
    | \w+ | .""",
    re.VERBOSE | re.DOTALL,
)
_RESERVED = (
    *("true", "false", "null", "in", "as", "break", "const", "continue", "else", "for", "function", "if"),
    *("import", "let", "loop", "package", "namespace", "return", "var", "void", "while"),
)
_ESCAPES = (("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__"))
_QUANTIFIERS = {"all": "all", "exists": "exists", "exists_one": "exists_one", "existsOne": "exists_one"}


def spellings(field: str) -> tuple[str, ...]:
    """What an expression may call a field of an object."""
    if field in _RESERVED:
        return f"__{field}__", field
    for character, escape in _ESCAPES:
        field = field.replace(character, escape)
    return (field,)


def selections(expression: str) -> Iterator[list[str]]:
    """Each use of `self` or `oldSelf` with the fields after it, as in `["self", "size"]`."""
    tokens = ["", *_tokens(expression), "", "", "", ""]
    for start, token in enumerate(tokens):
        if token not in ("self", "oldSelf") or tokens[start - 1] == ".":
            continue
        chain, at = [token], start + 1
        while tokens[at] == ".":
            at += 2 if tokens[at + 1] == "?" else 1
            if tokens[at + 1] == "(" or not tokens[at].isidentifier():
                break
            chain.append(tokens[at])
            at += 1
        yield chain


def adapted(expression: str) -> str:
    """The runtime has no quantifiers of two variables, and lets nobody add `indexOf` for lists."""
    pieces = [(match[0], not match["blank"]) for match in _TOKEN.finditer(expression)]
    text = [piece for piece, _ in pieces]
    where = [index for index, (_, counts) in enumerate(pieces) if counts]
    tokens = [text[index] for index in where]
    closers: list[str] = []
    for at, token in enumerate(tokens):
        method = tokens[at - 1] if at > 1 and tokens[at - 2] == "." else ""
        if token == ")" and closers:
            text[where[at]] = closers.pop()
        elif token == "(" and method in _QUANTIFIERS and tokens[at + 2 : at + 5 : 2] == [",", ","]:
            text[where[at - 1]] = f"pairs_().{_QUANTIFIERS[method]}"
            text[where[at + 1]] = f"pair_, cel.bind({tokens[at + 1]}, pair_[0]"
            text[where[at + 3]] = f"cel.bind({tokens[at + 3]}, pair_[1]"
            closers.append(")))")
        elif token == "(":
            if method in ("indexOf", "lastIndexOf"):
                text[where[at - 1]] += "_"
            closers.append(")")
    return "".join(text)


def _tokens(expression: str) -> list[str]:
    return [match[0] for match in _TOKEN.finditer(expression) if not match["blank"]]
