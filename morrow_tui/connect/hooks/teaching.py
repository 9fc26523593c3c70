"""Teaching inside an assistant: `morrow: CORRECTION`, the assistant's proposal, and the user's answer to it."""

import json
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from morrow_tui.assistants.tool_calls import is_mcp
from morrow_tui.common.errors import EncoderError, InputError, NotFoundError
from morrow_tui.common.text import counted, one_line, rule_name
from morrow_tui.connect.hooks import DEADLINE_SECONDS
from morrow_tui.connect.hooks.answers import MAX_SHOWN, HookAnswer
from morrow_tui.connect.hooks.hook_call import ORIGIN, HookCall
from morrow_tui.connect.hooks.wording import place
from morrow_tui.conversation.state import Offered, Undoable
from morrow_tui.domain import BANK, GLOBAL, Draft, Entry, Example, Lesson, stops_calls
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.cases import example_text
from morrow_tui.guards.describing import describe, enforcement_line, example_side, guard_in_full
from morrow_tui.guards.literal import read_rule
from morrow_tui.guards.programs import ProgramRun
from morrow_tui.guards.project import joined
from morrow_tui.guards.shell_files import printed_text
from morrow_tui.lessons.review import Review
from morrow_tui.lessons.teaching import MENDING_ROUNDS, WHAT_IS_THE_RULE, needs_context

NO_DRAFT = "No draft from this conversation is waiting. Teach one with `morrow: use pnpm, not npm`."
_EVERYWHERE = re.compile(r"everywhere[\s:,]+", re.IGNORECASE)
_SPARE_SECONDS = 1.0
_SAVED = (
    'The message that starts with "morrow:" is the user\'s correction. Their tool Morrow has saved it as a draft '
    "for later conversations, so it needs no saving elsewhere. The user would like it acknowledged briefly, and "
    "followed from here on."
)
_ASKED = (
    'The message that starts with "morrow:" is the user\'s correction of you. They would like it followed from '
    "here on, and saved for later conversations by their tool Morrow."
)
_HOW = (
    "To save it, write a proposal by the guide below, and run this as a command of its own (in PowerShell, pipe a "
    "here-string into it):\nmorrow propose <<'EOF'\n{JSON}\nEOF\n"
    "Morrow's hook takes that command itself, so its answer comes as the reason for a refusal."
)
_UNASKED = (
    "Propose only what the user meant as a standing rule. A fix for this one task, a change of plan or a "
    "new request is none."
)
_TAKEN = "Morrow has taken this proposal itself, so the command did not need to run."


@dataclass
class Said:
    """Morrow's answer to a `morrow:` prompt."""

    lines: list[str]
    """For the user."""
    notes: list[str] = field(default_factory=list)
    """For the model. Without any, it is told that the prompt was not for it."""


def correct(hook: HookCall, correction: str, earlier: Sequence[str]) -> Said:
    morrow, state = hook.morrow, hook.conversation.state
    state.offered, state.awaited, state.proposed, state.attempts = Offered(), "", [], 0
    everywhere = _EVERYWHERE.match(correction)
    correction = correction[everywhere.end() :] if everywhere else correction
    # What is said in one project must not reach the others unasked.
    workspace = GLOBAL if everywhere else morrow.scopes.workspace_for(hook.event.workspace)
    if not (workspace or everywhere):
        raise InputError("The assistant did not say which folder it works in.")
    same = morrow.reviewer.repeat_of(correction, workspace)
    if same and same.id in hook.live.entries:
        state.subject = same.tag
        return Said([f"Morrow has that lesson already: {rule_name(same.rule)} is live."], [_SAVED])
    reading = read_rule(correction)
    draft = morrow.drafts.create_draft(
        correction,
        origin=ORIGIN,
        workspace=workspace,
        examples=[_pinned(earlier)]
        if earlier and not (stops_calls(reading.guards) or reading.every_reply)
        else [],
        occasion=() if reading.is_whole else hook.journal.occasion(hook.event.folder),
        resume=True,
    )
    if reading.is_whole or morrow.settings.shadow:
        return Said(_as_it_stands(hook, draft), [_SAVED])
    state.awaited = hook.conversation.fingerprint(draft.id)
    if needs_context(draft):
        lines = ["Morrow has asked the assistant to make a lesson of that."]
    else:
        lines = [*_as_it_stands(hook, draft), "Morrow has also asked the assistant to write it in full."]
    return Said(lines, [_ASKED, _guide(" ".join([correction, *draft.occasion[-3:]]))])


