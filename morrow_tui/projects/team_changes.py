"""What a team file would change on this machine, in words."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import counted, one_line, revealed
from morrow_tui.domain import Guard, Lesson
from morrow_tui.guards.describing import enforcement_line, guard_line
from morrow_tui.projects import git, team_format, team_sync
from morrow_tui.projects.team_sync import Pairing
from morrow_tui.projects.team_tables import lesson_of
from morrow_tui.runtime import Runtime

ChangeKind = Literal["new", "edited", "paused", "resumed", "removed"]
_SHOWN_IN_WORDS = {
    "rule",
    "when",
    "always",
    "paused",
    "globs",
    "commands",
    "holds",
    "guards",
    "topics",
    "unenforced",
}


@dataclass(frozen=True)
class TeamChange:
    kind: ChangeKind
    rule: str
    details: tuple[str, ...]
    pairing: Pairing

    @property
    def id(self) -> str:
        return self.pairing.key

    def lines(self) -> list[str]:
        first = f"{self.kind:8} {one_line(self.id, 60)}: {_indented(self.rule)}"
        return [first, *(f"{'':9}{_indented(detail)}" for detail in self.details)]


@dataclass(frozen=True)
class Incoming:
    """What waits in one file. Accepting applies exactly this, even if the file has changed again."""

    workspace: str
    path: Path
    changes: tuple[TeamChange, ...] = ()
    problem: str = ""
    elsewhere: tuple[str, ...] = ()
    """Shared lessons that have never been in the file on this branch. They are not removals."""

    @property
    def summary(self) -> str:
        """One line, with no word of any rule in it: none of them is accepted yet."""
        if counts := Counter(change.kind for change in self.changes):
            kinds = ", ".join(f"{number} {kind}" for kind, number in counts.items())
            return f"Lessons in {one_line(self.path.name)}: {kinds}."
        return f"{one_line(self.path.name)} cannot be used as it is." if self.problem else ""

    @property
    def digest(self) -> str:
        """Tells whether this is still what the user was shown."""
        return team_format.digest([(change.lines(), change.pairing.theirs) for change in self.changes])

    def lines(self) -> list[str]:
        return [*self.problem.splitlines(), *(line for change in self.changes for line in change.lines())]

    def only(self, ids: list[str]) -> "Incoming":
        return replace(self, changes=tuple(change for change in self.changes if change.id in ids))


def incoming_of(runtime: Runtime, workspace: str, path: Path) -> Incoming:
    try:
        with runtime.store.read() as reader:
            found = team_sync.compare(reader, workspace, path)
    except InputError as error:
        return Incoming(workspace, path, problem=str(error))
    pending = [pairing for pairing in found.pairings if pairing.is_pending or pairing.theirs is None]
    gone = [pairing for pairing in pending if pairing.theirs is None]
    elsewhere = _never_on_this_branch(gone, path)
    changes, problems = [], []
    for pairing in (pairing for pairing in pending if pairing not in elsewhere):
        try:
            changes.append(_change(pairing, str(path)))
        except InputError as error:
            problems.append(str(error))
    lesson_ids = tuple(pairing.lesson_id for pairing in elsewhere)
    return Incoming(workspace, path, tuple(changes), "\n".join(problems[:5]), lesson_ids)


def _never_on_this_branch(gone: list[Pairing], path: Path) -> list[Pairing]:
    history = git.lines_ever_in(Path(os.path.realpath(path)), "[") if gone else None
    if history is None:
        return []
    slots = {*map(team_format.digest, team_format.keys_among(history))}
    return [pairing for pairing in gone if pairing.slot not in slots]


def _change(pairing: Pairing, source: str) -> TeamChange:
    mine, merged = pairing.mine, pairing.merged
    if mine and pairing.theirs is None:
        return TeamChange("removed", mine["rule"], ("It is paused here, and not erased.",), pairing)
    lesson = lesson_of(pairing.key, merged, source)
    after = _behaviour(lesson, merged)
    if mine is None:
        return TeamChange("new", lesson.rule, tuple(after), pairing)
    fields = {field for field in pairing.differences if merged.get(field) != mine.get(field)}
    clashes = sorted(fields & pairing.my_edits)
    if fields == {"paused"} and merged.get("paused"):
        return TeamChange("paused", lesson.rule, (), pairing)
    if fields == {"paused"}:
        return TeamChange("resumed", lesson.rule, tuple(after), pairing)
    before = _behaviour(lesson_of(pairing.key, mine, source), mine)
    details = [f"Was: {mine['rule']}"] if "rule" in fields else []
    details += [f"- {line}" for line in before if line not in after]
    details += [f"+ {line}" for line in after if line not in before]
    if unsaid := sorted(fields - _SHOWN_IN_WORDS if details else fields):
        details.append(f"Changed: {one_line(', '.join(unsaid).replace('_', ' '), 200)}.")
    if clashes:
        details.append(f"This replaces your own edit of: {', '.join(clashes)}. The history keeps yours.")
    return TeamChange("edited", lesson.rule, tuple(details), pairing)


def _behaviour(lesson: Lesson, table: team_format.Table) -> list[str]:
    prompts = len(lesson.texts(positive=True))
    fires_on = [*lesson.topics, *table.get("situations", ())]
    if prompts:
        fires_on.append(f"prompts like its {counted(prompts, 'example')}")
    lines = {
        "Always on.": lesson.always,
        f"When: {lesson.when}": lesson.when and not lesson.always,
        f"Fires on: {one_line(', '.join(fires_on))}.": fires_on and not lesson.always,
        **dict.fromkeys(map(_in_full, lesson.guards), True),
        f"Not enforced: {lesson.unenforced}": lesson.unenforced,
        # A ban whose guard has been cut from the file reads the same as one that acts.
        enforcement_line(lesson): not any(guard.stops for guard in lesson.guards),
        "Paused.": table.get("paused"),
    }
    return [line for line, applies in lines.items() if applies]


def _in_full(guard: Guard) -> str:
    """A label is its author's word and a long list is cut short, so all that acts is spelt out below them."""
    lines = [guard_line(guard)]
    for name, patterns in (("Patterns", guard.patterns), ("Unless", guard.unless), ("Files", guard.files)):
        if patterns and (guard.label or not all(pattern in lines[0] for pattern in patterns)):
            lines.append(f"{name} ({guard.kind}): {', '.join(map(revealed, patterns))}")
    if guard.check:
        lines += ["Decided by this program:", *(f"  {line}" for line in guard.check.splitlines())]
    return "\n".join(lines)


def _indented(text: str) -> str:
    return text.replace("\n", f"\n{'':11}")
