"""One hook call, from the host's JSON to the reply."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from weakref import WeakValueDictionary

from morrow_tui.common.settings import Connection
from morrow_tui.connect.faults import fault_of
from morrow_tui.connect.hooks import telling, wording
from morrow_tui.connect.hooks.conversations import Conversation, forget_old_conversations
from morrow_tui.connect.hooks.events import Event, Reply, read_event, render
from morrow_tui.connect.hooks.launching import detach
from morrow_tui.connect.hooks.transcript_tails import last_line_with
from morrow_tui.connect.hooks.turns import RecentTurns, correction_in, typed_text
from morrow_tui.domain import Entry
from morrow_tui.select.selection import Selection
from morrow_tui.service.guards import calls
from morrow_tui.service.projects import scopes
from morrow_tui.service.prompts import selector
from morrow_tui.service.prompts.briefing import brief
from morrow_tui.service.runtime import Runtime


class Responder:
    """Safe to share between threads. Calls from one conversation take turns."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._turns = RecentTurns()
        self._locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._finding_lock = threading.Lock()

    def warm_up(self) -> None:
        # A fault is reported by the first prompt that meets it.
        with suppress(Exception):
            if space := self._runtime.snapshot().space:
                self._runtime.encoder_for(space)
        forget_old_conversations()

    def respond(self, request: bytes, deliver: Callable[[bytes], None]) -> None:
        """`deliver` raises OSError if the host did not get the reply. Its rules then stay unsent."""
        event = read_event(request)
        with self._finding_lock:
            lock = self._locks.setdefault(event.session, threading.Lock())
        with lock:
            conversation = Conversation(event, self._runtime.store.path)
            try:
                reply = self._reply(event, conversation)
            except Exception as error:
                reply = self._failed(event, conversation, fault_of(error))
            try:
                deliver(render(event, reply))
            except OSError:
                self._log_fault(event, wording.TOO_LATE)
            else:
                conversation.save()

    def _reply(self, event: Event, conversation: Conversation) -> Reply:
        if event.problem:
            return self._failed(event, conversation, event.problem)
        _notice_silent_compaction(event, conversation)
        if event.kind == "prompt" and (text := typed_text(event.prompt)):
            earlier = self._turns.advance(event, text)
            if (correction := correction_in(text)) is not None:
                return self._on_correction(event, conversation, correction, earlier)
            return self._on_prompt(event, conversation, text, earlier)
        if event.kind == "prompt":
            return telling.tell(conversation, self._all_live())
        if event.kind == "tool":
            return self._on_tool(event, conversation)
        if event.kind == "compacted":
            return self._on_compaction(event, conversation)
        if event.kind == "cleared":
            conversation.clear()
            self._turns.forget(event)
        return Reply()

    def _on_prompt(self, event: Event, conversation: Conversation, text: str, earlier: list[str]) -> Reply:
        connection = self._connection(event)
        briefing = brief(
            self._runtime,
            text,
            connection,
            source=event.host.name,
            history=[{"role": "user", "content": turn} for turn in earlier],
            workspace=event.workspace,
        )
        selection = briefing.selection
        conversation.failing, conversation.current = False, [rule.tag for rule in selection.rules]
        standing = _by_tag(selection.live.values())
        if briefing.shadow:
            reply = telling.tell(conversation, standing)
            reply.messages += wording.shadow_report(selection.selected)
        else:
            reply = telling.tell(
                conversation, standing, selection.rules, briefing.facts, budget=connection.budget
            )
        reply.messages += [f"Morrow: {text}" for text in selection.warnings if conversation.first_time(text)]
        return reply

    def _on_tool(self, event: Event, conversation: Conversation) -> Reply:
        runtime, connection, shadow = self._runtime, self._connection(event), self._runtime.settings.shadow
        live = runtime.snapshot().live(event.workspace)
        fired = calls.fired_by(live.entries.values(), event.folder, event.command, event.files)
        conversation.current += [rule.tag for rule in fired if rule.tag not in conversation.current]
        rules = telling.unsent(conversation, fired)
        # An agent steps in and out of its project, so only a prompt withdraws the rules of another workspace.
        standing = self._all_live() if conversation.rules else {}
        if shadow:
            rules = [rule for rule in rules if conversation.first_time(f"shadow {rule.tag}")]
            reply = telling.tell(conversation, standing)
            reply.messages += wording.shadow_report([rule.id for rule in rules])
        else:
            reply = telling.tell(conversation, standing, rules, budget=connection.budget)
        if rules:
            scores = {rule.id: 1.0 for rule in rules}
            selection = Selection(tuple(rules), scores, connection.profile, live.revision, (), live.entries)
            # The tool's name alone: a command line may hold a key.
            label = f"(tool call: {event.tool})"
            selector.log(runtime, selection, label, event.host.name, "", event.workspace, shadow=shadow)
        return reply

    def _on_compaction(self, event: Event, conversation: Conversation) -> Reply:
        """A host may compact in the middle of a turn, which would then end without its rules."""
        conversation.fade()
        if event.name != "SessionStart" or self._runtime.settings.shadow:  # The others take no context.
            return Reply()
        live = self._all_live()
        rules = [live[tag] for tag in conversation.current if tag in live]
        reply = telling.tell(conversation, live, rules, budget=self._connection(event).budget)
        conversation.fade()  # Compaction may fall between turns, and the next prompt needs its rules beside it.
        return reply

    def _on_correction(
        self, event: Event, conversation: Conversation, correction: str, earlier: list[str]
    ) -> Reply:
        from morrow_tui.service.lessons import captures

        try:
            draft = captures.capture(self._runtime, correction, earlier, event.workspace)
        except Exception as error:
            # Said every time, or the user would believe that it was saved.
            return Reply(messages=[wording.draft_refused(fault_of(error))])
        if not draft.written:
            with suppress(OSError):  # The draft then waits in the inbox's writing queue.
                detach("morrow_tui.connect.hooks.writer")
        notes = [] if self._runtime.settings.shadow else [wording.CORRECTION_NOTE]
        reply = telling.tell(conversation, self._all_live(), notes=notes)
        reply.messages.insert(0, wording.draft_saved(draft.id, draft.lesson.workspace))
        if outer := scopes.would_hide(self._runtime, draft.lesson.workspace):
            reply.messages.insert(1, wording.hides_workspace(outer))
        return reply

    def _failed(self, event: Event, conversation: Conversation, fault: str) -> Reply:
        self._log_fault(event, fault)
        reply = Reply()
        # A pause holds even while the encoder is away.
        with suppress(Exception):
            reply = telling.tell(conversation, self._all_live())
        reply.messages += [wording.failure(fault)] if conversation.note_failure() else []
        return reply

    def _log_fault(self, event: Event, fault: str) -> None:
        with suppress(Exception):
            selector.log_fault(self._runtime, event.host.name, fault, event.workspace)

    def _connection(self, event: Event) -> Connection:
        return self._runtime.settings.connection(event.host.name, "generous")

    def _all_live(self) -> dict[str, Entry]:
        return _by_tag(e for e in self._runtime.snapshot().entries.values() if e.status == "live")


def _notice_silent_compaction(event: Event, conversation: Conversation) -> None:
    mark = event.host.compaction_mark
    if mark and (line := last_line_with(event.transcript, mark)) and conversation.first_time(line):
        conversation.fade()
        conversation.first_time(line)  # Fading forgot it.


def _by_tag(entries: Iterable[Entry]) -> dict[str, Entry]:
    return {entry.tag: entry for entry in entries}
