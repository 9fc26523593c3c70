"""The command group. Each command's module is imported only when it is used, to keep `select` quick."""

import errno
import os
import sys
from importlib import import_module
from typing import Any

import click

from morrow_tui import __version__
from morrow_tui.cli.shared import Scope, pass_scope, scope_options, show_progress
from morrow_tui.common.errors import OUT_OF_MEMORY, MorrowError, StoreError, is_out_of_memory
from morrow_tui.common.text import printable

_COMMANDS = {
    "demo": "app:demo",
    "teach": "teaching:teach",
    "propose": "teaching:propose",
    "review": "review:review",
    "approve": "teaching:approve",
    "feedback": "teaching:feedback",
    "ask": "refining:ask",
    "topics": "refining:topics",
    "guards": "guards:guards",
    "select": "selecting:select",
    "list": "lessons:list_lessons",
    "stats": "stats:stats",
    "pause": "lessons:pause",
    "resume": "lessons:resume",
    "erase": "lessons:erase",
    "import": "packs:import_pack",
    "export": "packs:export",
    "project": "projects:project",
    "move": "projects:move",
    "team": "team:team",
    "copy": "projects:copy",
    "connect": "connecting:connect",
    "disconnect": "connecting:disconnect",
    "hook": "connecting:hook",
    "serve": "connecting:serve",
    "mcp": "connecting:mcp",
    "rules": "rules:rules",
    "facts": "facts:facts",
    "eval": "lab:evaluate",
    "check": "check:check",
    "config": "upkeep:config",
    "reembed": "upkeep:reembed",
    "backup": "upkeep:backup",
    "restore": "upkeep:restore",
    "doctor": "upkeep:doctor",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, _, name = _COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"morrow_tui.cli.{module}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if reconfigure := getattr(stream, "reconfigure", None):
                reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except Exception as error:
            if is_out_of_memory(error) and not isinstance(error, StoreError):
                raise click.ClickException(OUT_OF_MEMORY) from None
            if isinstance(error, MorrowError):
                raise click.ClickException(printable(str(error))) from None
            if not isinstance(error, OSError) or error.errno == errno.EPIPE:
                raise  # On a closed pipe Click ends quietly, as `| head` expects.
            _drop_unwritable_output()
            place = f": {error.filename}" if error.filename else ""
            raise click.ClickException(printable(f"{error.strerror or error}{place}.")) from None
        finally:
            show_progress.clear()


def _drop_unwritable_output() -> None:
    """Python would try it again at exit, and print a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(
    cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, prog_name="morrow")
@scope_options
@pass_scope
def morrow(scope: Scope) -> None:
    """Correct your AI assistant once. With no command, opens the app."""
    if click.get_current_context().invoked_subcommand is None:
        from morrow_tui.cli.app import open_app

        open_app(scope)
