"""`morrow: import`: the assistant reads rule files or past chats in batches, and Morrow shows what came of them."""

import os
from collections.abc import Sequence
from itertools import accumulate

from morrow_tui.assistants.hosts import MAX_CONTEXT_BYTES
from morrow_tui.common.text import counted, one_line
from morrow_tui.connect.hooks.answers import MAX_SHOWN
from morrow_tui.connect.hooks.hook_call import ORIGIN, HookCall
from morrow_tui.connect.hooks.offers import in_full
from morrow_tui.connect.hooks.teaching import HOW_TO_PROPOSE, TAKEN, Said, in_time
from morrow_tui.conversation.state import Importing, Offered, Undoable
from morrow_tui.lessons.teaching import MENDING_ROUNDS
from morrow_tui.projects.rulefiles import batches, chats, importer
from morrow_tui.projects.rulefiles.batches import Batch, Piece
from morrow_tui.projects.rulefiles.changes import RuleChange
from morrow_tui.projects.rulefiles.files import looks_like_rule_file
from morrow_tui.projects.rulefiles.survey import Survey
from morrow_tui.scopes import project_root

_CHATS = ("chats", "past chats", "my chats")
_ASKED = (
    'With "morrow: import" the user has asked their tool Morrow to make lessons of {}, and would like you to write '
    "them. Each proposal is answered with the next batch, until none is left."
)
_SPARE_BYTES = 600
_PASSED_ON = 4000
"""The characters of a page, where it can only reach the user through the model."""
_LEFT_OUT_SHOWN = 40


def named(hook: HookCall, words: str) -> Importing | None:
    """What the words after `import` name. None if they are a correction, as in "import numpy as np"."""
    words = words.strip().strip("\"'`").removeprefix("@")
    if words.casefold() in _CHATS:
        return Importing(of_chats=True)
    if words.casefold().rstrip(".!") in ("", "rules"):
        return Importing()
    path = os.path.join(hook.event.folder, os.path.expanduser(words))
    is_a_name = os.path.exists(path) or (" " not in words and looks_like_rule_file(path))
    return Importing([path]) if is_a_name else None


def start(hook: HookCall, importing: Importing) -> Said:
    from morrow_tui.lessons.writer.requests import guide

    state, pieces = hook.conversation.state, list[Piece]()
    state.offered, state.awaited, state.proposed, state.importing = Offered(), "", [], importing

    def read() -> None:
        if not (importing.paths or importing.of_chats):
            changed = hook.morrow.rule_files.changed_files(hook.event.workspace)
            importing.paths = [project_root(os.path.realpath(hook.event.folder)), *changed]
        found = [] if hook.morrow.settings.shadow else _pieces(hook, afresh=True)
        if not importing.of_chats:
            hook.morrow.rule_files.read_literally(_survey(hook), but=found)
        pieces.extend(found)

    if not in_time(hook, read):
        return Said(["Morrow is still reading. Type that again in a moment."])
    if not pieces:
        return Said(show(hook))
    what = counted(len(pieces), "past message" if importing.of_chats else "passage")
    notes = [_ASKED.format(what), HOW_TO_PROPOSE, guide(topics=False)]
    room = MAX_CONTEXT_BYTES - _SPARE_BYTES - len("\n".join(notes).encode())
    lines = [f"Morrow has asked the assistant to read {what}. Nothing is live until you approve it."]
    return Said(lines, [*notes, _put(hook, Batch.first_of(_brief(hook), pieces, room))])


