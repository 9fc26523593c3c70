"""What the user can say to Morrow from inside an assistant, in a prompt that begins with `morrow:`."""

import re
from collections.abc import Callable

from morrow_tui.common.errors import InputError, fault_of
from morrow_tui.common.text import counted, one_line, rule_name, words_only
from morrow_tui.connect.hooks import importing, notices, offers, teaching, wording
from morrow_tui.connect.hooks.answers import HookAnswer
from morrow_tui.connect.hooks.enforcing import MOST_SENDINGS_BACK
from morrow_tui.connect.hooks.hook_call import ORIGIN, HookCall
from morrow_tui.connect.hooks.teaching import Said
from morrow_tui.connect.hooks.wording import place
from morrow_tui.conversation.briefing import REASONS
from morrow_tui.conversation.state import TurnState, Undoable
from morrow_tui.domain import GLOBAL, Entry
from morrow_tui.guards.describing import enforcement

_COMMAND_NOTE = (
    'The message that starts with "morrow:" was for the user\'s tool Morrow, which has answered it. '
    "It is no answer to any question of yours, and needs nothing from you but a word."
)
_ALLOW_NOTE = (
    'With "morrow: allow" the user has told their tool Morrow to let the call that it last stopped through, once. '
    "They would like it made again, exactly as it was."
)
_HELP = (
    "`morrow: CORRECTION` teaches a lesson, and `morrow: yes` makes it live. "
    "Also: no, show, status, why, allow, wrong, pause, resume, undo, everywhere, import, changes, accept."
)
_SAME_AS = {
    **dict.fromkeys(("y", "ok", "okay", "approve", "yep", "yeah", "sure"), "yes"),
    **dict.fromkeys(("n", "nope", "nah", "cancel", "discard", "drop", "forget"), "no"),
    **dict.fromkeys(("keep both", "anyway"), "both"),
    "yes everywhere": "everywhere yes",
    "unpause": "resume",
    "accept all": "accept",
    "list": "status",
    **dict.fromkeys(("", "pause all", "resume all"), "help"),
}
# These add nothing to a command, as in "undo that", "no thanks" or "please allow it once".
_FILLERS = frozenset("it that this them once now me please thanks".split())
_REMOVES = re.compile(r"(?:erase (.+)|(?:delete|remove|forget|drop) (.*\b(?:rule|lesson)\b.*))")
_NAMES_A_LESSON = ("why", "pause", "resume", "everywhere", "replace")
# After one of those verbs, such a word shows a sentence, as in "pause before committing" or "why did you push".
_GOES_ON = re.compile(
    r"(?:before|after|when|whenever|while|if|until|unless|for|to|and|at|on|in|between|with|from|every|each|all|only"
    r"|did|do|does|are|is|was|were|would|have|has|not|you)\b|.* (?:with|by) "
)
# "Wrong branch, never push to main" is a correction, and "wrong, it only lists" a reason.
_WRONG = re.compile(
    r"(that(?:'s| is| was) )?wrong(?:\s*[,:;.!—-]+\s*|\s+(?=(?:it|that|this|because|since|i)\b)|\Z)(.*)",
    re.IGNORECASE | re.DOTALL,
)
_IMPORT = re.compile(r"import[.!]?(|\s.*)", re.IGNORECASE)
_RECENT_TURNS = 3
_LISTED = 8


def obey(hook: HookCall, said: str, earlier: list[str]) -> HookAnswer:
    """A failure is told every time, or the user would believe that it had worked."""
    conversation, command = hook.conversation, _understood(hook, said)
    try:
        result = command() if command else teaching.correct(hook, said, earlier)
    except Exception as error:
        failed = (
            f"Morrow {'could not do that' if command else 'did not save this correction'}. {fault_of(error)}"
        )
        result = Said([failed], [] if command else [""])
    answered = result if isinstance(result, Said) else Said(result)
    # The model's word on a command is no reply to check, but after `allow` it takes up its work again.
    turn = conversation.turn
    if answered.notes == [_ALLOW_NOTE]:
        conversation.turn = TurnState(turn.current, turn.fired)
    else:
        conversation.turn = TurnState(turn.current, retried=bool(command), sent_back=MOST_SENDINGS_BACK)
    notes = [] if hook.morrow.settings.shadow else [*filter(None, answered.notes or [_COMMAND_NOTE])]
    if not hook.event.shows_messages:
        notes.append(wording.for_the_user(answered.lines))
    answer = hook.tell(notes=notes)
    return HookAnswer(answer.context, [*answered.lines, *answer.messages])