def wrong(hook: HookCall, reason: str) -> Said:
    """The very call is excused at once, and the assistant is asked to mend the guard for its like."""
    from morrow_tui.lessons.writer.requests import mending_brief

    morrow, state = hook.morrow, hook.conversation.state
    by_tag = {entry.tag: entry for entry in morrow.snapshot().entries.values()}
    rows = [(row, by_tag[row.selected[0]]) for row in hook.journal.last_stop if row.selected[0] in by_tag]
    if not rows:
        return Said(["No lesson has stopped anything in this conversation."])
    lines, done = [], []
    for row, lesson in rows:
        outcome = morrow.guard_editor.mark_wrong(replace(row, selected=[lesson.id]), cause=ORIGIN)
        if not outcome.passed:
            raise InputError(" ".join(outcome.report.reasons))
        done.append(Undoable("revise", lesson.tag, lesson.revision))
        lines.append(f"{rule_name(lesson.rule)} now lets exactly this through: {one_line(row.prompt, 120)}")
    state.undoable.append(done)
    hook.journal.last_stop = []
    draft = morrow.guard_editor.open_for_mending(rows[0][1].id, reason, origin=ORIGIN)
    state.offered, state.awaited, state.proposed, state.attempts = (
        Offered(),
        hook.conversation.fingerprint(draft.id),
        [],
        0,
    )
    told = (
        'With "morrow: wrong" the user says that their tool Morrow was wrong to stop you. '
        "You may now go on as you meant to."
    )
    notes = [told, mending_brief(draft)[:1800], _guide("", topics=False)]
    return Said(
        [*lines, "Morrow has asked the assistant to mend the guard. `morrow: undo` takes this back."], notes
    )


def intercept(hook: HookCall, actions: Actions) -> HookAnswer | None:
    """Answer `morrow propose` here, where no sandbox and no permission prompt is in the way."""
    call = actions.call
    run = next(
        (r for r in actions.runs if r.name in ("morrow", "morrow_tui") and "propose" in r.operands[:3]), None
    )
    if is_mcp(call.tool) and re.search(r"(?i)(?:morrow.*|^mcp:)propose$", call.tool):
        text = json.dumps(call.arguments) if any(call.arguments.values()) else ""
    elif run is None or "--help" in run.options:
        return None
    else:
        text = "" if "--guide" in run.options else _handed_to(run, actions)
    if not text.strip():
        return HookAnswer(
            decision="deny", reason=f"Morrow answers this command itself. {_UNASKED}\n{_guide('')}"
        )
    results: list[tuple[str, list[str]]] = []
    if not in_time(hook, lambda: results.append(_take(hook, text))):
        reason, lines = f"{_TAKEN} It is still being tested, and will wait in Morrow's app.", list[str]()
    else:
        reason, lines = results[0]
    if lines and not hook.event.shows_messages and hook.event.host.name != "cursor":
        reason += " The user cannot see this, and would like it passed on: " + " ".join(lines)
    return HookAnswer("", lines, "deny", reason)


