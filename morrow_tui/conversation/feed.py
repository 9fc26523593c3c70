"""What can be done with a prompt, a call or a reply: trying it on the lessons, mending one, or correcting it.

Each is a row as `Activity` hands them out. A line that the user types is a row too, which has no id.
"""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import NamedTuple

from morrow_tui.assistants.hosts import HOSTS, MAX_CONTEXT_BYTES
from morrow_tui.common.settings import Connection, Settings
from morrow_tui.conversation.briefing import Briefer, Reason
from morrow_tui.conversation.journal import Journals
from morrow_tui.conversation.selector import Selector
from morrow_tui.conversation.told import Told
from morrow_tui.domain import STEP_EVENTS, THRESHOLD, ActivityRow, Draft, Entry, Example, GuardExample
from morrow_tui.guards.cases import call_of, example_line, names_an_action, typed_example
from morrow_tui.guards.history import History
from morrow_tui.guards.judging import Guards
from morrow_tui.guards.project import Project
from morrow_tui.guards.steps import example_in, steps_in
from morrow_tui.guards.verdicts import Finding, Verdict
from morrow_tui.lessons.approval import Approver, Outcome
from morrow_tui.lessons.drafts import Drafts
from morrow_tui.lessons.guarding import GuardEditor
from morrow_tui.runtime import Runtime
from morrow_tui.selection.injection import Injection

SIMILAR = 0.35
"""The cosine at which similarity search with the built-in encoder did best on evals/fixtures/dev."""
_LONGEST_CALL = 4000


@dataclass(frozen=True)
class Tried:
    """What the lessons make of a row as they stand now."""

    row: ActivityRow
    call: GuardExample | None = None
    """None for a prompt."""
    scores: Mapping[str, float] = field(default_factory=dict)
    """For a prompt: by id, best first."""
    findings: Mapping[str, Finding] = field(default_factory=dict)
    """For a call or a reply: by id, strongest first."""
    problem: str = ""
    """For a front end to say why it could not be tried."""

    @property
    def scored_row(self) -> ActivityRow:
        return replace(self.row, scores=self.scores)


@dataclass(frozen=True)
class Recipient:
    """A connection that a prompt can be tried as, with the profile and the budget that it really has."""

    name: str
    title: str
    """As the subject of a sentence."""
    connection: Connection
    tagged: bool = False
    max_bytes: int | None = None


class Fate(NamedTuple):
    lesson: Entry
    sent: bool
    """Whether it is in the text. Under `complete` that takes no firing."""
    why_not: Reason | None


class Preview(NamedTuple):
    scores: list[Fate]
    """Of every live lesson, best first."""
    injection: Injection
    warnings: list[str]


def recipients(settings: Settings, connected: Collection[str]) -> list[Recipient]:
    """The assistants that are connected come first, so the first is the one to start with."""
    hosts = [
        Recipient(name, host.title, settings.connection(name, "complete"), True, MAX_CONTEXT_BYTES)
        for name, host in HOSTS.items()
    ]
    hosted, local = settings.connection("proxy", "complete"), settings.connection("proxy", "precise")
    return [
        *(host for host in hosts if host.name in connected),
        Recipient("hosted", "A hosted model", hosted, hosted.profile == "complete"),
        Recipient("local", "A local model", local, local.profile == "complete"),
        *(host for host in hosts if host.name not in connected),
        Recipient("mcp", "An MCP client", settings.connection("mcp", "complete")),
        *(Recipient(name, f"The {name} profile", Connection(name)) for name in ("precise", "generous")),
    ]


def actors(row: ActivityRow, lessons: Mapping[str, Entry]) -> list[Entry]:
    """The lessons whose heads fired on a row, best first, or whose guards acted on it."""
    if row.event:
        return [lessons[name] for name in row.selected if name in lessons]
    fired = takewhile(lambda name: row.scores[name] > THRESHOLD, row.scores)
    return [lessons[name] for name in fired if name in lessons and not lessons[name].told_always]


def typed_row(text: str, workspace: str, previous: str = "") -> ActivityRow:
    return ActivityRow("", workspace, "", 0, {}, [], prompt=text, context=previous)


def is_plainly_a_call(text: str) -> bool:
    return len(text) <= _LONGEST_CALL and names_an_action(text)


