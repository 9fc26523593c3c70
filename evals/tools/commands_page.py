"""Write docs/commands.md from the commands' own help: python -m evals.tools.commands_page"""

import inspect
from pathlib import Path

import click

from morrow_tui.cli.root import morrow

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
OPENING = """\
# Commands

This page is made from the commands' own `--help`, by `python -m evals.tools.commands_page`. With no command, `morrow`
opens [the app](app.md). The [reference](reference.md) has the exit codes, formats and settings.

Every command that uses a store takes these options, before or after its name.
"""


def commands(command=morrow, parent=None, name="morrow"):
    context = click.Context(command, parent, name)
    yield context
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, child), context, child)


def options(context):
    records = (
        option.get_help_record(context)
        for option in context.command.params
        if isinstance(option, click.Option)
    )
    return [*filter(None, records)]


def table(rows):
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    lines = [f"| `{flags}` | {meaning} |" for flags, meaning in cells]
    return "\n".join(["| Option | Meaning |", "|---|---|", *lines]) if rows else ""


def page():
    root, *rest = commands()
    shared = [row for row in options(root) if row[0] != "--version"]
    parts = [OPENING.strip(), table(shared)]
    for context in rest:
        usage = " ".join([context.command_path, *context.command.collect_usage_pieces(context)[1:]])
        heading = "##" if context.parent is root else "###"
        text = inspect.cleandoc(context.command.help).replace("\b\n", "")
        parts += [f"{heading} `{usage}`", text, table([row for row in options(context) if row not in shared])]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
