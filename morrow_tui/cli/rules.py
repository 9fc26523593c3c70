"""`morrow rules`: bringing rules in from other tools' files, and giving them back."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import click

from morrow_tui.cli import rule_preview, rule_review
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
from morrow_tui.projects.rulefiles import corrections, discovery, importer, mover
from morrow_tui.scopes import scope_name


@click.group()
def rules() -> None:
    """Bring in rules from CLAUDE.md and its like, and corrections from past chats."""


@rules.command("import")
@click.argument("paths", metavar="[FILE|FOLDER]...", nargs=-1)
@click.option("--preview", is_flag=True, help="Show the split, and save nothing.")
@click.option(
    "--yes", is_flag=True, help="Accept the split and approve the batch. Files are left as they are."
)
@click.option("--move", is_flag=True, help="Move the approved rules out of their files without asking.")
@click.option("--force", is_flag=True, help="With --move: even if some reader of the file is not connected.")
@click.option("--writer", default="", metavar="MODEL", help="bank, ollama:NAME, openai:NAME or cli:NAME.")
@json_option
@scope_options
@pass_scope
def import_rules(
    scope: Scope,
    paths: tuple[str, ...],
    preview: bool,
    yes: bool,
    move: bool,
    force: bool,
    writer: str,
    as_json: bool,
) -> None:
    """Turn rule files into lessons. With no path, those of the current folder. Run it again to resume.

    Reads CLAUDE.md, AGENTS.md, GEMINI.md, .claude/rules, Cursor rules and Copilot instructions. The lessons
    belong to the file's project. With no terminal and no --yes, they are left as drafts.
    """
    if preview and (yes or move):
        raise click.UsageError("--preview changes nothing, so it goes with neither --yes nor --move.")
    morrow, asking = scope.morrow, at_terminal() and not (yes or as_json)
    tell = warn if as_json else say
    files = discovery.gather(paths or [os.curdir], _workspace(scope))
    for file in files:
        morrow.scopes.follow(file.workspace)
    rows = importer.preview(morrow, files)
    if not as_json:
        rule_preview.show(files, rows)
    notes = [f"{file.path}: {note}" for file in files for note in file.notes] if as_json else []
    for warning in (
        *notes,
        *discovery.broken_links(paths or [os.curdir]),
        *importer.hidden_workspaces(morrow, files),
    ):
        warn(warning)
    failed: dict[str, str] = {}
    if not preview:
        rows = rule_preview.adjusted(rows) if asking else rows
        drafts = importer.save_drafts(morrow, rows)
        failed = rule_review.settle(scope, drafts, writer, yes=yes, asking=asking, tell=tell)
        for place in dict.fromkeys(file.workspace for file in files if file.workspace and drafts):
            is_here = place == morrow.scopes.project_of()
            warn(f"To see them: morrow{'' if is_here else f' --workspace {shlex.quote(place)}'}")
        _offer_move(scope, files, move=move, force=force, asking=asking, tell=tell)
    if as_json:
        say_json([rule_preview.row_json(row, failed) for row in importer.preview(morrow, files)])
    if failed:
        raise click.ClickException(
            f"Left as drafts, and in their files: {counted(len(failed), 'rule')}. "
            "Run this again, or mend them in the app's Inbox."
        )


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
@click.option("--yes", is_flag=True, help="Save all that are offered as drafts.")
@json_option
@scope_options
@pass_scope
def find(scope: Scope, path: str | None, limit: int, yes: bool, as_json: bool) -> None:
    """Find your corrections in past chats, and offer them as drafts.

    PATH is a ChatGPT or Claude.ai export, a transcript or a folder of them. Default: Claude Code's and Codex's own.
    """
    found = corrections.find_corrections(
        scope.morrow,
        *([path] if path else corrections.own_transcripts()),
        workspace=_workspace(scope),
        skipped=lambda error: warn(f"Skipped: {error}"),
        warn=warn,
        progress=show_progress,
    )
    offered = found[:limit]
    if as_json:
        say_json(
            [{key: getattr(c, key) for key in ("text", "times", "workspace", "prompt")} for c in offered]
        )
    else:
        rule_preview.show_corrections(offered, len(found))
    chosen = offered if yes else []
    if offered and not yes and not as_json and at_terminal():
        chosen = [offered[at] for at in rule_preview.ask_numbers("Keep which as drafts?", len(offered))]
    if ids := corrections.save_corrections(scope.morrow, chosen):
        warn(f"Saved {counted(len(ids), 'draft')}: {one_line(', '.join(ids), 200)}.")
        warn("Review them in the app's inbox, or approve one with `morrow approve ID`.")
    elif offered:
        warn("Nothing was saved.")


def offer_restore(scope: Scope, *, host: str = "", project: Path | None = None, yes: bool = False) -> bool:
    """Show what restoring would add to each file, and do it if the user agrees. False if there is no backup."""
    scope.morrow.scopes.follow(str(project or os.curdir))
    found, problems = mover.backups(scope.morrow, host, project), []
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
            mover.restore(scope.morrow, backup.path, cause=CAUSE)
        except InputError as error:
            problems.append(str(error))
            continue
        say(f"Restored {what}. The lessons stay in Morrow too.")
        if backup.paused:
            warn(f"Paused, but in force again through that file: {', '.join(backup.paused)}.")
    if problems:
        raise InputError("\n".join([*problems, "The backup is kept for `morrow rules restore`."]))
    return bool(found)


def _offer_move(
    scope: Scope,
    files: Sequence[discovery.RuleFile],
    *,
    move: bool,
    force: bool,
    asking: bool,
    tell: rule_review.Tell,
) -> None:
    for plan in importer.move_plans(scope.morrow, files):
        path, removal = plan.file.path, plan.removal
        if not (move or asking):
            warn(
                f"Assistants still read them all from {path}. --move takes out those that Morrow is sure to send."
            )
            continue
        if plan.gaps and not force:
            warn("\n  ".join([f"The rules stay in {path}, or some assistant would lose them:", *plan.gaps]))
            continue
        for reason in dict.fromkeys(plan.staying.values()):
            ids = [lesson_id for lesson_id, why in plan.staying.items() if why == reason]
            warn(f"Staying in {path.name}, since {reason}: {one_line(', '.join(ids), 150)} ({len(ids)}).")
        if removal is None:
            continue
        tell(removal.diff)
        for gap in plan.gaps:
            warn(gap)
        what = f"{counted(len(removal.move.cuts), 'rule')} out of {path}"
        if move or agrees(f"Move {what}?", default=False):
            mover.move_out(scope.morrow, removal, cause=CAUSE)
            tell(f"Moved {what}. `morrow rules restore` or `morrow disconnect` puts them back.")


def _workspace(scope: Scope) -> str | None:
    """None leaves it to each file."""
    return "" if scope.global_only else scope.workspace or None
