"""What the user can say to Morrow from inside an assistant, in a prompt that begins with `morrow:`."""

from collections.abc import Callable
from dataclasses import replace

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import counted, rule_name, words_only
from morrow_tui.connect.faults import fault_of
from morrow_tui.connect.hooks import notices, teaching, wording
from morrow_tui.connect.hooks.answers import HookAnswer
from morrow_tui.connect.hooks.hook_call import HookCall
from morrow_tui.conversation.briefing import REASONS
from morrow_tui.domain import GLOBAL, Entry
from morrow_tui.lessons.teaching import ORIGIN

_CORRECTION_NOTE = (
    'The message that starts with "morrow:" is the user\'s correction. Their tool Morrow has saved it as a draft '
    "for later conversations, so it needs no saving elsewhere. The user would like it acknowledged briefly, and "
    "followed from here on."
)
_COMMAND_NOTE = (
    'The message that starts with "morrow:" was for the user\'s tool Morrow, which has answered it. '
    "It is no answer to any question of yours, and needs nothing from you but a word."
)
_ALLOW_NOTE = (
    'With "morrow: allow" the user has told their tool Morrow to let the next stopped call through, once. '
    "If a call was just stopped, they would like it made again."
)
_HELP = (
    "`morrow: CORRECTION` teaches a lesson, and `morrow: yes` makes it live. "
    "Also: no, status, why, allow, pause, resume, undo, everywhere, changes, accept."
)
_SAME_AS = {
    **dict.fromkeys(("y", "ok", "okay", "approve", "yes please", "yep"), "yes"),
    **dict.fromkeys(("n", "cancel", "discard"), "no"),
    **dict.fromkeys(("allow it", "allow once", "allow that"), "allow"),
    "yes everywhere": "everywhere yes",
    "keep both": "both",
    "unpause": "resume",
    "?": "help",
}
_NAMES_A_LESSON = ("why", "pause", "resume", "everywhere")
_ALLOWED_TURNS = 3
_LISTED = 8


def obey(hook: HookCall, said: str, earlier: list[str]) -> HookAnswer:
    """A failure is told every time, or the user would believe that it had worked."""
    conversation, note = hook.conversation, _COMMAND_NOTE
    command = _understood(hook, said)
    try:
        if command is None:
            lines, note = teaching.correct(hook, said, earlier), _CORRECTION_NOTE
        else:
            lines, note = command(), _ALLOW_NOTE if _verb(said) == "allow" else note
    except Exception as error:
        lines = [
            f"Morrow {'could not do that' if command else 'did not save this correction'}. {fault_of(error)}"
        ]
        note = note if command else ""
    # The model's word on a command is no reply to check, but after `allow` it takes up its work again.
    resumes = note == _ALLOW_NOTE
    turn = conversation.turn
    conversation.turn = replace(
        turn, fired=turn.fired if resumes else [], retried=bool(command) and not resumes
    )
    notes = [note] if note and not hook.morrow.settings.shadow else []
    notes += [] if hook.event.shows_messages else [wording.for_the_user(lines)]
    answer = hook.tell(notes=notes)
    return HookAnswer(answer.context, [*lines, *answer.messages])


def _verb(said: str) -> str:
    plain = " ".join(said.casefold().replace(",", " ").split()).rstrip(".!")
    return _SAME_AS.get(plain) or _SAME_AS.get(plain.rstrip("?"), plain.rstrip("?"))


def _understood(hook: HookCall, said: str) -> Callable[[], list[str]] | None:
    """None for a correction, such as "pause before you delete anything"."""
    verb = _verb(said)
    plain: dict[str, Callable[[], list[str]]] = {
        "yes": lambda: _yes(hook),
        "everywhere yes": lambda: [*_everywhere(hook, []), *_yes(hook)],
        "replace": lambda: teaching.approve(hook, replace=True),
        "both": lambda: teaching.approve(hook, replace=False),
        "no": lambda: teaching.decline(hook),
        "accept": lambda: notices.accept_changes(hook),
        "changes": lambda: notices.show_changes(hook),
        "status": lambda: _status(hook),
        "allow": lambda: _allow(hook),
        "undo": lambda: _undo(hook),
        "help": lambda: [_HELP],
    }
    if verb in plain:
        return plain[verb]
    verb, _, name = verb.partition(" ")
    if verb not in _NAMES_A_LESSON:
        return None
    name = "" if name in ("it", "that", "this") else name
    named = _named(hook, name) if name else []
    if name and not named:
        if verb == "everywhere" or len(name.split()) > 2:
            return None
        return lambda: [f"No lesson here goes by {rule_name(name)}. `morrow: status` lists some."]
    if len(named) > 1:
        return lambda: [f"That could be {wording.names(named, _LISTED)}. Use more of its words."]
    if verb in ("pause", "resume"):
        return lambda: _pause(hook, named, verb == "pause")
    return lambda: (_why if verb == "why" else _everywhere)(hook, named)


