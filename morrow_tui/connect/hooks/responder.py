"""One hook call, from the host's JSON to the answer."""

import threading
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakValueDictionary

from morrow_tui.connect.faults import fault_of
from morrow_tui.connect.hooks import enforcing, notices, wording
from morrow_tui.connect.hooks.answers import HookAnswer, render
from morrow_tui.connect.hooks.conversations import Conversation, forget_old_conversations
from morrow_tui.connect.hooks.events import Event, has_better_entry, read_event
from morrow_tui.connect.hooks.hook_call import HookCall
from morrow_tui.connect.hooks.turns import RecentTurns, said_to_morrow, typed_text
from morrow_tui.morrow import Morrow
from morrow_tui.transcripts.tails import last_line_with


class Responder:
    """Safe to share between threads. Calls from one session take turns."""

    def __init__(self, morrow: Morrow) -> None:
        self._morrow = morrow
        self._turns = RecentTurns()
        self._locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._finding_lock = threading.Lock()

    def warm_up(self) -> None:
        # A fault is reported by the first prompt that meets it.
        with suppress(Exception):
            if space := self._morrow.snapshot().space:
                self._morrow.encoder_for(space)
        forget_old_conversations()

    def drop_erased_text(self) -> None:
        """For an idle process, which would otherwise hold it until the next call."""
        with suppress(Exception):
            self._morrow.snapshot()
            self._turns.follow(self._morrow.erasures())

    def respond(self, request: bytes, deliver: Callable[[bytes], None]) -> None:
        """`deliver` raises OSError if the host did not get the answer. Its rules then stay unsent."""
        event = read_event(request)
        with self._finding_lock:
            lock = self._locks.setdefault(event.session, threading.Lock())
        with lock:
            hook = HookCall(self._morrow, event, Conversation(event, self._morrow.store.path))
            try:
                answer = self._answer(hook)
            except Exception as error:
                answer = self._failed(hook, fault_of(error))
            try:
                deliver(render(event, answer))
            except OSError:
                self._log_fault(event, wording.TOO_LATE)
            else:
                hook.save()

    def _answer(self, hook: HookCall) -> HookAnswer:
        event = hook.event
        if event.problem:
            return self._failed(hook, event.problem)
        if has_better_entry(event):
            return HookAnswer()
        if event.carries_context:
            _notice_silent_compaction(hook)
        match event.kind:
            case "prompt":
                return self._at_prompt(hook)
            case "call":
                return enforcing.before_call(hook)
            case "result":
                return enforcing.after_call(hook)
            case "reply":
                return enforcing.at_reply(hook)
            case "stop":
                return enforcing.at_stop(hook)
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
        event = hook.event
        if not (text := typed_text(event)):
            return hook.withdraw()
        if event.agent:  # Its task comes from the model, so it selects rules and commands nothing.
            return HookAnswer(hook.tell_at_prompt(text, ()).context)
        earlier = self._turns.advance(event, hook.conversation.state, text, self._morrow.erasures())
        if (words := said_to_morrow(text)) is not None:
            from morrow_tui.connect.hooks import commands

            return commands.obey(hook, words, earlier)
        lines = notices.due(hook)
        notes = [wording.for_the_user(lines)] if lines and not event.shows_messages else []
        answer = hook.tell_at_prompt(text, earlier, notes)
        answer.messages += lines
        return answer

    def _at_start(self, hook: HookCall) -> HookAnswer:
        event, conversation = hook.event, hook.conversation
        if event.source == "clear":
            conversation.clear()
            self._turns.forget(event)
        if event.source != "compact":
            # Where a prompt can carry the standing block, it waits for the first, which says what is likely.
            return HookAnswer() if "prompt" in event.host.carries else hook.tell()
        # A host may compact in the middle of a turn, which would then end without its rules.
        conversation.fade()
        answer = hook.tell(hook.by_tags(conversation.turn.current))
        if hook.connection.profile != "complete":
            conversation.fade()  # It may as well fall between turns, and the next prompt needs its rules beside it.
        return answer

    def _failed(self, hook: HookCall, fault: str) -> HookAnswer:
        self._log_fault(hook.event, fault)
        answer = HookAnswer()
        # A pause holds even while the encoder is away.
        with suppress(Exception):
            answer = hook.withdraw()
        answer.messages += [wording.failure(fault)] if hook.conversation.note_failure() else []
        return answer

    def _log_fault(self, event: Event, fault: str) -> None:
        with suppress(Exception):
            self._morrow.selector.log_fault(event.host.name, fault, event.workspace)


def _notice_silent_compaction(hook: HookCall) -> None:
    event, conversation = hook.event, hook.conversation
    mark = event.host.compaction_mark
    if mark and (line := last_line_with(event.transcript, mark)) and conversation.first_time(line):
        conversation.fade()
