"""`morrow import` and `morrow export`."""

import shlex
import sys
from pathlib import Path
from typing import get_args

import click

from morrow_tui.cli.outcomes import fail_if_refused, outcome_json, say_outcome
from morrow_tui.cli.shared import (
    CAUSE,
    Scope,
    force_option,
    json_option,
    pass_scope,
    say,
    say_bytes,
    say_json,
    scope_options,
    show_progress,
)
from morrow_tui.rulefiles.locations import looks_like_rule_file
from morrow_tui.service.lessons import packs

_STYLES: dict[str, packs.ExportFormat] = {".json": "json", ".md": "markdown"}


@click.command("import")
@click.argument("file")
@force_option
@json_option
@scope_options
@pass_scope
def import_pack(scope: Scope, file: str, force: bool, as_json: bool) -> None:
    """Import a pack. Lessons that pass the gates go live, and the rest stay as drafts."""
    if looks_like_rule_file(file):
        raise click.ClickException(
            f"{file} is not a pack. To import the rules in it: morrow rules import {shlex.quote(file)}"
        )
    result = packs.import_pack(
        scope.runtime, file, workspace=scope.workspace, force=force, cause=CAUSE, progress=show_progress
    )
    if as_json:
        say_json(
            {"lessons": [outcome_json(outcome) for outcome in result.outcomes], "unchanged": result.unchanged}
        )
    else:
        for outcome in result.outcomes:
            say_outcome(outcome, with_cases=False)
        for lesson_id in result.unchanged:
            say(f"{lesson_id}: unchanged.")
    fail_if_refused(result.outcomes)


@click.command()
@click.argument("file", default="-")
@click.option(
    "--format",
    "style",
    type=click.Choice(get_args(packs.ExportFormat)),
    help="json puts each example on its own line, which diffs best. Default: by FILE's ending, or else jsonl.",
)
@scope_options
@pass_scope
def export(scope: Scope, file: str, style: packs.ExportFormat | None) -> None:
    """Write the workspace's own lessons as a pack, to FILE or standard output."""
    style = style or _STYLES.get(Path(file).suffix.lower(), "jsonl")
    if file != "-":
        packs.export_to_file(scope.runtime, Path(file), scope.workspace, style)
        return
    text = packs.export_lessons(scope.runtime, scope.workspace, style)
    if sys.stdout.isatty():
        say(text.rstrip("\n"))
    else:
        say_bytes(text.encode())