def _understood(hook: HookCall, said: str) -> Callable[[], list[str] | Said] | None:
    """None for a correction."""
    verb = " ".join(said.casefold().replace(",", " ").split()).rstrip(".!?")
    bare = " ".join(word for word in verb.split() if word not in _FILLERS)
    bare = _SAME_AS.get(bare, bare)
    plain: dict[str, Callable[[], list[str] | Said]] = {
        "yes": lambda: offers.approve(hook),
        "everywhere yes": lambda: _everywhere_and_yes(hook),
        "both": lambda: offers.approve(hook, force=True),
        "no": lambda: offers.decline(hook),
        "show": lambda: offers.show(hook),
        "accept": lambda: notices.accept_changes(hook),
        "changes": lambda: notices.show_changes(hook),
        "status": lambda: _status(hook),
        "allow": lambda: _allow(hook),
        "undo": lambda: _undo(hook),
        "help": lambda: [_HELP],
    }
    if hook.conversation.state.offered.imported:
        plain |= {
            "yes": lambda: importing.approve(hook, only_adding=True),
            "accept": lambda: importing.approve(hook, only_adding=False),
            "no": lambda: importing.decline(hook),
            "more": lambda: importing.show(hook, more=True),
            "show": lambda: importing.show_guards(hook),
        }
    if (asked := _IMPORT.fullmatch(said)) and (what := importing.named(hook, asked[1])):
        return lambda: importing.start(hook, what)
    if said and bare in plain:
        return plain[bare]
    if (removes := _REMOVES.fullmatch(verb)) and (meant := _named(hook, removes[1] or removes[2])):
        return lambda: [_how_to_remove(meant[0])]
    wrong = _WRONG.fullmatch(said)
    # Long after a stop, these words are about something else.
    if wrong and _was_just_stopped(hook, 1 if wrong[1] else _RECENT_TURNS) and hook.journal.last_stop:
        return lambda: teaching.wrong(hook, wrong[2])
    if (
        wrong
        and not wrong[2]
        and not (wrong[1] and any(s.kind != "user" for s in hook.journal.history.steps))
    ):
        return lambda: ["No lesson has just stopped anything. To correct the assistant, say what was wrong."]
    verb, _, name = (bare if bare in _NAMES_A_LESSON else verb).partition(" ")
    if verb not in _NAMES_A_LESSON:
        return None
    named = _named(hook, name) if name else []
    if name and not named:
        if verb in ("everywhere", "replace") or len(name.split()) > 2 or _GOES_ON.match(name):
            return None
        return lambda: [f"No lesson here goes by {rule_name(name)}. `morrow: status` lists some."]
    if verb == "replace" and name and not offers.waiting_drafts(hook):
        return None
    if len(named) > 1:
        return lambda: [f"That could be {wording.names(named, _LISTED)}. Use more of its words."]
    if verb in ("pause", "resume"):
        return lambda: _pause(hook, named, verb == "pause")
    return lambda: {"why": _why, "everywhere": _everywhere, "replace": _replace}[verb](hook, named)


def _named(hook: HookCall, name: str) -> list[Entry]:
    """By id, by its whole text, or by some of its words."""
    lessons = hook.morrow.snapshot().in_sight(hook.event.workspace)
    words = words_only(name).split()
    exact = [e for e in lessons if name in (e.id.casefold(), e.tag) or words_only(e.rule).split() == words]
    wanted = {*words} - {"the", "rule", "lesson", "about"}
    if exact or not wanted or _GOES_ON.match(name):
        return exact
    return [e for e in lessons if wanted <= {*words_only(f"{e.rule} {e.when} {e.id}").split()}]


def _how_to_remove(lesson: Entry) -> str:
    return (
        f"Nothing has changed. `morrow: pause {lesson.id}` switches {rule_name(lesson.rule)} off, "
        f"and `morrow erase {lesson.id}` in a terminal erases it."
    )


