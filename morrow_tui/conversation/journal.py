"""What has been said and done in each conversation, as checks and writers need it.

It is kept in memory and in the activity log, from which a new process reads it again. So it has the log's
retention and hiding of secrets, and an erasure reaches it.
"""

import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from morrow_tui.assistants.tool_calls import FileChange, ToolCall
from morrow_tui.common.errors import StoreError
from morrow_tui.domain import ActivityRow
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.cases import example_line, examples_of
from morrow_tui.guards.history import History, Step
from morrow_tui.guards.project import Project
from morrow_tui.guards.steps import KEPT_CHARACTERS, rows_of, steps_in
from morrow_tui.guards.tally import Tally
from morrow_tui.runtime import Runtime
from morrow_tui.store.activity import clipped

_CONVERSATIONS = 100
_OCCASION_TURNS, _OCCASION_STEPS = 2, 40


@dataclass
class _Started:
    step: Step
    rows: list[int]


@dataclass
class Journal:
    """One conversation's, with its subagents'."""

    runtime: Runtime
    name: str
    history: History
    last_stop: list[ActivityRow] = field(default_factory=list)
    _started: dict[str, _Started] = field(default_factory=dict)

    def heard(self, prompt: str) -> None:
        """The prompt is logged as it is scored. A call that has not ended by now was rejected or cut short."""
        for call_id in [*self._started] if self.history.hears_results else ():
            self.ended(call_id, succeeded=False)
        self._started.clear()
        self.history.steps.append(Step("user", clipped(prompt)))

    def started(self, call_id: str, actions: Actions, source: str) -> None:
        """For a call that was let through, or put to the user."""
        rows = rows_of(actions, self._blank(source, actions.call.folder))
        step = Step("call", "", _slim(actions), "started", actions)
        self.history.steps.append(step)
        self.history.read()
        self._started[call_id] = _Started(step, [*map(Tally(self.runtime).save, rows)])

    def ended(self, call_id: str, *, succeeded: bool) -> None:
        self.history.hears_results = True
        if started := self._started.pop(call_id, None):
            started.step.state = "done" if succeeded else "failed"
            if not succeeded and any(started.rows):
                self.runtime.log.mark_failed(started.rows)

    def has_started(self, call_id: str) -> bool:
        return call_id in self._started

    def replied(self, reply: str, source: str, folder: str) -> None:
        if reply.strip():
            self.history.steps.append(Step("reply", clipped(reply)))
            Tally(self.runtime).save(
                replace(self._blank(source, folder), event="replied", kind="reply", prompt=reply)
            )

    def occasion(self, folder: str) -> list[str]:
        """The last turns, which a correction typed now may be about."""
        steps = self.history.steps
        turns = [at for at, step in enumerate(steps) if step.kind == "user"][-_OCCASION_TURNS:]
        return occasion_of(steps[turns[0] if turns else 0 :][-_OCCASION_STEPS:], folder)

    def _blank(self, source: str, folder: str) -> ActivityRow:
        return ActivityRow(source, folder, "", 0, {}, [], conversation=self.name)


class Journals:
    """Safe to share between threads, if the calls of one conversation take turns."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._open: dict[str, Journal] = {}
        self._deletions = (0, 0)
        self._lock = threading.Lock()

    def of(self, name: str) -> Journal:
        with self._lock:
            journal = self._open.pop(name, None) or self._read(name)
            self._open[name] = journal
            if len(self._open) > _CONVERSATIONS:
                del self._open[next(iter(self._open))]
            return journal

    def restart(self, name: str) -> None:
        """The user has cleared the conversation."""
        self.of(name).history = History()

    def follow_deletions(self) -> None:
        """Anything in memory may quote what has been erased or deleted since."""
        deletions = (self._runtime.erasures(), self._runtime.log.deletions())
        with self._lock:
            if deletions != self._deletions:
                self._open, self._deletions = {}, deletions

    def occasion_of(self, row: ActivityRow) -> list[str]:
        """For a correction of one row of the feed: that prompt, reply or call, after what led to it."""
        rows = self._runtime.log.of_conversation(row.conversation) if row.conversation else []
        before = [earlier for earlier in rows if earlier.id < row.id]
        start = max((at for at, earlier in enumerate(before) if not earlier.event), default=0)
        led = [r for r in before[start:] if not r.event or row.kind == "reply"] if row.event else []
        own = replace(row, event="called") if row.event else row
        answer = (
            next(([r] for r in rows if r.id > row.id and r.event in ("", "replied")), [])
            if not row.event
            else []
        )
        chosen = [*led[-_OCCASION_STEPS:], own, *(r for r in answer if r.event)]
        return occasion_of(steps_in(chosen, Project()), row.workspace)

    def _read(self, name: str) -> Journal:
        rows = []
        with suppress(StoreError):  # A log that cannot be read costs the past, and never a guard.
            rows = self._runtime.log.of_conversation(name)
        stops = [row for row in rows if row.event in ("stopped", "held")]
        same_call = [row for row in stops[-10:] if row.prompt == stops[-1].prompt]
        return Journal(self._runtime, name, History([*steps_in(rows, Project())]), same_call)


def occasion_of(steps: Iterable[Step], folder: str) -> list[str]:
    project = Project()
    branch = project.branch(folder)
    lines = [f"branch {branch}"] if branch else []
    for step in steps:
        if step.kind == "call":
            examples = examples_of(Actions(step.call, project))
            lines += [
                f"{'failed ' * (step.state == 'failed')}{example_line(example)}" for example in examples
            ]
        else:
            lines.append(f"{step.kind}: {step.text}")
    return [line[: 2 * KEPT_CHARACTERS] for line in lines]


def _slim(actions: Actions) -> ToolCall:
    """The call without its long texts, and with what only the present state of its files can tell."""
    call = actions.call
    changes = [
        FileChange(t.path, t.text[:KEPT_CHARACTERS], "", t.act == "delete", actions.creates(t))
        for t in actions.touches
        if t.run is None and t.act in ("write", "delete")
    ]
    is_plain = call.command or call.reads or changes
    return replace(call, changes=tuple(changes), arguments={} if is_plain else call.arguments)
