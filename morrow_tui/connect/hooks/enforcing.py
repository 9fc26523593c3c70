"""What guards do in a conversation: hold a call, stop it, put it to the user, or send a reply back."""

from collections.abc import Sequence

from morrow_tui.assistants.hosts import MAX_CONTEXT_BYTES
from morrow_tui.connect.hooks import wording
from morrow_tui.connect.hooks.answers import HookAnswer
from morrow_tui.connect.hooks.hook_call import HookCall
from morrow_tui.conversation.told import is_due
from morrow_tui.domain import Entry
from morrow_tui.guards.judging import Finding, Verdict
from morrow_tui.guards.tally import Event
from morrow_tui.selection.injection import with_notes
from morrow_tui.selection.live import Selection
from morrow_tui.transcripts.tails import final_reply

_REASON_BYTES = MAX_CONTEXT_BYTES * 2 // 3


def before_call(hook: HookCall) -> HookAnswer:
    hook.conversation.state.checks_calls = not hook.event.carries_context
    verdict = hook.morrow.guards.judge_call(hook.event.call, hook.event.workspace)
    answer = _decided(hook, verdict)
    if answer.decision != "deny":
        _record(hook, "breached", verdict.unguarded)
    return answer


def _decided(hook: HookCall, verdict: Verdict) -> HookAnswer:
    event, conversation = hook.event, hook.conversation
    concerned = _noted(hook, verdict.findings)
    holds = [found for found in verdict.holds if conversation.told.turns_since(found.lesson) is None]
    if hook.morrow.settings.shadow:
        return _in_shadow(hook, verdict.stops, holds, concerned)
    stops = list(verdict.stops)
    if stops and _is_allowed(hook, stops):
        _record(hook, "allowed", stops)
        answer = hook.tell(concerned)
        answer.messages.insert(0, wording.let_through(_lessons(stops)))
        return answer
    denials, asks = ([found for found in stops if found.effect == effect] for effect in ("deny", "ask"))
    if not event.can_ask:
        asks = [found for found in asks if found.lesson.tag not in conversation.turn.asked]
    if (holds or (asks and not event.can_ask)) and not conversation.can_remember():
        holds, asks = [], asks if event.can_ask else []
    if denials:
        return _refusal(hook, denials, holds, concerned)
    if asks and event.can_ask:
        _record_stop(hook, asks)
        answer = hook.tell(concerned)
        return HookAnswer(answer.context, answer.messages, "ask", _reasons(asks))
    conversation.turn.asked += [found.lesson.tag for found in asks]
    return _refusal(hook, asks, holds, concerned) if asks or holds else hook.tell(concerned)


def after_call(hook: HookCall) -> HookAnswer:
    event = hook.event
    verdict = hook.morrow.guards.judge_call(event.call, event.workspace)
    # An entry from before guards shows Gemini CLI's calls only once they have run.
    if event.host.name == "gemini" and not hook.conversation.state.checks_calls:
        _record(hook, "breached", [*(f for f in verdict.stops if f.effect == "deny"), *verdict.unguarded])
        return hook.tell(_noted(hook, verdict.findings))
    return hook.tell(_lessons(verdict.findings))


def at_reply(hook: HookCall) -> HookAnswer:
    """Cursor shows the reply at this event, and takes a request for another at the next."""
    broken, _ = _judged(hook, hook.event.reply or "")
    hook.conversation.turn.broken = [found.lesson.tag for found in broken]
    return HookAnswer()


def at_stop(hook: HookCall) -> HookAnswer:
    event, turn = hook.event, hook.conversation.turn
    # A subagent's reply is for its parent, and not for the user.
    if event.agent or not hook.morrow.guards.checks_replies(event.workspace):
        return HookAnswer()
    if event.entry == "cursor" and event.reply is None:
        lessons, turn.broken = hook.by_tags(turn.broken), []
        reason, messages = wording.reply_broke(lessons), list[str]()
    else:
        reply = final_reply(event.transcript, event.time) if event.reply is None else event.reply
        broken, messages = _judged(hook, reply)
        lessons, reason = _lessons(broken), _reasons(broken)
    if not lessons:
        return HookAnswer(messages=messages)
    state = hook.conversation.state
    turn.retried, state.subject = True, lessons[0].tag
    state.stopped, state.stopped_at = [rule.tag for rule in lessons], hook.conversation.told.turn
    # Several hosts pass the reason on as the user's next prompt. Between the markers it is never taken for one.
    return HookAnswer("", [wording.sent_back(lessons)], "retry", with_notes("", [reason]))