def _meant(hook: HookCall, possible: list[Entry]) -> list[Entry]:
    """The lesson that was last in play, or else all that could be meant."""
    return [lesson for lesson in possible if lesson.tag == hook.conversation.state.subject] or possible


def _was_just_stopped(hook: HookCall, turns: int = _RECENT_TURNS) -> bool:
    state = hook.conversation.state
    return bool(state.stopped) and hook.conversation.told.turn - state.stopped_at < turns


def _replace(hook: HookCall, named: list[Entry]) -> list[str]:
    if named:
        hook.conversation.state.offered.rival = named[0].tag
    return offers.approve(hook, replace_rival=True)


def _status(hook: HookCall) -> list[str]:
    morrow, workspace = hook.morrow, hook.event.workspace
    live, lessons = [*hook.live.entries.values()], morrow.snapshot().in_sight(workspace)
    own = sum(rule.workspace != GLOBAL for rule in live)
    levels = [*map(enforcement, live)]
    lines = [
        f"Morrow has {counted(len(live), 'live lesson')} here: {own:,} for this project, {levels.count('enforced'):,} "
        f"enforced, {levels.count('partly'):,} partly and {levels.count('not enforced'):,} not enforced. "
        f"The profile is {hook.connection.profile}{', in shadow mode' if morrow.settings.shadow else ''}."
    ]
    groups = {
        "The model has": [rule for rule in live if hook.has_been_told(rule)],
        "Not sent yet": [rule for rule in live if not hook.has_been_told(rule)],
        "Paused": [lesson for lesson in lessons if lesson.status == "paused"],
    }
    lines += [f"{title}: {wording.names(rules, _LISTED)}." for title, rules in groups.items() if rules]
    if waiting := offers.waiting_drafts(hook):
        lines += [f"The draft {rule_name(draft.lesson.rule)} waits for `morrow: yes`." for draft in waiting]
    elif drafts := morrow.catalog.list_drafts(workspace):
        lines.append(f"Waiting: {counted(len(drafts), 'draft')}. Run `morrow` to review them.")
    return [*lines, *notices.team_notice(hook), *notices.file_notice(hook)]


def _why(hook: HookCall, named: list[Entry]) -> list[str]:
    conversation, state = hook.conversation, hook.conversation.state
    if named:
        return _explained(hook, named[0])
    stopped = hook.by_tags(state.stopped) if state.stopped_at == conversation.told.turn else []
    lines = [
        f"Morrow stopped the model for {rule_name(r.rule, 120)}. {' '.join(offers.effects(r))}"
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
        f"{rule_name(lesson.rule, 200)} is {lesson.status} {place(lesson.workspace)}. {here}.",
        *offers.effects(lesson),
        f"In all: told {counts.told}, held {counts.held}, stopped {counts.stopped}, breached {counts.breached}.",
    ]


def _allow(hook: HookCall) -> Said:
    state = hook.conversation.state
    if not (_was_just_stopped(hook) and state.offences):
        return Said(["No call has just been stopped, so there is nothing to allow."])
    state.allowed, state.allowed_until = state.offences, hook.conversation.told.turn + _RECENT_TURNS
    state.undoable.append([Undoable("allow")])
    lifted = hook.by_tags(state.stopped)
    said = f"Morrow will let that call {f'past {wording.names(lifted)}' if lifted else 'through'}, once."
    # Several calls may have been stopped in one turn, and the user may have an earlier one in mind.
    named = [f"It is: {one_line(row.prompt, 200)}" for row in hook.journal.last_stop[:1]]
    return Said([said, *named], [_ALLOW_NOTE])


def _pause(hook: HookCall, lessons: list[Entry], paused: bool) -> list[str]:
    state = hook.conversation.state
    step = Undoable("pause" if paused else "resume")
    if not lessons:
        in_sight = hook.morrow.snapshot().in_sight(hook.event.workspace)
        possible = [lesson for lesson in in_sight if (lesson.status == "live") == paused]
        lessons = _meant(hook, possible)
        if len(lessons) != 1:
            choices = f" Here are {wording.names(possible, _LISTED)}." if possible else ""
            return [f"Say which lesson, with some of its words: `morrow: {step.action} WORDS`.{choices}"]
    [lesson] = lessons
    if (lesson.status == "paused") == paused:
        return [f"{rule_name(lesson.rule)} is {lesson.status} already."]
    hook.morrow.catalog.set_paused(lesson.id, paused, cause=ORIGIN)
    state.subject = lesson.tag
    state.undoable.append([step._replace(subject=lesson.tag)])
    return [
        f"Morrow {step.action}d {rule_name(lesson.rule)} {place(lesson.workspace)}. `morrow: undo` takes that back."
    ]


