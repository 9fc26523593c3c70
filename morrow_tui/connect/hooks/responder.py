"""One hook call, from the host's JSON to the answer."""

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakValueDictionary

from morrow_tui.common.errors import MorrowError, StoreError, fault_of
from morrow_tui.connect.hooks import enforcing, notices, wording
from morrow_tui.connect.hooks.answers import HookAnswer, render
from morrow_tui.connect.hooks.events import (
    Event,
    has_better_entry,
    is_request,
    own_words,
    read_event,
    said_to_morrow,
)
from morrow_tui.connect.hooks.hook_call import HookCall
from morrow_tui.conversation.state import forget_old_conversations
from morrow_tui.morrow import Morrow
from morrow_tui.selection.injection import with_notes
from morrow_tui.transcripts.tails import claude_code_rewind, last_line_with, user_turns

_EARLIER_TURNS = 4
_REFUSAL = re.compile(r"(?i)\W*(?:no(?! problem| worries)|nope|not|never|don.?t|do not|stop|wait)\b")


class Responder:
    """Safe to share between threads. Calls from one session take turns."""

    def __init__(self, morrow: Morrow) -> None:
        self._morrow = morrow
        self._locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._finding_lock = threading.Lock()

    def warm_up(self) -> None:
        # A fault is reported by the first prompt that meets it.
        with suppress(Exception):
            if space := self._morrow.snapshot().space:
                self._morrow.encoder_for(space)
        with suppress(Exception):
            self._morrow.keep_spare()
            self._morrow.approver.finish_heads_in_background()
        forget_old_conversations()

    def drop_erased_text(self) -> None:
        """For an idle process, which would otherwise hold it until the next call."""
        with suppress(Exception):
            self._morrow.journals.follow_deletions()

    def respond(self, request: bytes, deliver: Callable[[bytes], None]) -> None:
        """`deliver` raises OSError if the host did not get the answer. Its rules then stay unsent."""
        event = read_event(request)
        with self._finding_lock:
            lock = self._locks.setdefault(event.session, threading.Lock())
        with lock:
            hook = HookCall(self._morrow, event, event.conversation(self._morrow.store.path))
            try:
                answer = self._answer(hook)
            except Exception as error:
                answer = self._failed(
                    hook, fault_of(error), is_lasting=isinstance(error, StoreError) and event.kind == "prompt"
                )
            if hook.conversation.state.untold and event.carries_context:
                answer.context = with_notes(answer.context, [wording.for_the_user([wording.UNTOLD])])
                hook.conversation.state.untold = False
            try:
                deliver(render(event, answer))
            except OSError:
                self._log_fault(event, wording.TOO_LATE)
            else:
                hook.save()
                for work in hook.afterwards:
                    with suppress(Exception):
                        work()

    def _answer(self, hook: HookCall) -> HookAnswer:
        event = hook.event
        if event.problem:
            return self._failed(hook, event.problem)
        if has_better_entry(event):
            return HookAnswer()
        if event.carries_context:
            _notice_lost_context(hook)
        # A store or a file that cannot be read costs a repeat, and never a guard.
        with suppress(MorrowError, OSError):
            hook.host_files.note_start(look_again=event.kind == "prompt")
            if event.kind == "result":
                hook.host_files.note_result()
        match event.kind:
            case "prompt":
                answer = self._at_prompt(hook)
                if problem := self._morrow.settings_problem:
                    answer.messages.append(f"Morrow: {problem}")
                    hook.conversation.state.untold |= not event.shows_messages
                return answer
            case "call":
                return enforcing.before_call(hook)
            case "result":
                return enforcing.after_call(hook)
            case "reply":
                return enforcing.at_reply(hook)
            case "stop":
                return _at_stop(hook)
            case "start":
                return self._at_start(hook)
            case "subagent":
                hook.conversation.fade()
                hook.conversation.is_new = True
                return HookAnswer(hook.tell().context)
            case "compacted":
                hook.conversation.fade()
        return HookAnswer()

    def _at_prompt(self, hook: HookCall) -> HookAnswer:
        event, state, text = hook.event, hook.conversation.state, hook.event.typed
        if not text:
            return hook.withdraw()
        if event.agent:  # Its task comes from the model, so it selects rules and commands nothing.
            return HookAnswer(hook.tell_at_prompt(text, ()).context)
        self._morrow.journals.follow_deletions()
        if hook.conversation.is_new and not hook.journal.history.steps:
            for prompt in _from_transcript(event.transcript, text):
                hook.journal.heard(prompt)
        earlier, asked, state.asked = hook.journal.history.said("user")[-_EARLIER_TURNS:], state.asked, []
        state.importing.is_open = False  # The user may have interrupted the turn.
        if (words := said_to_morrow(text)) is not None:
            from morrow_tui.connect.hooks import commands

            return commands.obey(hook, words, earlier)
        # The user has spoken, and the model has been told to try again only if they agreed.
        if asked and not _REFUSAL.match(text):
            state.allowed, state.allowed_until = asked, hook.conversation.told.turn + 1
        if is_request(text):
            hook.journal.heard(text)
        lines = notices.due(hook)
        notes = [wording.for_the_user(lines)] if lines and not event.shows_messages else []
        answer = hook.tell_at_prompt(text, earlier, notes)
        answer.messages += lines
        return answer

    def _at_start(self, hook: HookCall) -> HookAnswer:
        event, conversation = hook.event, hook.conversation
        if event.source == "clear":
            conversation.clear()
            self._morrow.journals.restart(conversation.name)
        if event.source != "compact":
            # Where a prompt can carry the standing block, it waits for the first, which says what is likely.
            return HookAnswer() if "prompt" in event.host.carries else hook.tell()
        # A host may compact in the middle of a turn, which would then end without its rules.
        conversation.fade()
        answer = hook.tell(hook.by_tags(conversation.turn.current))
        if hook.connection.profile != "complete":
            conversation.fade()  # It may as well fall between turns, and the next prompt needs its rules beside it.
        return answer

    def _failed(self, hook: HookCall, fault: str, *, is_lasting: bool = False) -> HookAnswer:
        self._log_fault(hook.event, fault)
        answer = HookAnswer()
        # A pause holds even while the encoder is away.
        with suppress(Exception):
            answer = hook.withdraw()
        # A call that goes unjudged is never passed in silence, and a store stays damaged until the user acts.
        if hook.conversation.note_failure() or hook.event.kind == "call" or is_lasting:
            answer.messages.append(wording.failure(fault, of_a_call=hook.event.kind == "call"))
            hook.conversation.state.untold |= not hook.event.shows_messages
        return answer

    def _log_fault(self, event: Event, fault: str) -> None:
        with suppress(Exception):
            self._morrow.selector.log_fault(event.host.name, fault, event.workspace)