def _judged(hook: HookCall, reply: str) -> tuple[Sequence[Finding], list[str]]:
    """What the reply is to be sent back for, and else what the user is told of it."""
    event, conversation = hook.event, hook.conversation
    verdict = hook.morrow.guards.judge_reply(reply, event.workspace, fired=conversation.turn.fired)
    _record(hook, "breached", verdict.unguarded)
    if not (broken := verdict.stops):
        return (), []
    if hook.morrow.settings.shadow:
        _record(hook, "stopped", broken)
        return (), wording.shadow_report(_lessons(broken), "sent this reply back for")
    # The host's own flag is shared by all its hooks, so it counts only where there is no session to count in.
    if conversation.turn.retried or not (
        conversation.can_remember() if event.session else not event.is_retry
    ):
        _record(hook, "breached", broken)
        return (), [wording.still_broken(_lessons(broken))]
    _record(hook, "stopped", broken)
    return broken, []


def _refusal(
    hook: HookCall, stops: Sequence[Finding], holds: Sequence[Finding], concerned: Sequence[Entry]
) -> HookAnswer:
    _record_stop(hook, stops)
    _record(hook, "held", holds)
    reason = _reasons([*stops, *holds], tagged=True)
    if any(found.effect == "ask" for found in stops):
        reason += f"\n{wording.ASK_FIRST}"
    quoted = _lessons([*stops, *holds])
    hook.note_told(quoted)
    others = [rule for rule in concerned if rule not in quoted]
    told = hook.tell(others, used=len(reason.encode()) + 2, in_refusal=True)
    messages = [wording.refused(_lessons(stops), _lessons(holds)), *told.messages]
    return HookAnswer("", messages, "deny", f"{reason}\n\n{told.context}".strip())


def _in_shadow(
    hook: HookCall, stops: Sequence[Finding], holds: Sequence[Finding], concerned: Sequence[Entry]
) -> HookAnswer:
    holds = [found for found in holds if hook.conversation.first_time(f"held {found.lesson.tag}")]
    _record(hook, "stopped", stops)
    _record(hook, "held", holds)
    answer = hook.tell([rule for rule in concerned if rule not in _lessons([*stops, *holds])])
    answer.messages += wording.shadow_report(_lessons(stops), "stopped this call for")
    answer.messages += wording.shadow_report(_lessons(holds), "held this call for")
    return answer


def _is_allowed(hook: HookCall, stops: Sequence[Finding]) -> bool:
    """Uses up the user's `morrow: allow`, if it covers this call."""
    main = hook.main
    covered = not main.state.allowed or any(found.lesson.tag in main.state.allowed for found in stops)
    if allowed := covered and main.told.turn <= main.state.allowed_until:
        main.state.allowed_until = -1
    return allowed


def _noted(hook: HookCall, findings: Sequence[Finding]) -> list[Entry]:
    """The lessons that a call concerns. Those that it only brings to mind go to the feed as a prompt's do."""
    event, conversation, lessons = hook.event, hook.conversation, _lessons(findings)
    current = conversation.turn.current
    reminding = [f.lesson for f in findings if f.effect is None and f.lesson.tag not in current]
    if due := tuple(rule for rule in reminding if is_due(conversation.told, rule)):
        live, scores = hook.live, {rule.id: 1.0 for rule in due}
        selection = Selection(due, scores, hook.connection.profile, live.revision, (), live.entries)
        label, shadow = f"(tool call: {event.call.tool})", hook.morrow.settings.shadow
        hook.morrow.selector.log(selection, label, event.host.name, "", event.workspace, shadow=shadow)
    current += [rule.tag for rule in lessons if rule.tag not in current]
    return lessons


def _record_stop(hook: HookCall, stops: Sequence[Finding]) -> None:
    if stops:
        main = hook.main
        main.state.stopped, main.state.stopped_at = [found.lesson.tag for found in stops], main.told.turn
        main.state.subject = stops[0].lesson.tag
        _record(hook, "stopped", stops)


def _record(hook: HookCall, what: Event, findings: Sequence[Finding]) -> None:
    morrow, event = hook.morrow, hook.event
    shadow = morrow.settings.shadow and what != "breached"
    morrow.tally.record(what, findings, source=event.host.name, workspace=event.workspace, shadow=shadow)


def _reasons(findings: Sequence[Finding], *, tagged: bool = False) -> str:
    """With its tag, a rule that the model has met only in a refusal can be withdrawn later."""
    text = "\n\n".join(f"{f.reason} [{f.lesson.tag}]" if tagged else f.reason for f in findings)
    return text.encode()[:_REASON_BYTES].decode(errors="ignore")


def _lessons(findings: Sequence[Finding]) -> list[Entry]:
    return [found.lesson for found in findings]
