"""Teaching inside an assistant: `morrow: CORRECTION`, `morrow: wrong`, and the assistant's proposal."""

import json
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from morrow_tui.assistants.tool_calls import is_mcp
from morrow_tui.common.errors import EncoderError, InputError, NotFoundError
from morrow_tui.common.text import one_line, rule_name
from morrow_tui.connect.hooks import DEADLINE_SECONDS
from morrow_tui.connect.hooks.answers import HookAnswer
from morrow_tui.connect.hooks.hook_call import ORIGIN, HookCall
from morrow_tui.connect.hooks.offers import drafts_by_mark, offer, waiting_drafts
from morrow_tui.conversation.state import Offered, Undoable
from morrow_tui.domain import BANK, GLOBAL, Draft, Example, stops_calls
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.cases import example_line
from morrow_tui.guards.literal import read_rule
from morrow_tui.guards.programs import ProgramRun
from morrow_tui.guards.project import joined
from morrow_tui.guards.shell_files import printed_text
from morrow_tui.guards.steps import example_in
from morrow_tui.lessons.review import Review
from morrow_tui.lessons.teaching import MENDING_ROUNDS, WHAT_IS_THE_RULE, needs_context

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
HOW_TO_PROPOSE = (
    "To save it, write a proposal by the guide below, and run this as a command of its own (in PowerShell, pipe a "
    "here-string into it):\nmorrow propose <<'EOF'\n{JSON}\nEOF\n"
    "Morrow's hook takes that command itself, so its answer comes as the reason for a refusal."
)
_UNASKED = (
    "Propose only what the user meant as a standing rule. A fix for this one task, a change of plan or a "
    "new request is none."
)
TAKEN = "Morrow has taken this proposal itself, so the command did not need to run."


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
        return Said(["No stop by a lesson is there to be excused."])
    lines, done, steps = [], [], list[str]()
    for row, lesson in rows:
        row = replace(row, selected=[lesson.id])
        if morrow.guard_editor.is_about_order(row):
            # The same call is a breach after other steps, so it cannot be excused for good.
            state.allowed, state.allowed_until = state.offences, hook.conversation.told.turn + 1
            steps = [*hook.journal.occasion(hook.event.folder)[-10:], example_line(example_in(row))]
            done.append(Undoable("allow"))
            lines.append(f"{rule_name(lesson.rule)} lets this through once: {one_line(row.prompt, 120)}")
            continue
        outcome = morrow.guard_editor.mark_wrong(row, cause=ORIGIN)
        if not outcome.passed:
            raise InputError(" ".join(outcome.report.reasons))
        done.append(Undoable("revise", lesson.tag, outcome.revision))
        lines.append(
            f"{rule_name(lesson.rule)} now lets exactly this through here: {one_line(row.prompt, 120)}"
        )
    state.undoable.append(done)
    hook.journal.last_stop = []
    state.offered, state.awaited, state.proposed, state.attempts = Offered(), "", [], 0
    told = (
        'With "morrow: wrong" the user says that their tool Morrow was wrong to stop you. '
        "You may now go on as you meant to."
    )
    for pending in (d for d in morrow.catalog.list_drafts(None) if d.id == rows[0][1].id):
        if pending.origin != ORIGIN:  # The user's own edit is not the assistant's to write over.
            return Said([*lines, "`morrow: undo` takes this back."], [told])
        morrow.drafts.drop(pending.id)
    draft = morrow.guard_editor.open_for_mending(rows[0][1].id, reason, origin=ORIGIN, steps=steps)
    state.awaited = hook.conversation.fingerprint(draft.id)
    notes = [told, mending_brief(draft)[:1800], _guide("", topics=False)]
    return Said(
        [*lines, "Morrow has asked the assistant to mend the guard. `morrow: undo` takes this back."], notes
    )