def _notice_lost_context(hook: HookCall) -> None:
    """After a compaction or a rewind of which only the transcript tells, the rules count as unsent."""
    event, conversation = hook.event, hook.conversation
    sign = last_line_with(event.transcript, event.host.marks_of_loss)
    if (
        event.host.name == "claude-code"
        and not event.agent
        and (event.kind == "prompt" or not conversation.turn.has_acted)
    ):
        sign = claude_code_rewind(event.transcript)
    if sign and conversation.first_time(sign):
        conversation.fade()


def _at_stop(hook: HookCall) -> HookAnswer:
    answer = enforcing.at_stop(hook)
    state = hook.conversation.state
    if state.importing.is_open and not (answer.decision or hook.event.agent):
        from morrow_tui.connect.hooks import importing

        answer.messages += importing.at_stop(hook)
    if (state.awaited or state.proposed) and not answer.decision:
        from morrow_tui.connect.hooks import teaching

        answer.messages += teaching.without_a_proposal(hook)
    return answer


def _from_transcript(path: str, current: str) -> list[str]:
    """The last prompts of a conversation that Morrow joins under way."""
    turns: list[str] = []
    for text in map(own_words, user_turns(path)):
        # The host may have written the current prompt already, and may write a prompt twice.
        if is_request(text) and text != (turns[0] if turns else current):
            turns.insert(0, text)
            if len(turns) == _EARLIER_TURNS:
                break
    return turns
