"""`morrow rules`: bringing rules in from other tools' files, and giving them back."""

import os
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import click

from morrow_tui.cli import rule_preview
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
    show_progress,
    warn,
)
from morrow_tui.common.errors import InputError
from morrow_tui.common.text import counted, one_line
from morrow_tui.domain import BANK
from morrow_tui.projects.rulefiles.survey import Survey
from morrow_tui.scopes import scope_name

_writer_option = click.option(
    "--writer", default="", metavar="MODEL", help="bank, ollama:NAME, openai:NAME or cli:NAME."
)


@click.group()
def rules() -> None:
    """Bring in rules from CLAUDE.md and its like, and corrections from past chats."""


@rules.command("import")
@click.argument("paths", metavar="[FILE|FOLDER]...", nargs=-1)
@click.option(
    "--preview", is_flag=True, help="Show the split as it is without a model. Save and send nothing."
)
@click.option("--yes", is_flag=True, help="Approve all that is shown. Files are left as they are.")
@click.option("--again", is_flag=True, help="Also read the passages that were left out or erased before.")
@click.option("--move", is_flag=True, help="Move the approved rules out of their files without asking.")
@click.option("--force", is_flag=True, help="With --move: even if some reader of the file is not connected.")
@_writer_option
@json_option
@scope_options
@pass_scope
def import_rules(
    scope: Scope,
    paths: tuple[str, ...],
    preview: bool,
    yes: bool,
    again: bool,
    move: bool,
    force: bool,
    writer: str,
    as_json: bool,
) -> None:
    """Turn rule files into lessons. With no path, those of the current folder.

    Run it again to resume, or when a file has changed: edited passages revise their lessons, and removed ones
    pause theirs.

    Reads CLAUDE.md, AGENTS.md, GEMINI.md, .claude/rules, Cursor rules and Copilot instructions. The lessons
    belong to the file's project. With no terminal and no --yes, they are left as drafts.
    """
    if preview and (yes or move or again):
        raise click.UsageError("--preview changes nothing, so it does not go with --yes, --move or --again.")
    files, asking = scope.morrow.rule_files, at_terminal() and not (yes or as_json)
    tell = warn if as_json else say
    survey = files.survey(paths or [os.curdir], _workspace(scope))
    if again:
        survey = files.reopen(survey)
    for note in survey.notes:
        warn(note)
    problems: list[str] = []
    pieces = [] if preview else files.pieces(survey)
    if pieces and (
        name := _large_writer(scope, writer, may_ask=asking and any(row.is_new for row in survey.rows))
    ):
        warn(f"{name} reads {counted(len(pieces), 'passage')}. After Ctrl+C, the same command goes on.")
        problems = files.write(survey, writer=writer, progress=show_progress)
        survey = files.again(survey)
    else:
        pieces = []
    if not as_json:
        rule_preview.show(survey)
    failed: dict[str, str] = {}
    if not preview:
        survey = (
            rule_preview.adjusted(survey)
            if asking and any(row.can_be_chosen for row in survey.rows)
            else survey
        )
        rows = [row for row in survey.rows if row.chosen or not pieces]
        files.read_literally(replace(survey, rows=rows))
        failed = _settle(scope, survey, yes=yes, asking=asking, tell=tell)
        _offer_move(scope, files.again(survey), move=move, force=force, asking=asking, tell=tell)
    if as_json:
        say_json([rule_preview.row_json(row, failed) for row in files.again(survey).rows])
    if problems:
        left = counted(len(files.pieces(files.again(survey))), "passage")
        raise click.ClickException(" ".join([*problems, f"Not read yet: {left}. Run this again."]))
    if failed:
        raise click.ClickException(
            f"Left as drafts: {one_line(', '.join(failed), 300)}. Mend them in the app."
        )


@rules.command()
@scope_options
@pass_scope
def undo(scope: Scope) -> None:
    """Take back the last approved import. New lessons are paused, and the others are as they were."""
    say(scope.morrow.rule_files.undo(cause=CAUSE))
    scope.morrow.approver.finish_heads_in_background()


