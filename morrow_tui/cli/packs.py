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
    agrees,
    at_terminal,
    force_option,
    json_option,
    pass_scope,
    say,
    say_bytes,
    say_json,
    scope_options,
    show_progress,
    warn,
)
from morrow_tui.common.text import counted, one_line
from morrow_tui.lessons.packs import ExportFormat
from morrow_tui.projects.rulefiles.files import looks_like_rule_file

_STYLES: dict[str, ExportFormat] = {".json": "json", ".md": "markdown"}


@click.command("import")
@click.argument("file")
@force_option
@click.option(
    "--prune", is_flag=True, help="Erase the lessons that FILE has dropped, instead of pausing them."
)
@json_option
@scope_options
@pass_scope
def import_pack(scope: Scope, file: str, force: bool, prune: bool, as_json: bool) -> None:
    """Import a pack. Lessons that pass the gates go live, and the rest stay as drafts."""
    if looks_like_rule_file(file):
        raise click.ClickException(
            f"{file} is not a pack. To import the rules in it: morrow rules import {shlex.quote(file)}"
        )
    result = scope.morrow.packs.import_pack(
        file, workspace=scope.workspace, force=force, cause=CAUSE, progress=show_progress
    )
    if as_json:
        outcomes = [outcome_json(outcome) for outcome in result.outcomes]
        others = {key: getattr(result, key) for key in ("statuses", "dropped") if getattr(result, key)}
        say_json({"lessons": outcomes, "unchanged": result.unchanged, **others})
    else:
        for outcome in result.outcomes:
            say_outcome(outcome, with_cases=False)
        for lesson_id in result.unchanged:
            say(f"{lesson_id}: unchanged.")
        for lesson_id, status in result.statuses.items():
            say(
                f"{lesson_id}: {status}, as the pack has {'dropped it' if lesson_id in result.dropped else 'it'}."
            )
    for warning in result.warnings:
        warn(warning)
    if result.dropped:
        _offer_pruning(scope, result.dropped, prune=prune, asking=at_terminal() and not as_json)
    fail_if_refused(result.outcomes)


def _offer_pruning(scope: Scope, ids: list[str], *, prune: bool, asking: bool) -> None:
    what = f"{counted(len(ids), 'lesson')} that the pack no longer holds ({one_line(', '.join(ids), 200)})"
    if not (prune or (asking and agrees(f"Erase {what}?", default=False))):
        warn(f"--prune erases {what}.")
        return
    for lesson_id in ids:
        scope.morrow.eraser.erase(lesson_id, cause=CAUSE)
    warn(f"Erased {what}.")


@click.command()
@click.argument("file", default="-")
@click.option(
    "--format",
    "style",
    type=click.Choice(get_args(ExportFormat)),
    help="json puts each example on its own line, which diffs best. Default: by FILE's ending, or else jsonl.",
)
@click.option("--force", is_flag=True, help="Overwrite FILE whatever it holds.")
@scope_options
@pass_scope
def export(scope: Scope, file: str, style: ExportFormat | None, force: bool) -> None:
    """Write the workspace's own lessons as a pack, to FILE or standard output."""
    style = style or _STYLES.get(Path(file).suffix.lower(), "jsonl")
    if file != "-":
        scope.morrow.packs.export_to_file(Path(file), scope.workspace, style, force=force)
        return
    text = scope.morrow.packs.export_lessons(scope.workspace, style)
    if sys.stdout.isatty():
        say(text.rstrip("\n"))
    else:
        say_bytes(text.encode())
