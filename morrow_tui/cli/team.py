"""`morrow team`: a project's lessons in one file, shared through Git or between machines."""

import os
from pathlib import Path

import click

from morrow_tui.cli.shared import (
    CAUSE,
    Scope,
    agrees,
    at_terminal,
    json_option,
    pass_scope,
    say,
    say_json,
    scope_options,
    warn,
)
from morrow_tui.common.errors import InputError, MorrowError, NotFoundError
from morrow_tui.common.text import counted
from morrow_tui.domain import GLOBAL
from morrow_tui.projects.team import Choice
from morrow_tui.projects.team_changes import Incoming
from morrow_tui.projects.team_sync import merge_files
from morrow_tui.scopes import scope_name

_ids = click.argument("ids", metavar="[ID]...", nargs=-1)


@click.group(invoke_without_command=True)
@json_option
@scope_options
@pass_scope
def team(scope: Scope, as_json: bool) -> None:
    """Share a project's lessons through one file. Alone, shows what has changed in it."""
    if click.get_current_context().invoked_subcommand:
        return
    waiting = scope.morrow.team.incoming(_place(scope))
    if as_json:
        say_json([_json(found) for found in waiting])
        return
    for found in waiting:
        _show(found)
        if found.changes and at_terminal() and agrees("Accept?", default=False):
            _accept(scope, found)
        elif found.changes:
            warn("Nothing acts until you run `morrow team accept`. `morrow team decline` turns it down.")
    if not any(found.changes or found.problem for found in waiting):
        _say_state(scope)
    _fail_on_problems(waiting)


@team.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@scope_options
@pass_scope
def share(scope: Scope, file: Path | None) -> None:
    """Keep the project's lessons in FILE (default: morrow-lessons.toml). With --global, your global ones."""
    workspace = _workspace(scope)
    say(scope.morrow.team.share(workspace, file, cause=CAUSE))
    _say_personal(scope, workspace)
    if notice := scope.morrow.team.notice(_place(scope)):
        say(f"{notice} `morrow team` shows them.")


@team.command()
@_ids
@scope_options
@pass_scope
def accept(scope: Scope, ids: tuple[str, ...]) -> None:
    """Apply what has changed in the file: all of it, or the lessons named."""
    waiting = _waiting(scope, ids)
    for found in waiting:
        _show(found)
        if found.changes:
            _accept(scope, found)
    _fail_on_problems(waiting)


@team.command()
@_ids
@scope_options
@pass_scope
def decline(scope: Scope, ids: tuple[str, ...]) -> None:
    """Keep your lessons as they are, and hear no more of these changes."""
    waiting = _waiting(scope, ids)
    for found in waiting:
        if found.changes:
            scope.morrow.team.decline(found, cause=CAUSE)
            say(f"Declined {counted(len(found.changes), 'change')}.")
    _fail_on_problems(waiting)


@team.command()
@scope_options
@pass_scope
def undo(scope: Scope) -> None:
    """Take back the last accept. Its changes then wait again."""
    record = scope.morrow.team.last_acceptance(scope.morrow.scopes.workspace_for(_place(scope)))
    if not record:
        raise NotFoundError("There is no accept to take back here. --global looks at your global lessons.")
    say(scope.morrow.team.undo(record, cause=CAUSE))


@team.command()
@click.argument("lesson_id", metavar="ID")
@click.option("--with-prompts", is_flag=True, help="Also the examples that came from your own prompts.")
@scope_options
@pass_scope
def add(scope: Scope, lesson_id: str, with_prompts: bool) -> None:
    """Put a lesson of this project in the file: a personal one, or one that waits for your word."""
    lesson_id = scope.morrow.catalog.id_in_sight(lesson_id, _place(scope))
    home = scope.morrow.catalog.get_lesson(lesson_id).workspace
    path = scope.morrow.team.file_of(home) or next(iter(scope.morrow.rule_block.files(home)), None)
    if path is None:
        way = (
            "`morrow team share` starts one"
            if home
            else f"`morrow move {lesson_id} --here` makes it the project's"
        )
        raise InputError(f"The lessons of {scope_name(home)} are not kept in a file. {way}.")
    choice: Choice = "shared with prompts" if with_prompts else "shared"
    for problem in scope.morrow.team.choose(lesson_id, choice, cause=CAUSE):
        warn(problem)
    say(f"{lesson_id} is shared through {path}.")


