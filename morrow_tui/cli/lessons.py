"""Listing, pausing and erasing."""

import click

from morrow_tui.cli.shared import (
    CAUSE,
    Scope,
    at_terminal,
    json_option,
    pass_scope,
    say,
    say_json,
    scope_options,
    warn,
)
from morrow_tui.common.text import one_line
from morrow_tui.erasure.eraser import BLOCKED
from morrow_tui.guards.describing import enforcement, guards_json
from morrow_tui.scopes import scope_name

_LISTED = ("id", "rule", "status", "when", "workspace", "always", "weak", "revision", "head")


@click.command("list")
@click.option("--all", "everywhere", is_flag=True, help="Include every workspace.")
@json_option
@scope_options
@pass_scope
def list_lessons(scope: Scope, everywhere: bool, as_json: bool) -> None:
    """List lessons and drafts."""
    entries = scope.morrow.catalog.list_lessons(None if everywhere else scope.workspace)
    edited = {draft.id for draft in scope.morrow.catalog.list_drafts(None) if draft.base_revision}
    if as_json:
        say_json(
            [
                {key: getattr(e, key) for key in _LISTED} | {"pending_edit": e.id in edited} | guards_json(e)
                for e in entries
            ]
        )
        return
    if not entries:
        warn('No lessons yet. Try: morrow teach "give recipe quantities in grams"')
    width = max((len(entry.id) for entry in entries), default=0)
    for entry in entries:
        marks = {
            "always": entry.always,
            "fitting": entry.head == "pending",
            "no head": entry.head == "refused",
            "weak": entry.weak,
        }
        status = entry.status + next((f", {mark}" for mark, applies in marks.items() if applies), "")
        # Two projects may share a name, so the list of all spells their folders out.
        name = one_line(entry.workspace) if everywhere else scope_name(entry.workspace)
        place = f"  [{name}]" if entry.workspace else ""
        waiting = "  (an edit is waiting)" if entry.id in edited else ""
        say(
            f"{entry.id:{width}}  {status:14}  {enforcement(entry):12}  {one_line(entry.rule, 100)}{place}{waiting}"
        )


@click.command()
@click.argument("lesson_id", metavar="ID")
@scope_options
@pass_scope
def pause(scope: Scope, lesson_id: str) -> None:
    """Stop a lesson from firing, from the next prompt on."""
    scope.morrow.catalog.set_paused(scope.lesson_id(lesson_id), True, cause=CAUSE)
    say(f"Paused {lesson_id}.")
    _warn_if_standing(scope, scope.lesson_id(lesson_id))


@click.command()
@click.argument("lesson_id", metavar="ID")
@scope_options
@pass_scope
def resume(scope: Scope, lesson_id: str) -> None:
    """Let a paused lesson fire again."""
    scope.morrow.catalog.set_paused(scope.lesson_id(lesson_id), False, cause=CAUSE)
    say(f"Resumed {lesson_id}.")


@click.command()
@click.argument("lesson_id", metavar="ID")
@click.option(
    "--yes", is_flag=True, help="Do not ask, and so take nothing that says more than the lesson does."
)
@scope_options
@pass_scope
def erase(scope: Scope, lesson_id: str, yes: bool) -> None:
    """Erase a lesson or a draft without trace."""
    lesson_id = scope.lesson_id(lesson_id)
    _warn_if_standing(scope, lesson_id)
    shown = None
    if not yes:
        rule = scope.morrow.catalog.get_lesson(lesson_id).rule
        if not at_terminal():
            raise click.ClickException("Erasing cannot be undone, so it needs --yes.")
        shown = scope.morrow.eraser.preview(lesson_id)
        for line in shown.lines():
            warn(line)
        click.confirm(f"Erase “{one_line(rule, 100)}” for good?", abort=True, err=True)
    erased = scope.morrow.eraser.erase(lesson_id, cause=CAUSE, shown=shown)
    for line in erased.left:
        warn(line)
    for problem in erased.unwritten:
        warn(f"{problem} The rule may still stand there; `morrow doctor` tries again.")
    if not erased.scrubbed:
        raise click.ClickException(BLOCKED)
    say("Erased.")


def _warn_if_standing(scope: Scope, lesson_id: str) -> None:
    for warning in scope.morrow.rule_files.still_standing(lesson_id):
        warn(warning)