@rules.command()
@click.argument("file", required=False)
@click.option("--yes", is_flag=True, help="Do not ask.")
@scope_options
@pass_scope
def restore(scope: Scope, file: str | None, yes: bool) -> None:
    """Put moved rules back into FILE, or into all their files. Your later edits are kept."""
    if not offer_restore(scope, project=Path(file) if file else None, yes=yes):
        say(f"No rules have been moved out of {file or 'any file'}.")
    elif not yes and not at_terminal():
        raise click.ClickException("Nothing changed. Add --yes to restore.")


@rules.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--remove", is_flag=True, help="Take the block out again.")
@scope_options
@pass_scope
def block(scope: Scope, file: Path | None, remove: bool) -> None:
    """Keep the project's live rules in a marked block of FILE (default: AGENTS.md), for tools with no hooks."""
    chosen = _workspace(scope)
    workspace = scope.morrow.scopes.workspace_for(os.curdir if chosen is None else chosen)
    if not remove:
        path = scope.morrow.rule_block.keep(workspace, file, cause=CAUSE)
        say(f"{path} holds the live rules of {scope_name(workspace)}, and Morrow keeps them current.")
        return
    dropped = scope.morrow.rule_block.drop(workspace, file, cause=CAUSE)
    say("\n".join(f"Took the block out of {path}." for path in dropped) or "No block is kept there.")


@rules.command()
@click.argument("path", required=False)
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="How many to offer.")
@click.option("--yes", is_flag=True, help="Make drafts of all that are offered.")
@_writer_option
@json_option
@scope_options
@pass_scope
def find(scope: Scope, path: str | None, limit: int, yes: bool, writer: str, as_json: bool) -> None:
    """Find your corrections in past chats, and offer them as drafts.

    PATH is a ChatGPT or Claude.ai export, a transcript or a folder of them. Default: Claude Code's and Codex's own.
    The search sends nothing anywhere. A large writer gets the messages that you keep, with the calls before each.
    """
    chats, asking = scope.morrow.past_chats, at_terminal() and not (yes or as_json)
    name = _large_writer(scope, writer, may_ask=False)
    found = chats.find(
        [path] if path else [],
        workspace=_workspace(scope),
        widely=bool(name),
        warn=warn,
        progress=show_progress,
    )
    offered = found[:limit]
    if as_json:
        keys = ("text", "times", "workspace", "prompt", "occasion", "stands_alone")
        say_json([{key: getattr(each, key) for key in keys} for each in offered])
    else:
        rule_preview.show_corrections(offered, len(found))
    chosen = offered if yes else []
    if offered and asking:
        question = f"Send which to {name}, with the calls before each?" if name else "Keep which as drafts?"
        chosen = [offered[at] for at in rule_preview.ask_numbers(question, len(offered))]
    for at, each in enumerate(chosen):
        if asking and not (name or each.stands_alone):
            rule = click.prompt(
                f"What is the rule behind “{one_line(each.text, 80)}”?", "", show_default=False, err=True
            )
            chosen[at] = replace(each, text=rule.strip() or each.text)
    ids, problems = chats.keep(chosen, writer=writer, progress=show_progress)
    if unclear := 0 if name else sum(not each.stands_alone for each in chosen):
        warn(
            f"Left out, since only you or a large --writer can make a rule of them: {counted(unclear, 'message')}."
        )
    for draft in (draft for draft in chats.drafts() if draft.id in ids):
        warn(f"{draft.id}: {one_line(draft.lesson.rule, 200)}")
    if ids:
        warn(
            f"Saved {counted(len(ids), 'draft')}. Review them in the app, or approve one with `morrow approve ID`."
        )
    elif offered:
        warn("Nothing was saved.")
    if problems:
        raise click.ClickException(" ".join([*problems, "Run this again for the rest."]))