@team.command()
@click.argument("lesson_id", metavar="ID")
@scope_options
@pass_scope
def personal(scope: Scope, lesson_id: str) -> None:
    """Keep a lesson or a draft to yourself: out of the file, and out of the block in AGENTS.md."""
    lesson_id = scope.morrow.catalog.id_in_sight(lesson_id, _place(scope))
    for problem in scope.morrow.team.choose(lesson_id, "personal", cause=CAUSE):
        warn(problem)
    say(f"{lesson_id} is personal.")


@team.command()
@scope_options
@pass_scope
def stop(scope: Scope) -> None:
    """Stop keeping the file current. The file and your lessons stay."""
    scope.morrow.team.stop_sharing(_workspace(scope), cause=CAUSE)
    say("Stopped. The file and your lessons are unchanged.")


@team.command(hidden=True)
@click.argument("files", nargs=3, type=click.Path(path_type=Path))
def merge(files: tuple[Path, Path, Path]) -> None:
    """Git's merge driver: BASE, OURS and THEIRS. On failure OURS is untouched, and Git writes its markers."""
    try:
        merge_files(*files)
    except MorrowError as error:
        warn(f"Morrow cannot merge the lessons by itself. {error}")
        raise SystemExit(1) from None


def _place(scope: Scope) -> str:
    return GLOBAL if scope.global_only else scope.workspace if scope.named else os.curdir


def _workspace(scope: Scope) -> str:
    if scope.global_only or scope.named or scope.here:
        return scope.morrow.scopes.workspace_for(scope.workspace)
    if not (project := scope.morrow.scopes.project_of()):
        raise InputError("This folder is in no project. Add --global for your global lessons, or --here.")
    return project


def _waiting(scope: Scope, ids: tuple[str, ...]) -> list[Incoming]:
    waiting = scope.morrow.team.incoming(_place(scope))
    if unknown := set(ids) - {change.id for found in waiting for change in found.changes}:
        _fail_on_problems(waiting)
        raise NotFoundError(f"No change to {min(unknown)!r} is waiting. `morrow team` lists them.")
    if not any(found.changes or found.problem for found in waiting):
        say("No changes are waiting.")
    return [found.only([*ids]) if ids else found for found in waiting]


def _show(found: Incoming) -> None:
    if found.changes:
        say("\n".join([found.summary, *(line for change in found.changes for line in change.lines())]))
    if found.elsewhere:
        say(f"Not in the file on this branch: {', '.join(found.elsewhere)}. `morrow team add ID` writes one.")


def _accept(scope: Scope, found: Incoming) -> None:
    accepted = scope.morrow.team.accept(found, cause=CAUSE)
    if accepted.refused:
        raise InputError(accepted.summary)
    say(accepted.summary)


def _say_state(scope: Scope) -> None:
    homes = dict.fromkeys([scope.morrow.scopes.workspace_for(_place(scope)), GLOBAL])
    kept = {home: path for home in homes if (path := scope.morrow.team.file_of(home))}
    for home, path in kept.items():
        say(f"{path} is in step with the lessons of {scope_name(home)}.")
        _say_personal(scope, home)
    if not kept:
        say("No lessons are kept in a file here. `morrow team share` starts one.")


def _say_personal(scope: Scope, workspace: str) -> None:
    withheld = scope.morrow.team.withheld(workspace)
    for lesson_id, reason in withheld.items():
        say(f"Not shared until you run `morrow team add {lesson_id}`: {reason}.")
    personal_ids = scope.morrow.team.personal_lessons() - withheld.keys()
    entries = scope.morrow.catalog.list_lessons(workspace)
    if ids := [entry.id for entry in entries if entry.workspace == workspace and entry.id in personal_ids]:
        say(f"Personal, and so not in it: {', '.join(ids)}.")


def _fail_on_problems(waiting: list[Incoming]) -> None:
    if problems := [found.problem for found in waiting if found.problem]:
        raise InputError("\n".join(problems))


def _json(found: Incoming) -> dict[str, object]:
    keys = ("id", "kind", "rule", "details")
    return {
        "file": str(found.path),
        "workspace": found.workspace,
        "changes": [{key: getattr(change, key) for key in keys} for change in found.changes],
        "elsewhere": found.elsewhere,
        "problem": found.problem or None,
    }