class Feed:
    """`morrow.feed`. Trying runs nothing and logs nothing."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._guards, self._selector = Guards(runtime), Selector(runtime)

    def try_row(self, row: ActivityRow) -> Tried:
        if not (row.prompt.strip() or row.event):
            return Tried(row)
        call, verdict = self._as_call(row)
        if call:
            return Tried(row, call, findings={found.lesson.id: found for found in verdict.findings})
        earlier = [{"role": "user", "content": row.context}]
        scores = self._selector.select(row.prompt, history=earlier, workspace=row.workspace).scores
        return Tried(row, scores=scores)

    def sent_with(self, row: ActivityRow, to: Recipient) -> Preview:
        """What a connection would get with the prompt, at the start of a conversation."""
        briefing = Briefer(self._runtime).brief(
            row.prompt,
            to.connection,
            source="",
            history=[{"role": "user", "content": row.context}],
            workspace=row.workspace,
            told=Told() if to.tagged else None,
            max_bytes=to.max_bytes,
            preview=True,
        )
        selection, not_sent = briefing.selection, briefing.not_sent
        ranked = sorted(selection.live.values(), key=lambda rule: -selection.scores.get(rule.id, 0))
        fates = [Fate(rule, rule.id not in not_sent, not_sent.get(rule.id)) for rule in ranked]
        shadow = ["Shadow mode is on, so this is not sent."] * self._runtime.settings.shadow
        return Preview(fates, briefing.injection, [*shadow, *selection.warnings])

    def cosine(self, row: ActivityRow, lesson: Entry) -> float:
        """What similarity search would see."""
        prompt, rule = self._runtime.embed([row.prompt, lesson.rule])
        return float(prompt @ rule)

    def is_call(self, row: ActivityRow) -> bool:
        """Or a reply."""
        return bool(row.event) or self._as_call(row)[0] is not None

    def retyped(self, row: ActivityRow) -> ActivityRow:
        """A logged row as the line that tries it again: in its project, and after the turn before it."""
        if row.event:
            return typed_row(example_line(example_in(row)), row.workspace)
        return typed_row(row.prompt, row.workspace, row.context)

    def keep(self, row: ActivityRow, *, source: str) -> None:
        """Put a typed prompt in the log."""
        if not self.is_call(row):
            earlier = [{"role": "user", "content": row.context}]
            self._selector.select(row.prompt, history=earlier, workspace=row.workspace, source=source)

    def mend(self, row: ActivityRow, lesson_id: str, *, should_act: bool, cause: str) -> Outcome:
        """The lesson should have fired on the prompt or stopped the call, or should not have."""
        call, verdict = self._as_call(row)
        if call is None:
            return Approver(self._runtime).give_feedback(
                lesson_id, row.prompt, should_fire=should_act, previous=row.context, cause=cause
            )
        editor = GuardEditor(self._runtime)
        if lesson_id in row.selected and not should_act:
            return editor.mark_wrong(replace(row, selected=[lesson_id]), cause=cause)
        is_held = not should_act and any(found.lesson.id == lesson_id for found in verdict.holds)
        return editor.give_feedback(lesson_id, replace(call, positive=should_act, hold=is_held), cause=cause)

    def correct(self, correction: str, about: ActivityRow | None, *, workspace: str, origin: str) -> Draft:
        """A draft that takes the row along for its writer. On a prompt, its lesson must fire."""
        occasion, examples = list[str](), []
        if about:
            call = self._as_call(about)[0]
            if call and not about.id:
                texts = (call.path, call.text) if call.path else (call.text, "")
                about = replace(about, event="called", kind=call.kind, prompt=texts[0], context=texts[1])
            occasion = Journals(self._runtime).occasion_of(about)
            if not call and any(map(str.isalnum, about.prompt)):
                examples = [
                    Example(about.prompt.strip(), True, "feedback", pinned=True, context=about.context)
                ]
        return Drafts(self._runtime).create_draft(
            correction, origin=origin, workspace=workspace, occasion=occasion, examples=examples
        )

    def _as_call(self, row: ActivityRow) -> tuple[GuardExample | None, Verdict]:
        """A typed line is a call if it plainly is one, or if a guard would stop it."""
        if row.event:
            call = example_in(row)
            return call, self._judged_again(row, call)
        if row.id or not row.prompt.strip() or len(row.prompt) > _LONGEST_CALL:
            return None, Verdict()
        call = typed_example(row.prompt)
        verdict = self._guards.try_example(call, row.workspace)
        return (call if verdict.stops or names_an_action(row.prompt) else None), verdict

    def _judged_again(self, row: ActivityRow, call: GuardExample) -> Verdict:
        """After the steps that came before it, which a check may ask about."""
        rows = self._runtime.log.of_conversation(row.conversation) if row.conversation else []
        before, project = [earlier for earlier in rows if earlier.id < row.id], Project()
        history = History([*steps_in(before, project)])
        if call.kind != "reply":
            is_there = call.kind == "command" and os.path.isabs(row.workspace)
            folder = row.workspace if is_there else project.root(os.path.abspath(row.workspace))
            return self._guards.judge_call(call_of(call, folder), row.workspace, history)
        asked = next((earlier.scores for earlier in reversed(before) if not earlier.event), {})
        lessons = self._runtime.snapshot().entries.values()
        fired = [rule.tag for rule in lessons if rule.surely_applies(asked.get(rule.tag, 0))]
        if row.event not in STEP_EVENTS:
            fired += row.selected
        return self._guards.judge_reply(
            call.text, row.workspace, fired=fired, history=history, folder=row.workspace
        )
