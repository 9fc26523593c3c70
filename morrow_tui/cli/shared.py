"""What the commands share: the options that pick a store and a workspace, and safe output."""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click

from morrow_tui.common.errors import InputError, MorrowError
from morrow_tui.common.text import one_line, printable

if TYPE_CHECKING:
    from morrow_tui.morrow import Morrow

CAUSE = "command line"
_OPEN_ON_PROJECT = frozenset(
    "app teach approve feedback select list stats pause resume erase guard guards copy".split()
)
_HINTED = frozenset("import export check serve".split())
_FOLLOW_SETTINGS = frozenset("teach approve feedback ask select import facts reembed check".split())
"""These stop at a fault in the settings. The others go on, and say so."""
Command = TypeVar("Command", bound=Callable[..., Any])


@dataclass
class Scope:
    """The store and workspace that a command works on."""

    db: str | None = None
    workspace: str = ""
    named: bool = False
    """Whether --workspace was given."""
    here: bool = False
    global_only: bool = False

    @cached_property
    def morrow(self) -> "Morrow":
        from morrow_tui.morrow import Morrow

        morrow = Morrow(self.db, progress=show_progress)
        click.get_current_context().find_root().call_on_close(morrow.close)
        command = _top_command(click.get_current_context())
        if morrow.settings_problem and command in _FOLLOW_SETTINGS:
            raise InputError(morrow.settings_problem)
        if morrow.settings_problem and command not in ("app", "doctor"):
            warn(morrow.settings_problem)
        return morrow

    def _scope_words(self) -> str:
        from morrow_tui.scopes import scope_name

        path = self.morrow.team.file_of(self.workspace)
        shared = f", and shared through {path.name}" if path else ""
        return f"the project {scope_name(self.workspace)}{shared}. --global teaches it everywhere."

    def lesson_id(self, typed: str) -> str:

        return self.morrow.catalog.id_in_sight(typed, self.workspace)

    def settle(self, command: str, *, interactive: bool, correction: str = "") -> None:
        """Decide the workspace. A script gets the current project only by asking, or by saying "this repo"."""
        if self.named + self.here + self.global_only > 1:
            raise click.UsageError("Give only one of --here, --global and --workspace.")
        if self.global_only or not (self.named or self.here or command in _OPEN_ON_PROJECT | _HINTED):
            return
        from morrow_tui.scopes import names_this_project, scope_for

        if self.here:
            self.workspace = self.morrow.scopes.workspace_for(os.curdir)
            return
        # The command itself reports a store that cannot be read, or carries on without it.
        with suppress(MorrowError, OSError):
            if self.named:
                self.morrow.scopes.follow(self.workspace)
            elif (interactive and command in _OPEN_ON_PROJECT) or names_this_project(correction):
                self.workspace = scope_for(correction, self.morrow.scopes.project_of())
                if correction and self.workspace:
                    warn(f"Scope: {self._scope_words()}")
                if command != "app" and (notice := self.morrow.team.notice(os.curdir)):
                    warn(f"{notice} `morrow team` shows them.")
            elif hint := self.morrow.scopes.ignored_here():
                warn(hint)


def pass_scope(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def with_scope(**given: Any) -> Any:
        context = click.get_current_context()
        scope = context.ensure_object(Scope)
        if context.invoked_subcommand is None:
            # `list --all` has every workspace in view already.
            command = "" if given.get("everywhere") else _top_command(context)
            scripted = any(given.get(flag) for flag in ("yes", "as_json", "batch_file"))
            scope.settle(
                command, interactive=at_terminal() and not scripted, correction=given.get("correction", "")
            )
        return function(scope, **given)

    return with_scope


def _top_command(context: click.Context) -> str:
    return context.find_root().invoked_subcommand or "app"


def _remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
    scope = context.ensure_object(Scope)
    if value is not None and option.name:
        setattr(scope, option.name, value)
        scope.named |= option.name == "workspace"


def _remember_flag(context: click.Context, option: click.Parameter, value: bool) -> None:
    if value and option.name:
        setattr(context.ensure_object(Scope), option.name, True)


def scope_options(command: Command) -> Command:
    """They may stand before or after the command's name."""
    for flag, metavar, text in (
        (
            "--workspace",
            "NAME|FOLDER",
            "Work in this workspace. Without it, a script sees only global lessons.",
        ),
        ("--db", "PATH", "The store. Default: MORROW_DB, or the one in your data folder."),
    ):
        command = click.option(flag, metavar=metavar, help=text, expose_value=False, callback=_remember)(
            command
        )
    for flag, name, text in (
        ("--global", "global_only", "Work on the lessons that apply everywhere."),
        ("--here", "here", "Work in the project that the current folder is in."),
    ):
        option = click.option(
            flag, name, is_flag=True, help=text, expose_value=False, callback=_remember_flag
        )
        command = option(command)
    return command


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
force_option = click.option("--force", is_flag=True, help="Waive the held-out check. This is audited.")


def say(text: str = "") -> None:
    show_progress.clear()
    click.echo(printable(text))


def warn(text: str) -> None:
    show_progress.clear()
    click.echo(printable(text), err=True)


def say_json(value: object) -> None:
    show_progress.clear()
    click.echo(json.dumps(value))


def say_bytes(raw: bytes) -> None:
    rest = memoryview(raw)
    while rest:  # An unbuffered stream may take only a part, as when the disk fills.
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def agrees(question: str, *, default: bool) -> bool:
    return ask_key(f"{question} [{'Y/n' if default else 'y/N'}]", "yn") in (("y", "") if default else ("y",))


def ask_key(question: str, keys: str) -> str:
    """One key press. Enter gives the empty string."""
    show_progress.clear()
    click.echo(f"{one_line(question)} ", nl=False, err=True)
    while (key := click.getchar().lower().strip("\r\n")) and key not in tuple(keys):
        pass
    click.echo(key, err=True)
    return key


class _ProgressLine:
    """A bar on a terminal, and an occasional line in a log."""

    def __init__(self) -> None:
        self._last = time.monotonic()
        self._showing = False

    def __call__(self, label: str, done: int, total: int) -> None:
        now, text = time.monotonic(), printable(label)
        if sys.stderr.isatty():
            filled = 20 * done // total if total else 0
            bar = f" {'█' * filled}{'░' * (20 - filled)} {done / total:.0%}" if total else "…"
            click.echo(f"\r\x1b[K{text}{bar}", err=True, nl=False)
            self._showing = True
        elif now - self._last > 5:
            self._last = now
            click.echo(f"{text}: {done / total:.0%}" if total else text, err=True)

    def clear(self) -> None:
        if self._showing:
            click.echo("\r\x1b[K", err=True, nl=False)
        self._showing = False


show_progress = _ProgressLine()
