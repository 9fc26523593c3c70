"""What guards do in a conversation: hold a call, stop it, put it to the user, or send a turn back."""

from collections.abc import Sequence
from contextlib import suppress

from morrow_tui.assistants.hosts import MAX_CONTEXT_BYTES
from morrow_tui.common.errors import StoreError
from morrow_tui.connect.hooks import wording
from morrow_tui.connect.hooks.answers import HookAnswer
from morrow_tui.connect.hooks.hook_call import HookCall
from morrow_tui.conversation.told import is_due
from morrow_tui.domain import ActivityRow, Entry
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.project import Project
from morrow_tui.guards.tally import Event
from morrow_tui.guards.verdicts import Finding, Verdict
from morrow_tui.selection.injection import with_notes
from morrow_tui.transcripts.tails import codex_command_failed, final_reply

MOST_SENDINGS_BACK = 3
"""In one turn, for what it has left undone."""
_REASON_BYTES = MAX_CONTEXT_BYTES * 2 // 3


def before_call(hook: HookCall) -> HookAnswer:
    event = hook.event
    verdict = hook.morrow.guards.judge_call(event.call, event.workspace, hook.journal.history)
    actions = verdict.actions
    assert actions
    if "propose" in event.call.command + event.call.tool and not hook.morrow.settings.shadow:
        from morrow_tui.connect.hooks import importing, teaching

        take = importing.take if hook.main.state.importing.is_open else None
        if answer := teaching.intercept(hook, actions, take):
            return answer
    answer = _decided(hook, verdict)
    answer.messages += verdict.faults
    hook.conversation.state.untold |= bool(verdict.faults) and not event.shows_messages
    if answer.decision != "deny":
        hook.main.turn.has_acted = True
        _record(hook, "breached", verdict.unguarded)
        hook.afterwards.append(lambda: hook.journal.started(event.call_id, actions, event.host.name))
    return answer


def after_call(hook: HookCall) -> HookAnswer:
    event, journal = hook.event, hook.journal
    if not journal.has_started(event.call_id):  # It has run, whatever Morrow said or saw of it.
        journal.started(event.call_id, Actions(event.call, Project()), event.host.name)
    failed = event.failed
    if event.host.name == "codex" and event.call.command and not failed:
        failed = codex_command_failed(event.transcript, event.call_id)
    journal.ended(event.call_id, succeeded=not failed)
    return _tell(hook, ())


def at_reply(hook: HookCall) -> HookAnswer:
    """Cursor shows the reply at this event, and takes a request for another at the next."""
    broken, _ = _heard(hook, hook.event.reply or "")
    hook.conversation.turn.broken = [found.lesson.tag for found in broken]
    return HookAnswer()


def at_stop(hook: HookCall) -> HookAnswer:
    event, turn = hook.event, hook.conversation.turn
    if event.agent:  # A subagent's reply is for its parent, and not for the user.
        return HookAnswer()
    messages: list[str] = []
    if event.entry == "cursor" and event.reply is None:
        lessons, turn.broken = hook.by_tags(turn.broken), []
        reason = wording.reply_broke(lessons)
    else:
        reply = event.reply
        if reply is None:  # The transcript may lag, so it is read only for a guard's sake.
            is_checked = hook.morrow.guards.checks_replies(event.workspace)
            reply = final_reply(event.transcript, event.time) if is_checked else ""
        broken, messages = _heard(hook, reply)
        lessons, reason = _lessons(broken), _reasons(broken)
    if not lessons:
        return HookAnswer(messages=messages)
    # Several hosts pass the reason on as the user's next prompt. Between the markers it is never taken for one.
    return HookAnswer("", [wording.sent_back(lessons), *messages], "retry", with_notes("", [reason]))


def _decided(hook: HookCall, verdict: Verdict) -> HookAnswer:
    event, conversation = hook.event, hook.conversation
    concerned = _noted(hook, verdict.findings)
    holds = [found for found in verdict.holds if not hook.has_been_told(found.lesson)]
    if hook.morrow.settings.shadow:
        return _in_shadow(hook, verdict.stops, holds, concerned)
    lifted = [found for found in verdict.stops if _is_allowed(hook, found)]
    stops = [found for found in verdict.stops if found not in lifted]
    denials = [found for found in stops if found.effect == "deny"]
    if holds and not conversation.can_remember():
        holds = []
    if denials or (stops and not event.can_ask) or (holds and not (stops or lifted)):
        if not denials:
            hook.main.state.asked += _marks(hook, stops)
        return _refusal(hook, stops, holds, concerned, lifted)
    answer = _tell(hook, concerned)
    if lifted:
        spent = _marks(hook, lifted)
        hook.main.state.allowed = [mark for mark in hook.main.state.allowed if mark not in spent]
        _record(hook, "allowed", lifted)
        answer.messages.insert(0, wording.let_through(_lessons(lifted)))
    if stops:
        _note_stop(hook, stops, _record(hook, "stopped", stops))
        return HookAnswer(answer.context, answer.messages, "ask", _reasons(stops))
    return answer


