"""Go's text/template: turns a parsed template into closures, which are then run for each render.

A compiled template holds nothing of any render. Variables live in a frame, at slots chosen here.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from trueup.compose.functions.go_templating import library
from trueup.compose.functions.go_templating.functions import WITHHELD, Callee, table
from trueup.compose.functions.go_templating.library import nodes
from trueup.compose.functions.go_templating.values import Mistake, follow, kind, show
from trueup.compose.protocol import Fatal
from trueup.spelling import did_you_mean

MAX_CALL_DEPTH = 1000


@dataclass(slots=True)
class Output:
    """Pieces of text, each with the template's line and whether it is the template's own text."""

    room: int
    pieces: list[tuple[str, int, bool]] = field(default_factory=list)

    def write(self, piece: tuple[str, int, bool]) -> None:
        self.room -= len(piece[0])
        if self.room < 0:
            raise OverflowError
        self.pieces.append(piece)

    def text(self) -> str:
        return "".join([piece[0] for piece in self.pieces])

    def origins(self) -> list[int]:
        """For each line of the text, the line of the template that wrote its first word."""
        lines, blank = [1], True
        for text, line, literal in self.pieces:
            for offset, part in enumerate(text.split("\n")):
                if offset:
                    lines.append(line)
                    blank = True
                if blank:
                    lines[-1], blank = line + offset * literal, not part.strip()
        return lines


@dataclass(slots=True)
class _Frame:
    output: Output
    depth: int
    variables: dict[int, Any]


class _Break(Exception):
    pass


class _Continue(Exception):
    pass


# Both take the dot and the frame.
_Expression = Callable[[Any, _Frame], Any]
_Statement = Callable[[Any, _Frame], None]
_Scope = dict[str, int]
# The slot of a variable that Go's parser lets pass, though it has no value where it is used.
_UNSET = -1


class Template:
    def __init__(self, source: str, left: str, right: str, missing_key: str) -> None:
        parsed = library.parse(source, left, right)
        self._missing_key = missing_key
        self._newlines = [at for at, byte in enumerate(source.encode()) if byte == 10]
        self._slots = 0
        self._named = {each.name: self._block(each.body, {"$": 0}) for each in parsed.definitions}
        self._root = self._block(parsed.root, {"$": 0})

    def render(self, dot: object, room: int) -> Output:
        """Raises `OverflowError` if it writes more than `room` characters."""
        output = Output(room)
        self._root(dot, _Frame(output, 0, {0: dot}))
        return output

    def _line(self, position: int) -> int:
        return bisect_left(self._newlines, position) + 1

    def _block(self, block: nodes.ListNode | None, scope: _Scope) -> _Statement:
        steps = [
            (self._statement(node, scope), self._line(node.start)) for node in (block.nodes if block else ())
        ]

        def run(dot: Any, frame: _Frame) -> None:
            for step, line in steps:
                try:
                    step(dot, frame)
                except Mistake as mistake:
                    raise Fatal(str(mistake), line=line) from None

        return run

    def _arms(
        self, node: nodes.IfNode | nodes.WithNode | nodes.RangeNode, scope: _Scope
    ) -> tuple[_Statement, _Statement]:
        inner = dict(scope)
        body = self._block(node.body, inner)
        return body, self._block(node.else_body, dict.fromkeys(inner, _UNSET) | scope)

    def _statement(self, node: nodes.TemplateNode, scope: _Scope) -> _Statement:
        match node:
            case nodes.TextNode():
                piece = (node.text, self._line(node.start), True)
                return lambda dot, frame: frame.output.write(piece)
            case nodes.ActionNode():
                return self._action(node, scope)
            case nodes.IfNode() | nodes.WithNode():
                return self._branch(node, dict(scope))
            case nodes.RangeNode():
                return self._range(node, dict(scope))
            case nodes.TemplateCallNode() | nodes.BlockNode():
                name = node.name
                argument = self._pipeline(node.pipeline, scope) if node.pipeline else _constant(None)
                return lambda dot, frame: self._invoke(name, argument(dot, frame), frame.output, frame.depth)
        jump = _Break if isinstance(node, nodes.BreakNode) else _Continue

        def leave(dot: Any, frame: _Frame) -> None:
            raise jump

        return leave

    def _action(self, node: nodes.ActionNode, scope: _Scope) -> _Statement:
        pipeline, line = self._pipeline(node.pipeline, scope), self._line(node.start)
        if node.pipeline.declarations:
            return pipeline

        def write(dot: Any, frame: _Frame) -> None:
            value = pipeline(dot, frame)
            frame.output.write(("<no value>" if value is None else show(value), line, False))

        return write

    def _branch(self, node: nodes.IfNode | nodes.WithNode, scope: _Scope) -> _Statement:
        pipeline = self._pipeline(node.pipeline, scope)
        body, otherwise = self._arms(node, scope)
        moves_dot = isinstance(node, nodes.WithNode)

        def run(dot: Any, frame: _Frame) -> None:
            if value := pipeline(dot, frame):
                body(value if moves_dot else dot, frame)
            else:
                otherwise(dot, frame)

        return run

    def _range(self, node: nodes.RangeNode, scope: _Scope) -> _Statement:
        pipeline = self._pipeline(node.pipeline, scope, most_variables=2)
        slots = [scope.get(variable.name, _UNSET) for variable in reversed(node.pipeline.declarations)]
        body, otherwise = self._arms(node, scope)

        def run(dot: Any, frame: _Frame) -> None:
            empty = True
            for key, item in _entries(pipeline(dot, frame)):
                empty = False
                frame.variables.update(zip(slots, (item, key), strict=False))
                try:
                    body(item, frame)
                except _Continue:
                    continue
                except _Break:
                    break
            if empty:
                otherwise(dot, frame)

        return run

    def _invoke(self, name: str, dot: object, output: Output, depth: int) -> None:
        if name not in self._named:
            raise Mistake(f"no template is named {name!r}{did_you_mean(name, self._named)}")
        if depth >= MAX_CALL_DEPTH:
            raise Mistake(f"templates call each other more than {MAX_CALL_DEPTH} deep")
        self._named[name](dot, _Frame(output, depth + 1, {0: dot}))

    def _pipeline(self, node: nodes.PipeNode, scope: _Scope, most_variables: int = 1) -> _Expression:
        value: _Expression | None = None
        for command in node.commands:
            value = self._command(command.arguments, value, scope)
        assert value
        if not node.declarations:
            return value
        if len(node.declarations) > most_variables:
            raise self._unparsable(node.start, "too many declarations")

        for variable in node.declarations:
            if not node.is_assignment:
                self._slots += 1
                scope[variable.name] = self._slots
            elif scope.setdefault(variable.name, _UNSET) == _UNSET:
                return _failure(f"undefined variable {variable.name}; declare it with :=")
        slots = [scope[variable.name] for variable in node.declarations]

        def assign(dot: Any, frame: _Frame) -> Any:
            result = value(dot, frame)
            for slot in slots:
                frame.variables[slot] = result
            return result

        return assign

    def _command(
        self, terms: tuple[nodes.TermNode, ...], piped: _Expression | None, scope: _Scope
    ) -> _Expression:
        head = terms[0]
        arguments = [self._term(term, [], scope) for term in terms[1:]]
        if isinstance(head, nodes.NilNode):
            return _failure("nil is not a command")
        if piped is None:
            return self._term(head, arguments, scope)

        # What is piped in is evaluated first, though it is the last argument.
        self._slots += 1
        slot = self._slots
        command = self._term(head, [*arguments, lambda dot, frame: frame.variables[slot]], scope)

        def run(dot: Any, frame: _Frame) -> Any:
            frame.variables[slot] = piped(dot, frame)
            return command(dot, frame)

        return run

    def _term(self, node: nodes.TermNode, arguments: list[_Expression], scope: _Scope) -> _Expression:
        if isinstance(node, nodes.IdentifierNode):
            return self._call(node, arguments)
        start = self._operand(node, scope)
        names, missing_key = getattr(node, "fields", ()), self._missing_key
        if not names:
            return _failure("can't give an argument to what is not a function") if arguments else start
        if not arguments:
            return lambda dot, frame: follow(start(dot, frame), names, missing_key)
        return lambda dot, frame: follow(
            start(dot, frame), names, missing_key, tuple([each(dot, frame) for each in arguments])
        )

    def _operand(self, node: nodes.TermNode, scope: _Scope) -> _Expression:
        match node:
            case nodes.DotNode() | nodes.FieldNode():
                return lambda dot, frame: dot
            case nodes.VariableNode():
                slot = self._slot(node, scope)
                if slot == _UNSET:
                    return _failure(f"undefined variable {node.name}")
                return lambda dot, frame: frame.variables.get(slot)
            case nodes.ParenthesizedNode():
                return self._pipeline(node.pipeline, scope)
            case nodes.StringNode() | nodes.BoolNode():
                return _constant(node.value)
            case nodes.CharacterNode():
                return _constant(ord(node.value))
            case nodes.NumberNode():
                return _constant(library.number(node.text))
            case nodes.ComplexNode():
                return _constant(complex(node.text.replace("i", "j")))
        return _constant(None)

    def _call(self, node: nodes.IdentifierNode, arguments: list[_Expression]) -> _Expression:
        name = node.name
        if name in ("and", "or"):
            return _logic(name, arguments)
        if name == "include":
            return self._include(arguments)
        if name in WITHHELD:
            message = f"{name} is not available: a template cannot reach {WITHHELD[name]}"
            raise Fatal(message, line=self._line(node.start))
        if name not in table():
            raise self._unparsable(
                node.start, f"function {name!r} is not defined{did_you_mean(name, table())}"
            )
        call = Callee(name, len(arguments))
        return lambda dot, frame: call([each(dot, frame) for each in arguments])

    def _include(self, arguments: list[_Expression]) -> _Expression:
        if len(arguments) != 2:
            return _failure(f"wrong number of arguments for include: want 2, got {len(arguments)}")

        def run(dot: Any, frame: _Frame) -> str:
            name, argument = [each(dot, frame) for each in arguments]
            output = Output(frame.output.room)
            self._invoke(show(name), argument, output, frame.depth)
            return output.text()

        return run

    def _slot(self, variable: nodes.VariableNode, scope: _Scope) -> int:
        if variable.name not in scope:
            hint = did_you_mean(variable.name, scope)
            raise self._unparsable(variable.start, f"undefined variable {variable.name}{hint}")
        return scope[variable.name]

    def _unparsable(self, position: int, problem: str) -> Fatal:
        return Fatal(f"the template does not parse: {problem}", line=self._line(position))


def _constant(value: object) -> _Expression:
    return lambda dot, frame: value


def _failure(message: str) -> _Expression:
    """Go finds these only when it gets there, so a branch that is never taken may hold one."""

    def fail(dot: Any, frame: _Frame) -> None:
        raise Mistake(message)

    return fail


def _logic(name: str, arguments: list[_Expression]) -> _Expression:
    if not arguments:
        return _failure(f"{name} needs an argument")
    decisive = name == "or"

    def run(dot: Any, frame: _Frame) -> Any:
        for argument in arguments:
            value = argument(dot, frame)
            if bool(value) == decisive:
                break
        return value

    return run


def _entries(value: object) -> Iterable[tuple[Any, Any]]:
    if value is None:
        return ()
    if isinstance(value, dict):
        return [(name, value[name]) for name in sorted(value)]
    if isinstance(value, list | bytes):
        return enumerate(value)
    if type(value) is int:
        return enumerate(range(value))
    raise Mistake(f"range can't iterate over a {kind(value)}")
