"""Lessons in files that others read: the team's file, and a block in AGENTS.md."""

from functools import partial
from pathlib import Path

from textual.content import Content

from morrow_tui.common.errors import InputError
from morrow_tui.morrow import Morrow
from morrow_tui.projects.team_changes import TeamChange
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.setup.proposition import Proposition, bullets
from morrow_tui.tui.shell import CAUSE, Done
from morrow_tui.tui.text import BAD, COOL, GOOD, MUTED, WARN, line, lines, plain, short_path

_STYLES = {"new": GOOD, "resumed": GOOD, "edited": COOL, "paused": WARN, "removed": BAD}


def team_changes(morrow: Morrow, workspace: str) -> Proposition:
    found = next((each for each in morrow.team.incoming(workspace) if each.changes or each.problem), None)
    if found is None:
        raise InputError("No change waits in the team's file.")
    title = f"Changes in {found.path.name}"
    if not found.changes:
        return Proposition(title, found.problem)

    def accept(job: Job) -> Done:
        accepted = morrow.team.accept(found, cause=CAUSE)
        undo = partial(morrow.team.undo, accepted.undo, cause=CAUSE) if accepted.undo else None
        return Done(accepted.summary, undo=undo)

    own = {change.pairing.lesson_id for change in found.changes}
    return Proposition(
        title,
        f"None of these acts until you accept. {found.problem}".strip(),
        [(plain(f"{change.kind:<9}", _STYLES[change.kind]), _described(change)) for change in found.changes],
        "accept all",
        accept,
        lambda: morrow.team.decline(found, cause=CAUSE),
        [entry for entry in morrow.snapshot().entries.values() if entry.id in own],
    )


def _described(change: TeamChange) -> Content:
    return lines(plain(change.rule, "bold"), *(plain(detail, MUTED) for detail in change.details))


def team_file(morrow: Morrow, workspace: str, path: Path | None = None) -> Proposition:
    """Starts sharing, or stops it."""
    if kept := morrow.team.file_of(workspace):

        def stop(job: Job) -> Done:
            morrow.team.stop_sharing(workspace, cause=CAUSE)
            undo = partial(morrow.team.share, workspace, kept, cause=CAUSE)
            return Done("Morrow no longer keeps the file current.", undo=undo)

        return Proposition(
            "Stop sharing?", f"{short_path(kept)} and your lessons both stay as they are.", (), "stop", stop
        )
    personal = morrow.team.personal_lessons()
    shared = [
        e for e in morrow.snapshot().entries.values() if e.workspace == workspace and e.id not in personal
    ]
    where = short_path(path) if path else "one file in the repository, for you to commit"
    return Proposition(
        "Share these lessons?",
        f"Morrow keeps these lessons, and those that you add here, in {where}. Your past prompts stay out of it, "
        "and so does a lesson on which you press P.",
        bullets([line(entry.rule) for entry in shared]),
        "share",
        lambda job: Done(
            morrow.team.share(workspace, path, cause=CAUSE),
            undo=partial(morrow.team.stop_sharing, workspace, cause=CAUSE),
        ),
        quotes=shared,
    )


def agents_block(morrow: Morrow, workspace: str, path: Path | None = None) -> Proposition:
    """Starts keeping the block, or takes it out."""

    def keep(job: Job) -> Done:
        target = morrow.rule_block.keep(workspace, path, cause=CAUSE)
        undo = partial(morrow.rule_block.drop, workspace, target, cause=CAUSE)
        return Done(f"Morrow keeps your rules current in {short_path(target)}.", undo=undo)

    def drop(job: Job) -> Done:
        files = morrow.rule_block.drop(workspace, cause=CAUSE)
        return Done(
            "The block is gone.",
            undo=lambda: [morrow.rule_block.keep(workspace, f, cause=CAUSE) for f in files],
        )

    if kept := morrow.rule_block.files(workspace):
        names = ", ".join(map(short_path, kept))
        return Proposition(
            "Take the block out?", f"The rest of {names} stays as it is.", (), "take it out", drop
        )
    intro = (
        f"For tools that only read a rule file, Morrow keeps {'this project’s' if workspace else 'your global'} live "
        f"rules in a marked block of {short_path(path) if path else 'AGENTS.md'}. The rest of the file stays as it is."
    )
    return Proposition("Keep your rules in a file?", intro, (), "keep them there", keep)