def _named(hook: HookCall, name: str) -> list[Entry]:
    """By id, by its whole text, or by some of its words."""
    lessons = hook.morrow.snapshot().in_sight(hook.event.workspace)
    words = words_only(name).split()
    exact = [e for e in lessons if name in (e.id.casefold(), e.tag) or words_only(e.rule).split() == words]
    wanted = {*words} - {"the", "rule", "lesson", "about"}
    return exact or [
        e for e in lessons if wanted and wanted <= {*words_only(f"{e.rule} {e.when} {e.id}").split()}
    ]


def _meant(hook: HookCall, possible: list[Entry]) -> list[Entry]:
    """The lesson that was last in play, or else all that could be meant."""
    return [lesson for lesson in possible if lesson.tag == hook.conversation.state.subject] or possible


def _yes(hook: HookCall) -> list[str]:
    state = hook.conversation.state
    if state.offered and not teaching.waiting_draft(hook):
        return notices.accept_changes(hook)
    return teaching.approve(hook, replace=state.reverses)


def _status(hook: HookCall) -> list[str]:
    morrow, conversation, workspace = hook.morrow, hook.conversation, hook.event.workspace
    lines = teaching.outcome(hook) if conversation.state.approving else []
    live, lessons = [*hook.live.entries.values()], morrow.snapshot().in_sight(workspace)
    own = sum(rule.workspace != GLOBAL for rule in live)
    guarding = sum(bool(rule.guards) for rule in live)
    told = [rule for rule in live if conversation.told.turns_since(rule) is not None]
    paused = [lesson for lesson in lessons if lesson.status == "paused"]
    lines += [
        f"Morrow has {counted(len(live), 'live lesson')} here: {own:,} for this project, {guarding:,} with guards. "
        f"The profile is {hook.connection.profile}{', in shadow mode' if morrow.settings.shadow else ''}."
    ]
    for title, rules in (
        ("The model has", told),
        ("Not sent yet", [r for r in live if r not in told]),
        ("Paused", paused),
    ):
        lines += [f"{title}: {wording.names(rules, _LISTED)}."] if rules else []
    if draft := teaching.waiting_draft(hook):
        lines.append(f"The draft {rule_name(draft.lesson.rule)} waits for `morrow: yes`.")
    elif drafts := morrow.catalog.list_drafts(workspace):
        lines.append(f"In the Inbox: {counted(len(drafts), 'draft')}. Run `morrow` to review them.")
    return [*lines, *notices.team_notice(hook)]


def _why(hook: HookCall, named: list[Entry]) -> list[str]:
    conversation, state = hook.conversation, hook.conversation.state
    if named:
        return _explained(hook, named[0])
    stopped = hook.by_tags(state.stopped) if state.stopped_at == conversation.told.turn else []
    lines = [
        f"Morrow stopped the model for {rule_name(r.rule, 120)}. {' '.join(teaching.effects(r)[1:])}"
        for r in stopped
    ]
    for outcome, words in _OUTCOMES.items():
        if rules := hook.by_tags(tag for tag, became in state.account.items() if became == outcome):
            lines.append(f"{words}: {wording.names(rules, _LISTED)}.")
    unseen = [r for r in hook.live.entries.values() if conversation.told.turns_since(r) is None]
    if rest := [rule for rule in unseen if rule.tag not in state.account]:
        lines.append(f"Not sent, since no prompt or call has selected them: {wording.names(rest, _LISTED)}.")
    return lines or ["No lesson had a part in your last prompt."]


_OUTCOMES: dict[str, str] = {
    "sent": "Sent, since your last prompt selected it",
    "standing": "Sent, since it is among the rules that every conversation here starts with",
    "reminded": "Sent again, since your last prompt selected it long after it was first sent",
    **{str(reason): f"Not sent, since {words}" for reason, words in REASONS.items()},
}


def _explained(hook: HookCall, lesson: Entry) -> list[str]:
    conversation, counts = hook.conversation, hook.morrow.tally.counts()[lesson.id]
    conversation.state.subject, since = lesson.tag, conversation.told.turns_since(lesson)
    if since is None:
        became = _OUTCOMES.get(conversation.state.account.get(lesson.tag, ""), _OUTCOMES["not selected"])
        here = "It is not sent while it is paused" if lesson.status == "paused" else became
    else:
        here = "The model got it " + (f"{counted(since, 'prompt')} ago" if since else "in this turn")
    return [
        f"{rule_name(lesson.rule, 200)} is {lesson.status} {teaching.place(lesson.workspace)}. {here}.",
        *teaching.effects(lesson),
        f"In all: told {counts.told}, held {counts.held}, stopped {counts.stopped}, breached {counts.breached}.",
    ]