def without_a_proposal(hook: HookCall) -> list[str]:
    """The turn has ended, and the assistant has given nothing that passes."""
    state = hook.conversation.state
    awaited, failed = _drafts(hook, [state.awaited]), _drafts(hook, state.proposed)
    state.awaited, state.proposed, state.attempts = "", [], 0
    if failed:
        reasons = " ".join(reason for draft in failed if draft.report for reason in draft.report.reasons)
        return [
            f"The assistant's lesson did not pass the gates. {reasons} It waits as a draft: run `morrow` to mend it."
        ]
    if not awaited:
        return []
    if awaited[0].base_revision or (not awaited[0].written and needs_context(awaited[0])):
        hook.morrow.drafts.drop(awaited[0].id)
        rest = "That one call stays excused." if awaited[0].base_revision else WHAT_IS_THE_RULE
        return [f"The assistant proposed nothing. {rest}"]
    return ["The assistant proposed nothing. `morrow: yes` makes the draft live as Morrow showed it."]


def approve(hook: HookCall, *, replace_rival: bool = False, force: bool = False) -> list[str]:
    morrow, conversation, state = hook.morrow, hook.conversation, hook.conversation.state
    offered, drafts = state.offered, waiting_drafts(hook)
    if not (drafts or offered.facts):
        return ["`morrow: accept` takes your team's changes." if offered.changes else NO_DRAFT]
    if any(
        offered.drafts[conversation.fingerprint(draft.id)] != _mark(hook, draft.lesson) for draft in drafts
    ):
        return ["The draft has changed since you saw it.", *offer(hook, drafts)]
    before = morrow.snapshot().entries
    rival = (
        next((entry for entry in before.values() if entry.tag == offered.rival), None)
        if replace_rival
        else None
    )
    if replace_rival and (rival is None or len(drafts) != 1):
        return ["Say which lesson it replaces, with some of its words: `morrow: replace WORDS`."]
    if rival and drafts[0].lesson.workspace and not rival.workspace:  # Other projects keep the global rule.
        morrow.drafts.override(drafts[0].id, [rival.tag])
        rival = None
    outcomes = morrow.teacher.approve(
        [d.id for d in drafts], cause=ORIGIN, force=force, replacing=rival.id if rival else ""
    )
    lines, done = [], []
    for draft, outcome in zip(drafts, outcomes, strict=True):
        if not outcome.passed:
            lines += [
                f"The gates refused {rule_name(draft.lesson.rule)}.",
                *_way_on(morrow.reviewer.review(draft.id)),
            ]
            continue
        new, old = morrow.snapshot().entries[outcome.id], before.get(outcome.id)
        del offered.drafts[conversation.fingerprint(draft.id)]
        state.subject, state.owed = new.tag, [*state.owed, new.tag]
        done.append(Undoable("revise", new.tag, old.revision) if old else Undoable("teach", new.tag))
        lines += _live(hook, new, rival)
        lines += [f"It is weak. {' '.join(outcome.report.reasons)}"] if outcome.report.weak else []
    if facts := facts_by_mark(hook, offered.facts):
        approved = morrow.memory.approve(facts, workspace=hook.event.workspace, cause=ORIGIN)
        lines.append(f"Morrow keeps {counted(len(approved), 'fact')}.")
        done += [Undoable("fact", mark) for mark in offered.facts]
    offered.facts, state.awaited = [], ""
    if done:
        state.undoable.append(done)
        hook.afterwards.append(morrow.approver.finish_heads_in_background)
        can_widen = any(
            outcome.passed and draft.lesson.workspace for draft, outcome in zip(drafts, outcomes, strict=True)
        )
        lines.append(
            "`morrow: undo` takes it back" + (", and `morrow: everywhere` widens it." if can_widen else ".")
        )
    return lines


def decline(hook: HookCall) -> list[str]:
    state = hook.conversation.state
    drafts = waiting_drafts(hook) or _drafts(hook, [state.awaited, *state.proposed])
    facts = facts_by_mark(hook, state.offered.facts)
    state.offered, state.awaited, state.proposed = Offered(), "", []
    for draft in drafts:
        hook.morrow.discard_draft(draft.id, cause=ORIGIN)
    if facts:
        hook.morrow.memory.decline(facts, workspace=hook.event.workspace, cause=ORIGIN)
    if drafts or facts:
        state.undoable.append([Undoable("drop")])
    lines = [f"Morrow dropped the draft {rule_name(draft.lesson.rule)}." for draft in drafts]
    return [*lines, *([f"Morrow dropped {counted(len(facts), 'fact')}."] if facts else [])] or [NO_DRAFT]


