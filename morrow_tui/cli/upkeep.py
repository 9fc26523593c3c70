"""Looking after the store."""

import json
from functools import partial
from pathlib import Path

import click

from morrow_tui.cli.shared import (
    CAUSE,
    Scope,
    at_terminal,
    force_option,
    pass_scope,
    say,
    scope_options,
    show_progress,
    warn,
)
from morrow_tui.common.paths import settings_path
from morrow_tui.common.settings import Settings, flattened, load_settings, mend_settings, read_settings
from morrow_tui.common.text import counted, one_line


@click.command()
@click.option("--encoder", default="", metavar="NAME", help="Such as multilingual. It becomes the setting.")
@force_option
@scope_options
@pass_scope
def reembed(scope: Scope, encoder: str, force: bool) -> None:
    """Move the store to the encoder in the settings, all or nothing."""
    from morrow_tui.upkeep.reembedding import reembed, switch_encoder

    move = partial(switch_encoder, spec=encoder) if encoder else reembed
    fitted = move(scope.morrow, cause=CAUSE, force=force, progress=show_progress)
    say(f"Refitted {counted(fitted, 'lesson')} with {scope.morrow.settings.encoder}.")


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@scope_options
@pass_scope
def backup(scope: Scope, file: Path) -> None:
    """Copy the store to FILE, safely, while it is in use. Erasing does not reach copies."""
    scope.morrow.upkeep.back_up(file)
    say(f"Copied to {file}.")


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@scope_options
@pass_scope
def restore(scope: Scope, file: Path, yes: bool) -> None:
    """Replace the store with the backup in FILE, safely, while it is in use."""
    if not yes and at_terminal():
        click.confirm(
            f"Replace all lessons and facts with those in {one_line(str(file))}?", abort=True, err=True
        )
    earlier = scope.morrow.upkeep.restore(file, cause=CAUSE)
    say(f"Restored {file}. Anything erased since that backup was made is back.")
    if earlier:
        say(f"What the store held before is in {earlier}. An erasure reaches into it too.")


@click.command()
@scope_options
@pass_scope
def doctor(scope: Scope) -> None:
    """Check the settings, store, encoder and writer, and finish work that was cut short."""
    from morrow_tui.connect.hooks.setup import health

    healthy = True
    for finding in scope.morrow.upkeep.examine():
        say(f"{'ok  ' if finding.ok else 'FAIL'}  {finding.subject:9} {finding.message}")
        healthy &= finding.ok
    for ok, message in health(Path.cwd()) or [(True, "none connected")]:
        say(f"{'ok  ' if ok else 'FAIL'}  {'hooks':9} {message}")
        healthy &= ok
    if not healthy:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("key", required=False)
@click.argument("value", required=False)
@click.option("--mend", is_flag=True, help="Turn the lines that cannot be used into comments.")
def config(key: str | None, value: str | None, mend: bool) -> None:
    """Show the settings, or one KEY, or set it to VALUE."""
    if mend:
        say("\n".join(f"Set aside: {line}" for line in mend_settings()) or "Nothing needed mending.")
        if key is None:
            return
    if key is not None and value is not None:
        from morrow_tui.upkeep.tasks import change_setting

        settings = change_setting(key, value)
        if key == "writer" and ":" in value:
            warn(_terms(settings))
        if problem := read_settings()[1]:
            warn(problem)
        return
    values = flattened(load_settings())
    if key is None:
        say(f"# {settings_path()}")
        for name, current in values.items():
            say(f"{name} = {json.dumps(current, ensure_ascii=False)}")
    elif key in values:
        say(str(values[key]).lower() if isinstance(values[key], bool) else str(values[key]))
    else:
        raise click.ClickException(f"No setting {key!r}. `morrow config` lists them.")


def _terms(settings: Settings) -> str:
    from morrow_tui.models.discovery import writer_terms
    from morrow_tui.models.providers import open_chat_model

    return writer_terms(settings.writer, settings, hosted=open_chat_model(settings.writer, settings).hosted)