def _allow(hook: HookCall) -> list[str]:
    state, turn = hook.conversation.state, hook.conversation.told.turn
    # Just after a stop it lifts only that rule, so that it is not spent on something that the user never saw.
    lifted = hook.by_tags(state.stopped) if turn - state.stopped_at <= 1 else []
    lifted = [rule for rule in lifted if any(guard.kind != "reply" for guard in rule.guards)]
    state.allowed, state.allowed_until = [rule.tag for rule in lifted], turn + _ALLOWED_TURNS
    state.undoable.append(["allow", "", 0])
    which = f"past {wording.names(lifted)}" if lifted else "that it would stop through"
    return [f"Morrow will let the next call {which}, once."]


def _pause(hook: HookCall, lessons: list[Entry], paused: bool) -> list[str]:
    verb, state = "pause" if paused else "resume", hook.conversation.state
    if not lessons:
        in_sight = hook.morrow.snapshot().in_sight(hook.event.workspace)
        possible = [lesson for lesson in in_sight if (lesson.status == "live") == paused]
        if len(lessons := _meant(hook, possible)) != 1:
            choices = f" Here are {wording.names(possible, _LISTED)}." if possible else ""
            return [f"Say which lesson, with some of its words: `morrow: {verb} WORDS`.{choices}"]
    [lesson] = lessons
    if (lesson.status == "paused") == paused:
        return [f"{rule_name(lesson.rule)} is {lesson.status} already."]
    hook.morrow.catalog.set_paused(lesson.id, paused, cause=ORIGIN)
    state.subject = lesson.tag
    state.undoable.append([verb, lesson.tag, 0])
    return [
        f"Morrow {verb}d {rule_name(lesson.rule)} {teaching.place(lesson.workspace)}. `morrow: undo` takes that back."
    ]


def _everywhere(hook: HookCall, named: list[Entry]) -> list[str]:
    state = hook.conversation.state
    if not named and (draft := teaching.waiting_draft(hook)):
        hook.morrow.moves.move_lesson(draft.id, GLOBAL, cause=ORIGIN)
        return [
            f"The draft {rule_name(draft.lesson.rule)} is now for every project. `morrow: yes` makes it live."
        ]
    if len(lessons := named or _meant(hook, hook.morrow.snapshot().in_sight(hook.event.workspace))) != 1:
        return ["Say which lesson, with some of its words: `morrow: everywhere WORDS`."]
    [lesson] = lessons
    if lesson.workspace != GLOBAL:
        hook.morrow.moves.move_lesson(lesson.id, GLOBAL, cause=ORIGIN)
        state.undoable.append(["everywhere", lesson.tag, 0])
    state.subject = lesson.tag
    shared = hook.morrow.moves.consequence(lesson.id, lesson.workspace)
    return [f"{rule_name(lesson.rule)} now applies in every project. {shared}"]


def _undo(hook: HookCall) -> list[str]:
    morrow, state = hook.morrow, hook.conversation.state
    if teaching.waiting_draft(hook):
        return teaching.decline(hook)
    if state.approving:
        teaching.outcome(hook)
    if not state.undoable:
        return ["There is nothing from this conversation to undo."]
    action, tag, revision = state.undoable.pop()
    if action == "allow":
        was_open, state.allowed_until = hook.conversation.told.turn <= state.allowed_until, -1
        return ["Morrow will stop that call after all."] if was_open else _undo(hook)
    lesson = next((e for e in morrow.snapshot().entries.values() if e.tag == tag), None)
    if lesson is None:
        return ["That lesson has been erased since."]
    state.subject, name = tag, rule_name(lesson.rule)
    if action == "replace":
        if not (outcome := morrow.approver.roll_back(lesson.id, revision, cause=ORIGIN)).passed:
            raise InputError(" ".join(outcome.report.reasons))
        state.owed.append(tag)
        return [f"{rule_name(morrow.catalog.get_lesson(lesson.id).rule)} is back in place of {name}."]
    if action == "everywhere":
        home = (
            morrow.moves.toggle_scope(lesson.id, hook.event.workspace, cause=ORIGIN)
            if not lesson.workspace
            else lesson.workspace
        )
        return [f"{name} is {teaching.place(home)} only again."]
    # A new lesson is paused and not erased, so that a slip of the hand loses nothing.
    morrow.catalog.set_paused(lesson.id, action != "pause", cause=ORIGIN)
    return [
        f"{name} is live again." if action == "pause" else f"{name} is off. `morrow: resume` brings it back."
    ]