def take(hook: HookCall, text: str) -> tuple[str, list[str]]:
    """A proposal for the open batch. Returns the answer for the assistant, and the lines for the user."""
    from morrow_tui.lessons.proposals import ASSISTANT
    from morrow_tui.lessons.writer.proposal import Proposal
    from morrow_tui.lessons.writer.requests import to_mend
    from morrow_tui.models.chat import UnusableReplyError
    from morrow_tui.models.structured import parsed

    importing, known = _importing(hook), {_mark(hook, (p.workspace, p.key)): p for p in _pieces(hook)}
    batch = Batch("", {number: known[mark] for number, mark in importing.batch.items() if mark in known})
    try:
        failures, again = batch.take(parsed(text, Proposal), ASSISTANT), batches.MEND
    except UnusableReplyError as error:
        failures, again = [*error.problems], ""
    if failures and importing.attempts < MENDING_ROUNDS:
        importing.batch = {number: importing.batch[number] for number in batch.pieces}
        importing.attempts += 1
        return f"{TAKEN} {to_mend(failures, again)}"[: MAX_CONTEXT_BYTES // 2], []
    batch.give_up()
    if pieces := _pieces(hook):
        return f"{TAKEN} Here is the next batch. {_put(hook, Batch.first_of(_brief(hook), pieces))}", []
    importing.is_open = False
    done = (
        "That was all. Morrow has shown the result to the user, who alone can approve it. Say so in one line."
    )
    return f"{TAKEN} {done}", show(hook)


def at_stop(hook: HookCall) -> list[str]:
    """The turn has ended with a batch open."""
    importing, left = _importing(hook), counted(len(_pieces(hook)), "more")
    importing.is_open = False
    if importing.of_chats:
        said = f"The assistant did not read them all. `morrow: import chats` goes on with {left}."
    else:
        hook.morrow.rule_files.read_literally(_survey(hook))
        said = "The assistant did not read it all, so Morrow read the rest literally. `morrow: import` asks it again."
    return [said, *show(hook)] if hook.event.shows_messages else []


def show(hook: HookCall, *, more: bool = False) -> list[str]:
    """A page of what waits. With `more`, it goes on from those that have been shown."""
    state, changes = hook.main.state, _changes(hook)
    seen = state.offered.imported if more else []
    rest = [change for change in changes if _mark(hook, change) not in seen]
    lines = [] if more else _left_out(hook)
    room = (MAX_SHOWN if hook.event.shows_messages else _PASSED_ON) - _SPARE_BYTES - _size(lines)
    fitting = [change for change in rest if _size(change.lines()) <= room]
    count = sum(size <= room for size in accumulate(_size(change.lines()) for change in fitting))
    state.offered = Offered(imported=[*seen, *(_mark(hook, change) for change in fitting[:count])])
    lines += [line for change in fitting[:count] for line in change.lines()]
    if len(fitting) < len(rest):
        lines.append(
            f"Too long to show here: {counted(len(rest) - len(fitting), 'rule')}. Run `morrow` to review them."
        )
    shown = _shown(hook, changes)
    if not shown:
        return lines or ["There is nothing new to import."]
    ways = []
    if count < len(fitting):
        ways.append(f"`morrow: more` shows the next of {len(fitting) - count:,} more.")
    if all(change.only_adds for change in shown):
        ways.append(f"`morrow: yes` makes the {counted(len(shown), 'rule')} shown live.")
    else:
        ways.append(f"`morrow: accept` makes the {counted(len(shown), 'change')} shown.")
    return [*lines, " ".join([*ways, "`morrow: no` drops what is shown."])]


def show_guards(hook: HookCall) -> list[str]:
    """Those of what has been shown, down to their programs."""
    guarded = [change.lesson for change in _shown(hook, _changes(hook)) if change.stops]
    lines = [line for lesson in guarded for line in in_full(lesson)]
    count = sum(size <= MAX_SHOWN - _SPARE_BYTES for size in accumulate(_size([line]) for line in lines))
    if count < len(lines):
        return [*lines[:count], "Run `morrow` to see the rest."]
    return lines or ["None of these has a guard."]


def approve(hook: HookCall, *, only_adding: bool) -> list[str]:
    """A plain yes only adds. Changing or pausing a lesson takes `accept`."""
    state, changes = hook.conversation.state, _changes(hook)
    chosen = [c for c in _shown(hook, changes) if not c.problem and (c.only_adds or not only_adding)]
    if not chosen:
        return ["Nothing was approved.", *show(hook)]
    done = hook.morrow.rule_files.approve(chosen, cause=ORIGIN)
    state.offered = Offered()
    state.undoable.append([Undoable("import", done.undo)])
    hook.afterwards.append(hook.morrow.approver.finish_heads_in_background)
    lines = [f"{done.summary} `morrow: undo` takes that back."]
    if any(change not in chosen and not change.problem for change in changes):
        lines += show(hook, more=True)
    return lines


def decline(hook: HookCall) -> list[str]:
    shown = _shown(hook, _changes(hook))
    hook.morrow.rule_files.decline(shown, cause=ORIGIN)
    hook.conversation.state.offered = Offered()
    hook.conversation.state.undoable.append([Undoable("drop")])
    return [f"Morrow dropped {counted(len(shown), 'change')}. Your lessons stay as they are."]


def _put(hook: HookCall, batch: Batch) -> str:
    importing = _importing(hook)
    importing.batch = {number: _mark(hook, (p.workspace, p.key)) for number, p in batch.pieces.items()}
    importing.attempts, importing.is_open = 0, True
    return batch.text() if batch.pieces else 'To get the first batch, propose {"lessons": []}.'


def _importing(hook: HookCall) -> Importing:
    return hook.main.state.importing


def _brief(hook: HookCall) -> str:
    return chats.BRIEF if _importing(hook).of_chats else importer.BRIEF


def _survey(hook: HookCall) -> Survey:
    event = hook.event
    return hook.morrow.rule_files.survey(
        _importing(hook).paths, None if event.workspace == event.folder else event.workspace
    )


def _pieces(hook: HookCall, *, afresh: bool = False) -> list[Piece]:
    morrow = hook.morrow
    if _importing(hook).of_chats:
        project = morrow.scopes.workspace_for(hook.event.workspace)
        return morrow.past_chats.pieces(morrow.past_chats.of_project(project, afresh=afresh))
    return morrow.rule_files.pieces(_survey(hook))


def _changes(hook: HookCall) -> list[RuleChange]:
    morrow = hook.morrow
    if _importing(hook).of_chats:
        drafts = morrow.past_chats.drafts(hook.event.workspace)
        return morrow.rule_files.of_drafts([draft for draft in drafts if draft.written])
    return morrow.rule_files.changes(_survey(hook))


def _shown(hook: HookCall, changes: Sequence[RuleChange]) -> list[RuleChange]:
    """Those that are still just as the user saw them."""
    return [change for change in changes if _mark(hook, change) in hook.main.state.offered.imported]


def _left_out(hook: HookCall) -> list[str]:
    if _importing(hook).of_chats:
        return []
    survey = _survey(hook)
    rows = [row for row in survey.rows if row.kind == "other"]
    lines = [one_line(note, 300) for note in survey.notes[:3]]
    for file in survey.files[:3]:
        numbers = [str(row.passage.line) for row in rows if row.file is file]
        if numbers:
            listed = ", ".join(numbers[:_LEFT_OUT_SHOWN]) + " and more" * (len(numbers) > _LEFT_OUT_SHOWN)
            lines.append(f"Left out of {file.path.name} as no rule, by line: {listed}.")
    return lines


def _mark(hook: HookCall, value: RuleChange | tuple[str, str]) -> str:
    if isinstance(value, RuleChange):
        lesson = value.lesson
        return hook.main.fingerprint(
            repr((value.action, lesson.id, lesson.rule, lesson.guards, lesson.overrides))
        )
    return hook.main.fingerprint(repr(value))


def _size(lines: Sequence[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)
