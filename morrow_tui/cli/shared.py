"""What the commands share: the --db and --workspace options, and safe output."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import click

from morrow_tui.common.text import printable

if TYPE_CHECKING:
    from morrow_tui.service.runtime import Runtime

CAUSE = "command line"
Command = TypeVar("Command", bound=Callable[..., Any])


@dataclass
class Scope:
    """The store and workspace that a command works on."""

    db: str | None = None
    workspace: str = ""

    @cached_property
    def runtime(self) -> "Runtime":
        from morrow_tui.service.runtime import Runtime

        runtime = Runtime(self.db, progress=show_progress)
        click.get_current_context().find_root().call_on_close(runtime.close)
        return runtime

    def lesson_id(self, typed: str) -> str:
        from morrow_tui.service.lessons.catalog import id_in_sight

        return id_in_sight(self.runtime, typed, self.workspace)


pass_scope = click.make_pass_decorator(Scope, ensure=True)


def _remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
    scope = context.ensure_object(Scope)
    if value is not None and option.name:
        setattr(scope, option.name, value)


def scope_options(command: Command) -> Command:
    """They may stand before or after the command's name."""
    for flag, metavar, text in (
        ("--workspace", "NAME|FOLDER", "Work in this workspace. Without it, only global lessons are seen."),
        ("--db", "PATH", "The store. Default: MORROW_DB, or the one in your data folder."),
    ):
        command = click.option(flag, metavar=metavar, help=text, expose_value=False, callback=_remember)(
            command
        )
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