def _everywhere(hook: HookCall, named: list[Entry]) -> list[str]:
    morrow, state = hook.morrow, hook.conversation.state
    drafts = [] if named else [draft for draft in offers.waiting_drafts(hook) if not draft.base_revision]
    for draft in drafts:
        morrow.moves.move_lesson(draft.id, GLOBAL, cause=ORIGIN)
    if drafts:
        return offers.offer(hook, drafts)
    lessons = named or _meant(hook, morrow.snapshot().in_sight(hook.event.workspace))
    if len(lessons) != 1:
        return ["Say which lesson, with some of its words: `morrow: everywhere WORDS`."]
    [lesson] = lessons
    if lesson.workspace != GLOBAL:
        morrow.moves.move_lesson(lesson.id, GLOBAL, cause=ORIGIN)
        state.undoable.append([Undoable("everywhere", lesson.tag, home=lesson.workspace)])
    state.subject = lesson.tag
    return [
        f"{rule_name(lesson.rule)} now applies in every project. "
        f"{morrow.moves.consequence(lesson.id, lesson.workspace)}"
    ]


def _everywhere_and_yes(hook: HookCall) -> list[str]:
    new = [draft for draft in offers.waiting_drafts(hook) if not draft.base_revision]
    if new and not offers.has_changed(hook, new):
        _everywhere(hook, [])
    return offers.approve(hook)


def _undo(hook: HookCall) -> list[str]:
    state = hook.conversation.state
    if offers.waiting_drafts(hook) and len(state.undoable) <= state.offered.after_steps:
        lines = offers.decline(hook)
        state.undoable.pop()
        return lines
    if not state.undoable:
        return ["There is nothing from this conversation to undo."]
    lines = [_undone(hook, step) for step in reversed(state.undoable[-1])]
    state.undoable.pop()
    return [*dict.fromkeys(lines)]


def _undone(hook: HookCall, step: Undoable) -> str:
    morrow, state = hook.morrow, hook.conversation.state
    if step.action == "allow":
        was_open, state.allowed = bool(state.allowed), []
        return "Morrow will stop that call after all." if was_open else "That call has been made already."
    if step.action == "drop":
        return "A dropped draft leaves no copy. Type the correction again to bring it back."
    if step.action == "accept":
        return morrow.team.undo(step.subject, cause=ORIGIN)
    if step.action == "import":
        return morrow.rule_files.undo(step.subject, cause=ORIGIN)
    if step.action == "fact":
        morrow.memory.undo(
            offers.facts_by_mark(hook, [step.subject]), workspace=hook.event.workspace, cause=ORIGIN
        )
        return "The fact is only proposed again."
    lesson = next((e for e in morrow.snapshot().entries.values() if e.tag == step.subject), None)
    if lesson is None:
        return "That lesson has been erased since."
    state.subject, name = lesson.tag, rule_name(lesson.rule)
    if step.action == "revise":
        for draft in morrow.catalog.list_drafts(None):
            if draft.id == lesson.id and draft.origin == ORIGIN and not draft.written:
                morrow.drafts.drop(draft.id)
        outcome = morrow.approver.take_back(lesson.id, step.revision, cause=ORIGIN)
        if not outcome.passed:
            raise InputError(" ".join(outcome.report.reasons))
        state.owed.append(lesson.tag)
        return f"{rule_name(morrow.catalog.get_lesson(lesson.id).rule)} is back as it was."
    if step.action == "everywhere":
        home = lesson.workspace or morrow.moves.move_lesson(lesson.id, step.home, cause=ORIGIN)
        return f"{name} is {place(home)} only again."
    # A new lesson is paused and not erased, so that a slip of the hand loses nothing.
    morrow.catalog.set_paused(lesson.id, step.action != "pause", cause=ORIGIN)
    return (
        f"{name} is live again."
        if step.action == "pause"
        else f"{name} is off. `morrow: resume` brings it back."
    )
