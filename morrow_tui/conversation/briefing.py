"""What a prompt is sent. Every front end and every connection gets its text from here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from morrow_tui.common.errors import EncoderError, InputError, StoreError
from morrow_tui.common.files import JsonRecord, scan_records
from morrow_tui.common.settings import Connection, Profile
from morrow_tui.conversation.selector import History, Selector
from morrow_tui.conversation.told import PACING, Told, is_due, paced, size, standing_block, told_in
from morrow_tui.domain import GLOBAL, Entry
from morrow_tui.guards.tally import Tally
from morrow_tui.runtime import Runtime
from morrow_tui.selection.injection import Injection, compose, fit_together, with_notes
from morrow_tui.selection.live import Selection

Reason = Literal["told", "no room", "held back", "not selected", "shadow"]
REASONS: Mapping[Reason, str] = {
    "told": "the model already has it in this conversation",
    "no room": "it applies, but the budget had no room for it",
    "held back": "it applies, but waits for a later prompt so that the conversation is not flooded",
    "not selected": "this prompt did not select it",
    "shadow": "shadow mode is on",
}
_MAX_WITHDRAWALS = 100
"""In one briefing. The rest follow with the next."""


@dataclass(frozen=True)
class Briefing:
    selection: Selection
    """What the heads made of the prompt."""
    injection: Injection
    """The text, and what is in it. In shadow mode it holds no rule."""
    told: Told
    """The conversation once the text has reached the model."""
    shadow: bool = False
    reminded: tuple[str, ...] = ()
    """The ids of the rules that are sent a second time."""
    held_back: tuple[str, ...] = ()
    withdrawn: tuple[str, ...] = ()
    """The tags of rules that were sent earlier and no longer stand."""
    standing: bool = False
    """Whether this is a context window's standing block."""

    @property
    def sent(self) -> list[Entry]:
        return [self.selection.live[lesson_id] for lesson_id in self.injection.included]

    @property
    def selected(self) -> list[str]:
        """The ids that the prompt selected, best first, and then any that are sent for standing."""
        return list(dict.fromkeys([*self.selection.selected, *self.injection.included]))

    @property
    def not_sent(self) -> dict[str, Reason]:
        """Why each other live lesson is not in the text. `REASONS` has the words."""
        return self.reasons_against(self.selection.live)

    def reasons_against(self, ids: Iterable[str]) -> dict[str, Reason]:
        live, told = self.selection.live, self.told
        known: dict[str, Reason] = dict.fromkeys(self.selection.selected if self.shadow else (), "shadow")
        known |= dict.fromkeys(self.injection.left_out, "no room")
        known |= dict.fromkeys(self.held_back, "held back")
        return {
            lesson_id: known.get(lesson_id, "not selected")
            if told.turns_since(live[lesson_id]) is None
            else "told"
            for lesson_id in ids
            if lesson_id not in self.injection.included
        }


