"""Help as plain text, in sections. Typer's own sections need Rich, whose import doubles the time."""

import re
from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

Sections = dict[str, list[tuple[str, str]]]


class Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: Sections = defaultdict(list)
        for name, command in self.commands.items():
            sections[_heading(command) or "Commands"].append((name, command.help or ""))
        width = max(map(len, self.commands))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), text) for name, text in rows])


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """Typer would put brackets of its own around each argument's."""
        arguments = (it for it in self.params if it.param_type_name == "argument")
        return ["[OPTIONS]", *(it.metavar or "" for it in arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: Sections = defaultdict(list, Arguments=[], Options=[])
        for parameter in self.get_params(ctx):
            if row := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
                term = re.sub(r"<list\[(\w+)\]>", lambda it: f"<{it[1].lower()}>...", row[0])
                sections[_heading(parameter) or usual].append((term, row[1]))
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    # Each text goes under its flag, since some flags would leave no room beside them.
                    formatter.write_dl(rows, col_max=2)


def _heading(part: object) -> str | None:
    return getattr(part, "rich_help_panel", None)