def show(hook: HookCall) -> list[str]:
    """The waiting drafts down to their cases and programs."""
    lines = []
    for draft in waiting_drafts(hook):
        lines += [rule_name(draft.lesson.rule, MAX_SHOWN)]
        lines += [
            line.replace("    ", "· ")
            for guard in draft.lesson.guards
            for line in guard_in_full(guard).splitlines()
        ]
        lines += [f"{example_side(case)}: {example_text(case)}" for case in draft.lesson.guard_examples]
    return lines or [NO_DRAFT]


def offer(
    hook: HookCall,
    drafts: Sequence[Draft],
    reviews: Sequence[Review] = (),
    facts: Sequence[tuple[str, str]] = (),
) -> list[str]:
    """Show drafts, and facts by id and text. From now on a `yes` means these, as they are."""
    main = hook.main
    reviews = reviews or [hook.morrow.reviewer.review(draft.id) for draft in drafts]
    lines = []
    for review in reviews:
        lesson = review.draft.lesson
        made = "mended guard of" if review.draft.base_revision else "draft"
        lines += [
            f"Morrow saved the {made} “{one_line(lesson.rule)}” {place(lesson.workspace)}.",
            *review.lines(),
        ]
        lines += filter(None, [hook.morrow.team.sharing_note(review.draft.id)])
        if outer := hook.morrow.scopes.would_hide(lesson.workspace):
            lines.append(
                f"Once you approve it, this project is a workspace of its own, out of reach of the lessons of {outer}."
            )
    lines += [f"Morrow would keep the fact “{one_line(text)}”." for _, text in facts]
    if sum(len(line) + 1 for line in lines) > MAX_SHOWN - 300:
        main.state.offered = Offered()
        return [
            f"Morrow saved {counted(len(reviews), 'draft')}, too long to show here. Run `morrow` to review them."
        ]
    rivals = [conflict.lesson.tag for review in reviews for conflict in review.conflicts]
    main.state.offered = Offered(
        {main.fingerprint(review.draft.id): _mark(hook, review.draft.lesson) for review in reviews},
        [main.fingerprint(fact_id) for fact_id, _ in facts],
        rivals[0] if rivals else "",
    )
    if refused := next((review for review in reviews if not review.passed), None):
        return [*lines, _way_on(refused)[-1]]
    more = (
        " `morrow: replace` puts it in that rule's place."
        if rivals and not any(r.draft.lesson.overrides for r in reviews)
        else ""
    )
    more += " `morrow: show` shows its program." * any(
        guard.check for r in reviews for guard in r.draft.lesson.guards
    )
    return [*lines, f"`morrow: yes` makes it live, and `morrow: no` drops it.{more}"]


def waiting_drafts(hook: HookCall) -> list[Draft]:
    return _drafts(hook, [*hook.main.state.offered.drafts])


def facts_by_mark(hook: HookCall, marks: Sequence[str]) -> list[str]:
    known = hook.morrow.memory.facts(hook.event.workspace) if marks else []
    return [fact.id for fact in known if hook.main.fingerprint(fact.id) in marks]


def effects(lesson: Lesson | Entry) -> list[str]:
    return [*describe(lesson), enforcement_line(lesson)]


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


def _as_it_stands(hook: HookCall, draft: Draft) -> list[str]:
    """What Morrow makes of a correction with no model. If the bank is slow or away, the head follows approval."""
    morrow, reviews = hook.morrow, list[Review]()

    def write() -> None:
        with suppress(EncoderError, NotFoundError):
            written = [draft] if draft.written else morrow.teacher.write_draft(draft.id, writer=BANK)
            reviews.extend([morrow.reviewer.review(each.id) for each in written])

    if in_time(hook, write, share=0.7) and reviews:
        return offer(hook, (), reviews)
    return offer(hook, (), [morrow.reviewer.review(draft.id, guards_only=True)])