def intercept(
    hook: HookCall, actions: Actions, take: Callable[[HookCall, str], tuple[str, list[str]]] | None = None
) -> HookAnswer | None:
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
        if not text.strip() and "--guide" not in run.options and run.operands[-1] not in ("propose", "-"):
            return HookAnswer(decision="deny", reason=f"Morrow found no proposal in {run.operands[-1]}.")
    if not text.strip():
        return HookAnswer(
            decision="deny", reason=f"Morrow answers this command itself. {_UNASKED}\n{_guide('')}"
        )
    results: list[tuple[str, list[str]]] = []
    if not in_time(hook, lambda: results.append((take or _take)(hook, text))):
        reason, lines = f"{TAKEN} It is still being tested, and will wait in Morrow's app.", list[str]()
    else:
        reason, lines = results[0]
    if lines and not hook.event.shows_messages and hook.event.host.name != "cursor":
        reason += " The user cannot see this, and would like it passed on: " + " ".join(lines)
    return HookAnswer("", lines, "deny", reason)


def without_a_proposal(hook: HookCall) -> list[str]:
    """The turn has ended, and the assistant has given nothing that passes."""
    state = hook.conversation.state
    awaited, failed = drafts_by_mark(hook, [state.awaited]), drafts_by_mark(hook, state.proposed)
    state.awaited, state.proposed, state.attempts = "", [], 0
    if failed:
        return ["The assistant's lesson did not pass the gates.", *offer(hook, failed)]
    if not awaited:
        return []
    if awaited[0].base_revision or (not awaited[0].written and needs_context(awaited[0])):
        hook.morrow.drafts.drop(awaited[0].id)
        rest = "The guard stays as it is." if awaited[0].base_revision else WHAT_IS_THE_RULE
        return [f"The assistant proposed nothing. {rest}"]
    return ["The assistant proposed nothing. `morrow: yes` makes the draft live as Morrow showed it."]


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
    asked, earlier = drafts_by_mark(hook, [state.awaited]), drafts_by_mark(hook, state.proposed)
    submission, facts = morrow.propose(
        text,
        workspace=hook.event.workspace,
        answering=next(iter(asked), None),
        instead_of=[*earlier, *(waiting_drafts(hook) if asked or state.awaited else ())],
    )
    left = [draft for draft in waiting_drafts(hook) if draft.id not in (d.id for d in submission.drafts)]
    if submission.drafts:
        state.offered, state.proposed = Offered(), [main.fingerprint(draft.id) for draft in submission.drafts]
        state.awaited = state.proposed[0]
    if submission.failures:
        state.attempts += 1
        if state.attempts > MENDING_ROUNDS:
            return f"{TAKEN} It still fails the gates. Do not try again: Morrow tells the user.", []
        return f"{TAKEN} {to_mend(submission.failures)}", []
    if submission.question and not (submission.reviews or facts):
        for draft in filter(needs_context, asked):
            morrow.drafts.drop(draft.id)
        state.awaited = ""
        return f"{TAKEN} Ask the user your question, and propose again once they have answered.", []
    if not (submission.reviews or facts):
        return f"{TAKEN} {submission.no_lesson} Tell the user.", []
    for draft in asked if not submission.drafts else ():
        morrow.drafts.drop(draft.id)
    state.awaited, state.proposed, state.attempts = "", [], 0
    lines = offer(hook, (), submission.reviews, [(fact.id, fact.text) for fact in facts])
    lines += [f"That leaves out the earlier draft {d.id}, which waits in Morrow's app." for d in left]
    done = "Morrow has shown it to the user, who alone can approve it, by typing `morrow: yes`. Say so in one line."
    return f"{TAKEN} It has passed the gates. {done}", lines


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

    return "\n".join(
        filter(None, [HOW_TO_PROPOSE, requests.guide(topics=topics), requests.ready_for(about)[:900]])
    )


def _pinned(earlier: Sequence[str]) -> Example:
    from morrow_tui.selection.views import leans_on_history

    context = earlier[-2] if len(earlier) > 1 and leans_on_history(earlier[-1]) else ""
    return Example(earlier[-1], True, pinned=True, context=context)
