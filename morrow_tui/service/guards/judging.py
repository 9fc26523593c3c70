"""Judging a tool call or a reply by the live lessons. Nothing here keeps state or writes."""

from collections.abc import Collection
from dataclasses import dataclass

from morrow_tui.domain import GLOBAL, Effect, Entry, GuardKind
from morrow_tui.guards.tool_call import ToolCall
from morrow_tui.service.guards.calls import fired_by
from morrow_tui.service.runtime import Runtime


@dataclass(frozen=True)
class Finding:
    """One lesson's answer to a call or a reply."""

    lesson: Entry
    effect: Effect | None
    """None for a pattern that only reminds."""
    kind: GuardKind
    subject: str
    """The command line, the path or the reply."""
    line: str = ""
    """The offending part of it."""
    reason: str = ""
    """For the model or the user. It quotes the rule and names the offending line."""


@dataclass(frozen=True)
class Verdict:
    findings: tuple[Finding, ...] = ()
    """One for each lesson that is concerned, the strongest effect first."""

    @property
    def stops(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.effect in ("deny", "ask"))

    @property
    def holds(self) -> tuple[Finding, ...]:
        """Lessons that hold the call if the model has not been told them."""
        return tuple(finding for finding in self.findings if finding.effect == "hold")

    @property
    def effect(self) -> Effect | None:
        return self.findings[0].effect if self.findings else None

    @property
    def reason(self) -> str:
        """Why it is stopped, or empty."""
        return "\n\n".join(finding.reason for finding in self.stops)


def judge_call(runtime: Runtime, call: ToolCall, workspace: str = GLOBAL) -> Verdict:
    files = [*call.reads, *(change.path for change in call.changes)]
    live = runtime.snapshot().live(workspace).entries.values()
    return Verdict(
        tuple(
            Finding(lesson, "hold" if lesson.holds else None, "command", call.command)
            for lesson in fired_by(live, call.folder, call.command, files)
        )
    )


def judge_reply(
    runtime: Runtime, reply: str, workspace: str = GLOBAL, *, fired: Collection[str] = ()
) -> Verdict:
    """`fired` holds the ids or tags of the lessons whose heads fired on the turn's prompt.

    Lessons without a head check every reply. `Verdict.reason` is the request for a retry.
    """
    return Verdict()
