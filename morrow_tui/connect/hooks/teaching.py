"""`morrow: CORRECTION`, and the `yes` or `no` that follows it."""

import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from morrow_tui.common.text import canonical, rule_name
from morrow_tui.connect.hooks import DEADLINE_SECONDS
from morrow_tui.connect.hooks.hook_call import HookCall
from morrow_tui.connect.hooks.launching import detach
from morrow_tui.domain import GLOBAL, Draft, Entry, Lesson
from morrow_tui.lessons.teaching import ORIGIN
from morrow_tui.scopes import scope_name

_WRITER = "morrow_tui.connect.hooks.writer"
_EVERYWHERE = re.compile(r"everywhere[\s:,]+", re.IGNORECASE)
_SPARE_SECONDS = 1.0
_NO_DRAFT = "No draft from this conversation is waiting. Teach one with `morrow: use pnpm, not npm`."


def correct(hook: HookCall, correction: str, earlier: list[str]) -> list[str]:

    everywhere = _EVERYWHERE.match(correction)
    correction = correction[everywhere.end() :] if everywhere else correction
    morrow, state, live = hook.morrow, hook.conversation.state, [*hook.live.entries.values()]
    if same := next((rule for rule in live if canonical(rule.rule) == canonical(correction)), None):
        state.subject = same.tag
        return [f"Morrow has that lesson already: {rule_name(same.rule)} is live."]
    draft = morrow.teacher.capture(correction, earlier, hook.event.workspace, everywhere=bool(everywhere))
    rival = morrow.reviewer.rival_of(correction, live)
    state.draft, state.approving = hook.conversation.told.fingerprint(draft.id), False
    state.rival, state.reverses = (rival.lesson.tag, rival.reversed) if rival else ("", False)
    if not draft.written:
        # The bank takes a moment, and then the user hears when the rule will be sent. A model takes too long.
        is_quick = morrow.settings.writer in ("", "bank")
        if not (is_quick and in_time(hook, lambda: morrow.teacher.write_captured(), share=0.5)):
            with suppress(OSError):  # The draft then waits in the inbox's writing queue.
                detach(_WRITER)
        draft = morrow.catalog.get_draft(draft.id)
    lesson = draft.lesson
    lines = [
        f"Morrow saved the draft {rule_name(lesson.rule, 120)} {place(lesson.workspace)}.",
        *effects(lesson),
    ]
    if outer := morrow.scopes.would_hide(lesson.workspace):
        lines.append(
            f"Once you approve it, this project is a workspace of its own, out of reach of the lessons of {outer}."
        )
    old = f"{rule_name(rival.lesson.rule)} {place(rival.lesson.workspace)}" if rival else ""
    if rival and rival.reversed:
        return [
            *lines,
            f"It seems to reverse {old}. `morrow: yes` replaces that rule, and `morrow: both` keeps both.",
        ]
    lines += [f"It is close to {old}. `morrow: replace` puts it in that rule's place."] if rival else []
    return [*lines, "`morrow: yes` makes it live, and `morrow: no` drops it."]


def approve(hook: HookCall, *, replace: bool) -> list[str]:
    morrow, state = hook.morrow, hook.conversation.state
    if (draft := waiting_draft(hook)) is None:
        return [_NO_DRAFT]
    old = next(iter(hook.by_tags([state.rival])), None) if replace else None
    state.rival, state.reverses, state.approving = old.tag if old else "", old is not None, True
    state.rival_revision, arguments = old.revision if old else 0, (draft.id, old.id if old else "")
    if in_time(hook, lambda: morrow.teacher.make_live(*arguments)):
        return outcome(hook) or ["The draft was changed meanwhile. `morrow: yes` tries again."]
    detach(_WRITER, *arguments)  # This process may be about to end, and the work with it.
    return [
        f"Morrow is still working on {rule_name(draft.lesson.rule)}. It goes live once it has passed the gates."
    ]


def outcome(hook: HookCall) -> list[str]:
    """What has come of `morrow: yes`, once. Nothing while it is still at work."""
    state, fingerprint = hook.conversation.state, hook.conversation.told.fingerprint
    if draft := waiting_draft(hook):
        if draft.report is None or draft.report.passed:
            return []
        state.approving = False
        refusal = f"The gates refused {rule_name(draft.lesson.rule)}. {' '.join(draft.report.reasons)}"
        return [refusal, "It waits in the Inbox: run `morrow` to mend its examples."]
    lessons = hook.morrow.snapshot().entries.values()
    new = next((e for e in lessons if fingerprint(e.id) == state.draft), None)
    new = new or next(
        (e for e in lessons if e.tag == state.rival and e.revision > state.rival_revision), None
    )
    state.draft, state.approving = "", False
    if new is None:
        return []
    replaced = new.tag == state.rival
    state.subject, state.owed = new.tag, [*state.owed, new.tag]
    state.undoable.append(["replace", new.tag, state.rival_revision] if replaced else ["teach", new.tag, 0])
    report = hook.morrow.catalog.gate_reports().get(new.id)
    return [
        f"{rule_name(new.rule)} is live {place(new.workspace)}{', in place of the old rule' if replaced else ''}.",
        *(
            [f"It is shared through {shared.name}."]
            if (shared := hook.morrow.team.file_of(new.workspace))
            else []
        ),
        *([f"It is weak. {' '.join(report.reasons)}"] if report and report.weak else []),
        "`morrow: undo` takes it back" + (", and `morrow: everywhere` widens it." if new.workspace else "."),
    ]


def decline(hook: HookCall) -> list[str]:

    if (draft := waiting_draft(hook)) is None:
        return [_NO_DRAFT]
    hook.morrow.eraser.discard_draft(draft.id, cause=ORIGIN)
    hook.conversation.state.draft = ""
    return [f"Morrow dropped the draft {rule_name(draft.lesson.rule)}."]


def waiting_draft(hook: HookCall) -> Draft | None:
    conversation = hook.conversation
    drafts = hook.morrow.catalog.list_drafts(None) if conversation.state.draft else []
    return next((d for d in drafts if conversation.told.fingerprint(d.id) == conversation.state.draft), None)


def effects(lesson: Lesson | Entry) -> list[str]:
    from morrow_tui.guards.describing import describe

    if lesson.always:
        told = "The model is told it in every conversation."
    else:
        told = (
            f"The model is told it, and reminded when it applies{f': {lesson.when}' if lesson.when else ''}."
        )
    return [told, *describe(lesson)]


def place(workspace: str) -> str:
    return "for every project" if workspace == GLOBAL else f"for {scope_name(workspace)}"


def in_time(hook: HookCall, work: Callable[[], object], share: float = 1.0) -> bool:
    """Whether the work was done before the host stops waiting. If not, it goes on."""
    errors: list[Exception] = []

    def attempt() -> None:
        try:
            work()
        except Exception as error:
            errors.append(error)

    worker = threading.Thread(target=attempt, daemon=True)
    worker.start()
    worker.join(max(share * (hook.started + DEADLINE_SECONDS - _SPARE_SECONDS - time.monotonic()), 0))
    if errors:
        raise errors[0]
    return not worker.is_alive()