def _heard(hook: HookCall, reply: str) -> tuple[Sequence[Finding], list[str]]:
    """What the turn is to be sent back for, and what else the user is told of it."""
    event, conversation, turn = hook.event, hook.conversation, hook.conversation.turn

    def may_send_back(finding: Finding) -> bool:
        # The host's own flag is shared by all its hooks, so it counts only where there is no session to count in.
        if not (conversation.can_remember() if event.session else not event.is_retry):
            return False
        if finding.kind == "finish":  # A model that answers without acting has said why it cannot.
            return turn.has_acted and turn.sent_back < MOST_SENDINGS_BACK
        return not turn.retried

    hearing = hook.morrow.replies.hear(
        reply,
        source=event.host.name,
        workspace=event.workspace,
        fired=turn.fired,
        may_send_back=may_send_back,
        history=hook.journal.history,
        folder=event.folder,
        conversation=hook.journal.name,
    )
    messages = [*hearing.faults]
    if hook.morrow.settings.shadow:
        messages += wording.shadow_report(_lessons(hearing.standing), "sent this turn back for")
    elif hearing.standing:
        messages.append(wording.still_broken(_lessons(hearing.standing)))
    if hearing.sent_back:
        kinds = {finding.kind for finding in hearing.sent_back}
        turn.retried |= "reply" in kinds
        if "finish" in kinds:
            turn.sent_back, turn.has_acted = turn.sent_back + 1, False
        _note_stop(hook, hearing.sent_back, hearing.rows)
    else:
        hook.journal.replied(reply, event.host.name, event.folder)
    return hearing.sent_back, messages


def _refusal(
    hook: HookCall,
    stops: Sequence[Finding],
    holds: Sequence[Finding],
    concerned: Sequence[Entry],
    lifted: Sequence[Finding],
) -> HookAnswer:
    rows = [*_record(hook, "stopped", stops), *_record(hook, "held", holds)]
    _note_stop(hook, [*stops, *lifted] or holds, rows)
    reason = _reasons([*stops, *holds], tagged=True)
    if stops and all(found.effect == "ask" for found in stops):
        reason += f"\n{wording.ASK_FIRST}"
    quoted = _lessons([*stops, *holds])
    with suppress(StoreError):
        hook.note_told([rule for rule in quoted if rule.id in hook.live.entries])
    others = [rule for rule in concerned if rule not in quoted]
    told = _tell(hook, others, used=len(reason.encode()) + 2, in_refusal=True)
    messages = [wording.refused(_lessons(stops), _lessons(holds)), *told.messages]
    return HookAnswer("", messages, "deny", f"{reason}\n\n{told.context}".strip())


def _tell(hook: HookCall, rules: Sequence[Entry], *, used: int = 0, in_refusal: bool = False) -> HookAnswer:
    """A store that cannot be read costs the telling, and never the stop."""
    try:
        return hook.tell(rules, used=used, in_refusal=in_refusal)
    except StoreError:
        return HookAnswer()


def _in_shadow(
    hook: HookCall, stops: Sequence[Finding], holds: Sequence[Finding], concerned: Sequence[Entry]
) -> HookAnswer:
    holds = [found for found in holds if hook.conversation.first_time(f"held {found.lesson.tag}")]
    _record(hook, "stopped", stops)
    _record(hook, "held", holds)
    answer = _tell(hook, [rule for rule in concerned if rule not in _lessons([*stops, *holds])])
    answer.messages += wording.shadow_report(_lessons(stops), "stopped this call for")
    answer.messages += wording.shadow_report(_lessons(holds), "held this call for")
    return answer


def _is_allowed(hook: HookCall, finding: Finding) -> bool:
    """Only if the user has let this rule be lifted for everything in this call that it objects to."""
    state = hook.main.state
    return hook.main.told.turn <= state.allowed_until and {*_marks(hook, [finding])} <= {*state.allowed}


def _marks(hook: HookCall, findings: Sequence[Finding]) -> list[str]:
    place = Project().root(hook.event.call.folder)
    return [
        hook.main.fingerprint(f"{f.lesson.tag} {place} {offence}") for f in findings for offence in f.offences
    ]


def _noted(hook: HookCall, findings: Sequence[Finding]) -> list[Entry]:
    """The lessons that a call concerns. Those that it only brings to mind are counted as a prompt's are."""
    conversation, lessons = hook.conversation, _lessons(findings)
    current = conversation.turn.current
    reminding = [f.lesson for f in findings if f.effect == "remind" and f.lesson.tag not in current]
    if due := [rule.tag for rule in reminding if is_due(conversation.told, rule)]:
        hook.morrow.tally.save(ActivityRow(hook.event.host.name, "", "", 0, {}, due), in_feed=False)
    current += [rule.tag for rule in lessons if rule.tag not in current]
    return lessons


def _note_stop(hook: HookCall, findings: Sequence[Finding], rows: Sequence[ActivityRow]) -> None:
    main = hook.main
    main.state.stopped, main.state.stopped_at = [found.lesson.tag for found in findings], main.told.turn
    main.state.subject = findings[0].lesson.tag
    main.state.offences = _marks(hook, [found for found in findings if found.kind not in ("reply", "finish")])
    hook.journal.last_stop = [*rows]


def _record(hook: HookCall, what: Event, findings: Sequence[Finding]) -> list[ActivityRow]:
    morrow, event = hook.morrow, hook.event
    return morrow.tally.record(
        what,
        findings,
        source=event.host.name,
        workspace=event.workspace if event.workspace != event.folder else event.call.folder,
        shadow=morrow.settings.shadow and what != "breached",
        conversation=hook.journal.name,
    )


def _reasons(findings: Sequence[Finding], *, tagged: bool = False) -> str:
    """With its tag, a rule that the model has met only in a refusal can be withdrawn later."""
    text = "\n\n".join(f"{f.reason} [{f.lesson.tag}]" if tagged else f.reason for f in findings)
    return text.encode()[:_REASON_BYTES].decode(errors="ignore")


def _lessons(findings: Sequence[Finding]) -> list[Entry]:
    return [found.lesson for found in findings]
