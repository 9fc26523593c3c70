"""`morrow project`, `morrow move` and `morrow copy`."""

import os
import shlex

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
from morrow_tui.common.files import read_text
from morrow_tui.common.text import counted
from morrow_tui.conversation import instructions
from morrow_tui.scopes import scope_name


@click.command()
@click.option("--adopt", "former", metavar="FOLDER", help="Take over the lessons of a folder that has gone.")
@json_option
@scope_options
@pass_scope
def project(scope: Scope, former: str | None, as_json: bool) -> None:
    """Show which project this folder is in, and any lessons that have lost theirs."""
    morrow, place = scope.morrow, scope.workspace or os.curdir
    if former:
        adopted = morrow.scopes.adopt(former, morrow.scopes.workspace_for(place), cause=CAUSE)
        warn(f"Adopted {counted(adopted, 'lesson')}.")
    home = scope.workspace or morrow.scopes.project_of()
    lost, path = morrow.scopes.stranded(), morrow.team.file_of(home)
    own = sum(entry.workspace == home for entry in morrow.catalog.list_lessons(home))
    if as_json:
        say_json({"workspace": home, "lessons": own, "team_file": path and str(path), "stranded": lost})
        return
    say(f"{home}: {counted(own, 'lesson')}." if home else "This folder is in no project.")
    if path:
        say(f"Kept in {path}.")
    for folder in lost:
        say(
            f"Lessons without a project. Where they belong, run: morrow project --adopt {shlex.quote(folder)}"
        )


@click.command()
@click.argument("lesson_id", metavar="ID")
@scope_options
@pass_scope
def move(scope: Scope, lesson_id: str) -> None:
    """Make a project's lesson global, or a global one the project's. An option names where it goes."""
    morrow = scope.morrow
    in_sight = {entry.id for entry in morrow.catalog.list_lessons(None)}
    named = scope.named or scope.here or scope.global_only
    lesson_id = (
        lesson_id if named and lesson_id in in_sight else morrow.catalog.id_in_sight(lesson_id, os.curdir)
    )
    before = morrow.catalog.get_lesson(lesson_id).workspace
    if named:
        home = morrow.moves.move_lesson(lesson_id, scope.workspace, cause=CAUSE)
    else:
        home = morrow.moves.toggle_scope(lesson_id, morrow.scopes.project_of(), cause=CAUSE)
    say(f"{lesson_id} now applies {f'in {scope_name(home)} only' if home else 'everywhere'}.")
    if note := morrow.moves.consequence(lesson_id, before):
        say(note)


@click.command()
@click.argument("prompt", required=False)
@click.option(
    "--for",
    "target",
    type=click.Choice([*instructions.TARGETS]),
    default="chatgpt",
    show_default=True,
    help="Where it will be pasted.",
)
@click.option("--limit", type=int, metavar="N", help="The characters that your plan allows.")
@json_option
@scope_options
@pass_scope
def copy(scope: Scope, prompt: str | None, target: str, limit: int | None, as_json: bool) -> None:
    """Print the live rules as custom instructions, or PROMPT with its rules. At a terminal, copy them too."""
    if prompt is None:
        found = instructions.custom_instructions(scope.morrow, scope.workspace, target, limit=limit)
    else:
        text = read_text("-", lenient=True) if prompt == "-" else prompt
        found = instructions.prompt_with_rules(scope.morrow, text, scope.workspace)
    if as_json:
        ids = {key: [rule.id for rule in getattr(found, key)] for key in ("included", "left_out")}
        say_json({"text": found.text, "limit": found.limit, **ids})
        return
    if found.text:
        say(found.text)
    warn(f"{'Copied. ' if found.text and at_terminal() and _copied(found.text) else ''}{found.summary}")
    if prompt is None and found.text:
        warn(f"{instructions.TARGETS[target].name}: paste it into {instructions.TARGETS[target].place}.")


def _copied(text: str) -> bool:
    import pyperclip

    try:
        pyperclip.copy(text)
    except (pyperclip.PyperclipException, OSError):
        return False  # There is no clipboard, as over SSH. The text is on the screen.
    return True
