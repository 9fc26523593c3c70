"""One hook call in progress: the event, its conversation, and what is told in answer."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from morrow_tui.assistants.hosts import MAX_CONTEXT_BYTES
from morrow_tui.common.settings import Connection
from morrow_tui.connect.hooks import wording
from morrow_tui.connect.hooks.answers import HookAnswer
from morrow_tui.connect.hooks.events import Event
from morrow_tui.connect.hooks.loaded import HostFiles
from morrow_tui.conversation.briefing import Briefing
from morrow_tui.conversation.journal import Journal
from morrow_tui.conversation.state import Conversation, TurnState
from morrow_tui.conversation.told import Telling, is_due
from morrow_tui.domain import Entry
from morrow_tui.guards.history import History
from morrow_tui.morrow import Morrow
from morrow_tui.selection.live import LiveLessons

ORIGIN = "hook"
"""The cause of whatever the user does from inside an assistant."""
_SHORTENED_AFTER = 200_000
"""Gemini CLI leaves the newest 50,000 tokens of tool output whole."""
_ACCOUNTED = 60


@dataclass
class HookCall:
    morrow: Morrow
    event: Event
    conversation: Conversation
    afterwards: list[Callable[[], object]] = field(default_factory=list)
    """Work that the host need not wait for."""
    started: float = field(default_factory=time.monotonic)

    @property
    def connection(self) -> Connection:
        return self.morrow.settings.connection(self.event.entry, "complete")

    @property
    def live(self) -> LiveLessons:
        return self.morrow.snapshot().live(self.event.workspace)

    @cached_property
    def main(self) -> Conversation:
        """The conversation that the user types in, which for a subagent is its parent's."""
        if not self.event.agent:
            return self.conversation
        return self.event.conversation(self.morrow.store.path, main=True)

    @cached_property
    def journal(self) -> Journal:
        if not self.event.session:
            return Journal(self.morrow, "", History())
        return self.morrow.journals.of(self.main.name)

    @property
    def host_files(self) -> HostFiles:
        return HostFiles(self.morrow, self.event, self.conversation, self.main)

    def save(self) -> None:
        state = self.conversation.state
        is_busy = state.failing or state.notice or state.offered.changes or state.importing.is_open
        if not (is_busy or self.morrow.store.path.exists()):
            return  # A missing store reads as empty, and reading it must leave nothing behind.
        self.conversation.save()
        if self.event.agent and "main" in vars(self):
            self.main.save()

    def by_tags(self, tags: Iterable[str]) -> list[Entry]:
        """Those of the lessons that are still live here."""
        if not (wanted := dict.fromkeys(tags)):
            return []
        found = {rule.tag: rule for rule in self.live.entries.values() if rule.tag in wanted}
        return [found[tag] for tag in wanted if tag in found]

    def has_been_told(self, rule: Entry) -> bool:
        return self.conversation.told.turns_since(rule) is not None

    def tell_at_prompt(self, prompt: str, earlier: Sequence[str], notes: Sequence[str] = ()) -> HookAnswer:
        self._lapse(_SHORTENED_AFTER)  # Context at a prompt lasts, so this is where they are put for good.
        if not notes and self._has_heard_all():
            # The scores are then only for the log and the checks of the reply, and the user need not wait for them.
            self.conversation.turn = TurnState()
            self.afterwards += [lambda: self._begin_turn(prompt, earlier, (), sure=False), self.save]
            return HookAnswer()
        briefing = self._begin_turn(prompt, earlier, notes, sure=self.event.carries_context)
        answer, first_time = self._answer(briefing), self.conversation.first_time
        answer.messages += [f"Morrow: {text}" for text in briefing.selection.warnings if first_time(text)]
        return answer

    def _has_heard_all(self) -> bool:
        """Whether this prompt is sent nothing, whatever the heads make of it."""
        settings, live = self.morrow.settings, self.live
        told = replace(self.conversation.told, turn=self.conversation.told.turn + 1)
        return (
            live.needs_encoder
            and told.opened
            and not (settings.shadow or settings.inject_facts or self._invites())
            and not any(is_due(told, rule) for rule in live.entries.values())
            and told.rules.keys() <= {rule.tag for rule in live.entries.values()}
        )

    def _begin_turn(
        self, prompt: str, earlier: Sequence[str], notes: Sequence[str], *, sure: bool
    ) -> Briefing:
        conversation, history = self.conversation, [{"role": "user", "content": turn} for turn in earlier]
        briefing = self._brief(prompt, [], history=history, notes=notes, sure=sure)
        conversation.turn = TurnState(
            current=[rule.tag for rule in briefing.selection.rules],
            fired=[rule.tag for rule in briefing.selection.sure],
        )
        conversation.state.failing, conversation.state.account = False, _account(briefing)
        if (
            len(sure_of := [rule.tag for rule in self.by_tags(conversation.turn.fired) if not rule.always])
            == 1
        ):
            conversation.state.subject = sure_of[0]
        return briefing

    def tell(
        self,
        matched: Sequence[Entry] = (),
        *,
        notes: Sequence[str] = (),
        used: int = 0,
        in_refusal: bool = False,
    ) -> HookAnswer:
        """Between prompts: the rules that `matched`, and whatever else the model has yet to hear.

        A refusal's reason reaches the model in every host. `used` bytes of it are taken already.
        """
        state, sure = self.conversation.state, self.event.carries_context or in_refusal
        self.host_files.note_start()
        if self.event.agent and self.conversation.is_new:
            always = [rule for rule in self.live.entries.values() if rule.told_always]
            matched = [*matched, *always, *self.by_tags(self.main.turn.current)]
        self._lapse(self.event.result_size)
        if not (sure or self.event.kind == "prompt"):
            state.owed = _tags([*state.owed, *(rule.tag for rule in matched)])
            return HookAnswer()
        if not (matched or notes or state.owed) and state.revision == self.live.revision:
            return HookAnswer()
        return self._answer(self._brief(None, matched, notes=notes, used=used, sure=sure))

    def withdraw(self) -> HookAnswer:
        """Only take back the rules that no longer stand."""
        if not self.event.carries_context:
            return HookAnswer()
        briefing = self.morrow.briefer.brief(
            None, Connection("precise"), source="", told=self.conversation.told
        )
        self.conversation.told = briefing.told
        return self._answer(briefing)

    def note_told(self, rules: Sequence[Entry]) -> None:
        self.conversation.told = self.conversation.told.with_rules(rules)
        if self.event.host.shortens_results and self.event.kind != "prompt":
            self.conversation.state.in_results |= {rule.tag: 0 for rule in rules}

    def _brief(
        self,
        prompt: str | None,
        matched: Sequence[Entry],
        *,
        sure: bool,
        history: Sequence[dict[str, str]] = (),
        notes: Sequence[str] = (),
        used: int = 0,
    ) -> Briefing:
        conversation, state = self.conversation, self.conversation.state
        if sure and self._invites():
            notes, state.invited = [*notes, wording.INVITATION], True
        briefing = self.morrow.briefer.brief(
            prompt,
            self.connection,
            source=self.event.host.name,
            history=history,
            workspace=self.event.workspace,
            told=conversation.told,
            matched=[*matched, *self.by_tags(state.owed)],
            notes=notes,
            conversation="" if self.event.agent else self.journal.name,
            max_bytes=MAX_CONTEXT_BYTES - used,
        )
        if sure:
            conversation.told, state.owed, state.revision = briefing.told, [], briefing.selection.revision
            self.note_told(briefing.sent)
        else:
            # The host may drop what is added here, so it does not count until it has gone by a surer way.
            conversation.told = replace(conversation.told, turn=briefing.told.turn, debt=briefing.told.debt)
            state.owed = [
                rule.tag for rule in briefing.sent if rule in briefing.selection.rules or rule in matched
            ]
            state.revision = -1
        return briefing

    def _invites(self) -> bool:
        """Once, with the standing block. Before Morrow has a store, nothing could remember having done so."""
        settings = self.morrow.settings
        is_time = not (self.conversation.state.invited or self.event.agent or settings.shadow)
        wanted = settings.invite_proposals and self.connection.profile == "complete"
        return is_time and wanted and self.morrow.store.path.exists()

    def _answer(self, briefing: Briefing) -> HookAnswer:
        first_time, live = self.conversation.first_time, briefing.selection.live
        if briefing.shadow:
            rules = briefing.selection.rules if self.event.kind != "start" else ()
            unreported = [r for r in rules if self.event.kind == "prompt" or first_time(f"shadow {r.tag}")]
            return HookAnswer(briefing.injection.text, wording.shadow_report(unreported))
        waiting = [live[lesson_id] for lesson_id in (*briefing.injection.left_out, *briefing.held_back)]
        unsent = 0
        if briefing.standing:
            unsent = sum(briefing.told.turns_since(rule) is None for rule in live.values())
        lines = wording.report(
            briefing, [rule for rule in waiting if first_time(f"no room {rule.tag}")], unsent
        )
        return HookAnswer(briefing.injection.text, lines)

    def _lapse(self, characters: int) -> None:
        """Rules in tool results that the host may have shortened by now are owed again."""
        state, told = self.conversation.state, self.conversation.told
        ages = {tag: age + characters for tag, age in state.in_results.items()}
        lapsed = [tag for tag, age in ages.items() if age >= _SHORTENED_AFTER]
        state.in_results = {tag: age for tag, age in ages.items() if tag not in lapsed}
        if lapsed:
            faded = {tag: Telling(None, told.rules[tag].wording) for tag in lapsed if tag in told.rules}
            self.conversation.told = replace(told, rules={**told.rules, **faded})
            state.owed = _tags([*state.owed, *lapsed])


def _account(briefing: Briefing) -> dict[str, str]:
    """The rules that the prompt selected, and its nearest misses."""
    selection = briefing.selection
    ranked = [*selection.scores][: min(len(selection.rules) + 3, _ACCOUNTED)]
    not_sent = briefing.reasons_against(ranked)
    sent = dict.fromkeys(selection.selected, "sent") | dict.fromkeys(briefing.reminded, "reminded")
    return {
        selection.live[i].tag: not_sent.get(i) or sent.get(i, "standing")
        for i in dict.fromkeys([*ranked, *briefing.injection.included[:_ACCOUNTED]])
    }


def _tags(tags: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(tags))