class Briefer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._tally = Tally(runtime)
        self._selector = Selector(runtime)

    def brief(
        self,
        prompt: str | None,
        connection: Connection,
        *,
        source: str,
        history: History = (),
        workspace: str = GLOBAL,
        told: Told | None = None,
        matched: Sequence[Entry] = (),
        notes: Sequence[str] = (),
        max_bytes: int | None = None,
        preview: bool = False,
        conversation: str = "",
    ) -> Briefing:
        """The rules and facts for one prompt. With a `source`, it also goes to the activity feed.

        With `told`, nothing is sent twice, rules carry their tags, and those that no longer stand are withdrawn.
        Without, each call stands alone, except that `complete` leaves out what `history` shows was sent already.
        `prompt` is None between prompts, as at a tool call. `matched` rules apply whatever the prompt is.
        `notes` go inside the block. `preview` is for a caller that only asks, and is answered in shadow mode too.
        """
        shadow = self._runtime.settings.shadow and not preview
        facts: tuple[str, ...] = ()
        if prompt is None:
            selection = self._unprompted(connection, workspace, matched)
        else:
            selection = self._prompted(prompt, connection, history, workspace, source, shadow, conversation)
            facts, trouble = ((), []) if shadow else self._facts_for(prompt, workspace)
            selection = replace(selection, warnings=(*selection.warnings, *trouble))
        tagged, complete = told is not None, connection.profile == "complete"
        told = told or told_in(history if complete else (), selection.live.values())
        if prompt is not None:
            debt = max(told.debt - connection.budget // PACING.prompts_to_repay, 0)
            told = replace(told, turn=told.turn + 1, debt=debt)
        # An agent steps in and out of its project, so only a prompt withdraws the rules of another workspace.
        outdated = _outdated(told, self._runtime.snapshot().entries if prompt is None else selection.live)
        room = max_bytes and max_bytes - _bytes([*notes, *_changes(outdated, outdated)])
        budget = min(connection.budget, room) if room else connection.budget

        # What the host has loaded needs no generous net: only a sure fit is worth a reminder.
        unsure = told.loaded.keys() - {rule.tag for rule in selection.sure} if prompt is not None else ()
        selected = [
            rule for rule in selection.rules if rule.tag not in unsure or told.turns_since(rule) is None
        ]
        applying = {rule.id: rule for rule in (*selected, *matched) if rule.id in selection.live}
        due = (
            [] if shadow else [rule for rule in applying.values() if _is_wanted(told, rule, complete, tagged)]
        )
        wanted, spare = due, list[Entry]()
        if complete and not shadow:
            wanted, spare = self._completed(selection, due, told, budget, tagged)
        unseen_facts = [fact for fact in facts if told.fingerprint(fact) not in told.facts]
        injection = _composed(wanted, spare, unseen_facts, budget, room, tagged)

        sent = [selection.live[lesson_id] for lesson_id in injection.included]
        reworded = [rule.tag for rule in sent if rule.tag in outdated]
        withdrawn = [tag for tag in outdated if tag not in reworded]
        after = replace(
            told,
            rules={tag: earlier for tag, earlier in told.rules.items() if tag not in withdrawn},
            facts=told.facts | {told.fingerprint(fact) for fact in injection.facts},
            opened=told.opened or (complete and bool(sent or told.loaded)),
            debt=min(told.debt + size(sent), 2 * budget) if told.opened else 0,
        )
        if source and not preview:
            self._tally.record_told([rule.tag for rule in sent])
        text = injection.text if sent or injection.facts or not tagged else ""
        offered = {rule.id for rule in wanted}
        return Briefing(
            selection,
            replace(injection, text=with_notes(text, [*notes, *_changes(withdrawn, reworded)])),
            after.with_rules(sent) if tagged or complete else after,
            shadow,
            reminded=tuple(rule.id for rule in sent if told.turns_since(rule) is not None),
            held_back=tuple(rule.id for rule in due if rule.id not in offered),
            withdrawn=tuple(withdrawn),
            standing=after.opened and not told.opened,
        )

    def _facts_for(self, prompt: str, workspace: str) -> tuple[tuple[str, ...], list[str]]:
        """The facts for a prompt, if that is switched on, and any warning. A fault here must not cost the rules."""
        if not self._runtime.settings.inject_facts:
            return (), []
        from morrow_tui.facts.memory import Memory

        try:
            return Memory(self._runtime).for_prompt(prompt, workspace), []
        except EncoderError as error:
            return (), [f"No facts were recalled. {error}"]

    def select_batch(self, path: str, profile: Profile, workspace: str) -> Iterator[dict[str, Any]]:
        """One result for each line, in order. Nothing is logged."""
        for record in scan_records(path):
            try:
                prompt, history = prompt_and_history(record)
            except InputError as error:
                yield {"selected": [], "scores": {}, "error": str(error)}
            else:
                yield briefing_json(
                    self.brief(
                        prompt,
                        Connection(profile),
                        source="",
                        history=history,
                        workspace=workspace,
                        preview=True,
                    )
                )

    def _prompted(
        self,
        prompt: str,
        connection: Connection,
        history: History,
        workspace: str,
        source: str,
        shadow: bool,
        conversation: str,
    ) -> Selection:
        profile = connection.profile
        try:
            return self._selector.select(
                prompt,
                history=history,
                profile=profile,
                workspace=workspace,
                source=source,
                shadow=shadow,
                conversation=conversation,
            )
        except EncoderError as error:
            if profile != "complete":
                raise
            # A rule file needs no encoder, and nor does the standing block.
            if source:
                self._selector.log_fault(source, str(error), workspace)
            warning = f"No prompt is scored, so only the standing rules are sent. {error}"
            return self._runtime.snapshot().live(workspace).select(None, profile, [warning])

    def _unprompted(self, connection: Connection, workspace: str, matched: Sequence[Entry]) -> Selection:
        live = self._runtime.snapshot().live(workspace)
        rules = tuple(
            live.entries[i] for i in dict.fromkeys(rule.id for rule in matched) if i in live.entries
        )
        scores = {rule.id: 1.0 for rule in rules}
        return Selection(rules, scores, connection.profile, live.revision, (), live.entries)

    def _completed(
        self, selection: Selection, due: list[Entry], told: Told, budget: int, tagged: bool
    ) -> tuple[list[Entry], list[Entry]]:
        """The rules that must go, and the order in which these and the standing ones get room."""
        live = selection.live.values()
        all_fit = fit_together([rule for rule in live if rule.tag not in told.loaded], budget, tagged=tagged)
        if not told.opened or all_fit:
            order = standing_block(
                selection, budget, {} if all_fit else self._firings(), self._runtime.snapshot().moved
            )
            wanted = {rule.id: rule for rule in due}
            wanted |= {r.id: r for r in order if (r.told_always or all_fit) and told.turns_since(r) is None}
            return [*wanted.values()], [r for r in order if r.id in wanted or told.turns_since(r) is None]
        reworded = [r for r in live if r.tag in told.rules and told.rules[r.tag].wording != told.wording(r)]
        return paced([*due, *(rule for rule in reworded if rule not in due)], told, budget), []

    def _firings(self) -> dict[str, float]:
        with suppress(StoreError):
            return {tag: firings.count for tag, firings in self._runtime.log.firings().items()}
        return {}


def _is_wanted(told: Told, rule: Entry, complete: bool, tagged: bool) -> bool:
    if complete:
        return is_due(told, rule)
    return not tagged or told.turns_since(rule) is None


def _composed(
    wanted: list[Entry], order: list[Entry], facts: list[str], budget: int, room: int | None, tagged: bool
) -> Injection:
    """The budget counts characters, but a host's cap may count bytes."""
    optional = {rule.id for rule in order} - {rule.id for rule in wanted}
    injection = compose(order or wanted, budget, facts=facts, tagged=tagged, optional=optional)
    while room and (excess := _bytes([injection.text]) - room) > 0:
        budget = len(injection.text) - max(excess // 4, 1)
        injection = compose(order or wanted, budget, facts=facts, tagged=tagged, optional=optional)
    return injection


def _outdated(told: Told, lessons: Mapping[str, Entry]) -> list[str]:
    """The tags of the rules that no longer stand in the words in which they were sent."""
    if not told.rules:
        return []
    now = {
        rule.tag: told.wording(rule)
        for rule in lessons.values()
        if rule.tag in told.rules and rule.status == "live"
    }
    return [tag for tag, sent in told.rules.items() if now.get(tag) != sent.wording][:_MAX_WITHDRAWALS]


def _changes(withdrawn: Sequence[str], reworded: Sequence[str]) -> list[str]:
    changes = (
        ("The user has withdrawn these earlier preferences, which no longer apply", withdrawn),
        ("The user has reworded these earlier preferences, and only the wording below applies", reworded),
    )
    return [f"{said}: {', '.join(f'[{tag}]' for tag in tags)}." for said, tags in changes if tags]


def _bytes(lines: Sequence[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def briefing_json(briefing: Briefing) -> dict[str, Any]:
    selection = briefing.selection
    return {
        "selected": briefing.selected,
        "scores": {lesson_id: round(score, 6) for lesson_id, score in selection.scores.items()},
        "profile": selection.profile,
        "revision": selection.revision,
        "warnings": list(selection.warnings),
        "text": briefing.injection.text,
        "left_out": [*briefing.injection.left_out, *briefing.held_back],
        "not_sent": briefing.not_sent,
    }


def prompt_and_history(record: JsonRecord) -> tuple[str, History]:
    if record.problem:
        raise record.error(record.problem)
    prompt, history = record.data.get("prompt"), record.data.get("history") or []
    if not isinstance(prompt, str):
        raise record.error("`prompt` must be a string.")
    if not isinstance(history, list) or not all(isinstance(message, dict) for message in history):
        raise record.error("`history` must be a list of chat messages, each with `role` and `content`.")
    return prompt, history