def offer_restore(scope: Scope, *, host: str = "", project: Path | None = None, yes: bool = False) -> bool:
    """Show what restoring would add to each file, and do it if the user agrees. False if there is no backup."""
    scope.morrow.scopes.follow(str(project or os.curdir))
    found, problems = scope.morrow.rule_files.moves.backups(host, project), []
    for backup in found:
        if backup.problem:
            problems.append(backup.problem)
            continue
        say(backup.diff or f"{backup.path} holds its rules again already.")
        what = f"{counted(backup.rules, 'rule')} to {backup.path}"
        if not (yes or (at_terminal() and agrees(f"Restore {what}?", default=True))):
            warn(f"`morrow rules restore` returns {what}.")
            continue
        try:
            scope.morrow.rule_files.moves.restore(backup.path, cause=CAUSE)
        except InputError as error:
            problems.append(str(error))
            continue
        say(f"Restored {what}. The lessons stay in Morrow too.")
        if backup.paused:
            warn(f"Paused, but in force again through that file: {', '.join(backup.paused)}.")
    if problems:
        raise InputError("\n".join([*problems, "The backup is kept for `morrow rules restore`."]))
    return bool(found)


def _large_writer(scope: Scope, writer: str, *, may_ask: bool) -> str:
    """Its name, or nothing if rules are read literally."""
    if may_ask and not (writer or scope.morrow.settings.writer):
        from morrow_tui.cli.teaching import pick_writer

        pick_writer(scope)
    model, spec = scope.morrow.teacher.large_writer(writer), writer or scope.morrow.teacher.current_writer()
    if not model and spec != BANK:
        warn(f"{spec} is a small model, which may misread a rule, so Morrow reads them literally.")
    return model.name if model else ""


def _settle(
    scope: Scope, survey: Survey, *, yes: bool, asking: bool, tell: Callable[[str], None]
) -> dict[str, str]:
    """Show the changes, and approve them if the user agrees. Returns why any stay drafts."""
    morrow = scope.morrow
    changes = morrow.rule_files.changes(survey)
    listed = {row.passage.rule for row in survey.rows}
    for change in changes:
        # The split has shown a new passage that is only told.
        if len(change.lines()) > 1 or change.action != "add" or change.lesson.rule not in listed:
            warn("\n".join(change.lines()))
    failed = {change.id: change.problem for change in changes if change.problem}
    ready = [change for change in changes if not change.problem]
    if not ready:
        return failed
    what, only_adds = counted(len(ready), "rule"), all(change.only_adds for change in ready)
    if not (yes or (asking and agrees(f"Approve {what}?", default=only_adds))):
        if asking and agrees("Drop these changes for good?", default=False):
            morrow.rule_files.decline(changes, cause=CAUSE)
            return {}
        tell(f"Nothing is approved yet. Run this again with --yes to approve {what}.")
        return failed
    done = morrow.rule_files.approve(ready, cause=CAUSE)
    morrow.approver.finish_heads_in_background()
    tell(f"{done.summary} `morrow rules undo` takes that back.")
    for place in dict.fromkeys(filter(None, (change.lesson.workspace for change in ready))):
        is_here = place == morrow.scopes.project_of()
        warn(f"To see them: morrow{'' if is_here else f' --workspace {shlex.quote(place)}'}")
    return failed | done.refused


def _offer_move(
    scope: Scope, survey: Survey, *, move: bool, force: bool, asking: bool, tell: Callable[[str], None]
) -> None:
    if not (move or asking):
        return
    for plan in scope.morrow.rule_files.moves.plans(survey):
        path = plan.before.path
        if plan.gaps and not force:
            warn("\n  ".join([f"The rules stay in {path}, or some assistant would lose them:", *plan.gaps]))
            continue
        for reason in dict.fromkeys(plan.staying.values()):
            ids = [lesson_id for lesson_id, why in plan.staying.items() if why == reason]
            warn(f"Staying in {path.name}, since {reason}: {one_line(', '.join(ids), 150)} ({len(ids)}).")
        if not plan.move.cuts:
            continue
        tell(plan.diff)
        for gap in plan.gaps:
            warn(gap)
        what = f"{counted(len(plan.move.cuts), 'rule')} out of {path}"
        if move or agrees(f"Move {what}?", default=False):
            scope.morrow.rule_files.moves.move_out(plan, cause=CAUSE)
            tell(f"Moved {what}. `morrow rules restore` or `morrow disconnect` puts them back.")


def _workspace(scope: Scope) -> str | None:
    """None leaves it to each file."""
    return "" if scope.global_only else scope.workspace or None