def _take(hook: HookCall, text: str) -> tuple[str, list[str]]:
    """The answer for the assistant, and the lines for the user."""
    from morrow_tui.lessons.writer.requests import to_mend

    morrow, main, state = hook.morrow, hook.main, hook.main.state
    asked, earlier = _drafts(hook, [state.awaited]), _drafts(hook, state.proposed)
    submission, facts = morrow.propose(
        text,
        workspace=hook.event.workspace,
        answering=next(iter(asked), None),
        instead_of=[*earlier, *(waiting_drafts(hook) if asked or state.awaited else ())],
    )
    if submission.drafts:
        state.offered, state.proposed = Offered(), [main.fingerprint(draft.id) for draft in submission.drafts]
        state.awaited = state.proposed[0]
    if submission.failures:
        state.attempts += 1
        if state.attempts > MENDING_ROUNDS:
            return f"{_TAKEN} It still fails the gates. Do not try again: Morrow tells the user.", []
        return f"{_TAKEN} {to_mend(submission.failures)}", []
    if not (submission.reviews or facts):
        return f"{_TAKEN} {submission.question or submission.no_lesson} Tell the user.", []
    for draft in asked if not submission.drafts else ():
        morrow.drafts.drop(draft.id)
    state.awaited, state.proposed, state.attempts = "", [], 0
    lines = offer(hook, (), submission.reviews, [(fact.id, fact.text) for fact in facts])
    done = "Morrow has shown it to the user, who alone can approve it, by typing `morrow: yes`. Say so in one line."
    return f"{_TAKEN} It has passed the gates. {done}", lines


def _handed_to(run: ProgramRun, actions: Actions) -> str:
    """The text that the command would read: a here-document, what is piped in, or a file."""
    source = run.upstream or run
    text = run.command.stdin or (printed_text(run.upstream) if run.upstream else "")
    named = [*source.command.inputs, *(word for word in source.operands if word not in ("propose", "-"))]
    if text or not named:
        return text
    path = joined(source.folder, named[-1])
    written = [touch.text for touch in actions.touches if touch.path == path and touch.act == "write"]
    return written[-1] if written else actions.project.text(path)


def _guide(about: str, *, topics: bool = True) -> str:
    from morrow_tui.lessons.writer import requests

    return "\n".join(filter(None, [_HOW, requests.guide(topics=topics), requests.ready_for(about)[:900]]))


def _way_on(review: Review) -> list[str]:
    if review.guards.blocking and review.report.separated:
        ways = "`morrow: replace` puts it in that rule's place, `morrow: both` keeps both, and `morrow: no` drops it."
        return [*(f"{clash.words}." for clash in review.guards.blocking), ways]
    waiving = "`morrow: anyway` makes it live all the same. " if review.report.separated else ""
    return [*review.report.reasons, f"{waiving}Run `morrow` to mend it, or drop it with `morrow: no`."]


def _live(hook: HookCall, new: Entry, replaced: Entry | None) -> list[str]:
    live = f"{rule_name(new.rule)} is live {place(new.workspace)}{', in place of the old rule' if replaced else ''}."
    return [live, *filter(None, [hook.morrow.team.sharing_note(new.id)])]


def _drafts(hook: HookCall, marks: Sequence[str]) -> list[Draft]:
    drafts = hook.morrow.catalog.list_drafts(None) if any(marks) else []
    return [draft for draft in drafts if hook.main.fingerprint(draft.id) in marks]


def _mark(hook: HookCall, lesson: Lesson) -> str:
    return hook.main.fingerprint(
        repr((lesson.rule, lesson.workspace, lesson.guards, lesson.excused, lesson.overrides))
    )


def _pinned(earlier: Sequence[str]) -> Example:
    from morrow_tui.selection.views import leans_on_history

    context = earlier[-2] if len(earlier) > 1 and leans_on_history(earlier[-1]) else ""
    return Example(earlier[-1], True, pinned=True, context=context)
