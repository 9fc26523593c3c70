"""What lessons did about calls and replies: rows of the activity log, and counts that outlast them."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Literal

from morrow_tui.common import workspaces
from morrow_tui.domain import GLOBAL, ActivityRow, Entry
from morrow_tui.runtime import Runtime

if TYPE_CHECKING:  # Every prompt counts its rules here, and needs no shell grammar for that.
    from morrow_tui.guards.verdicts import Finding

Event = Literal["held", "stopped", "breached", "allowed"]


@dataclass(frozen=True)
class GuardCounts:
    told: int = 0
    held: int = 0
    stopped: int = 0
    """Calls that were denied or put to the user, and replies that were sent back."""
    breached: int = 0
    """Calls and replies that broke the rule and went through all the same."""
    allowed: int = 0
    """Stops that the user lifted."""
    shadow: int = 0
    """What would have been held or stopped outside shadow mode."""


class Tally:
    """Counts are kept even when the feed is not."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def record(
        self,
        event: Event,
        findings: "Iterable[Finding]",
        *,
        source: str,
        workspace: str = GLOBAL,
        shadow: bool = False,
        conversation: str = "",
    ) -> list[ActivityRow]:
        """One row in the feed and one count for each finding. With `shadow`, the event did not really happen."""
        rows = [
            ActivityRow(
                *(source, workspaces.normalise(workspace), "", 0, {}, [found.lesson.tag], shadow),
                prompt=found.subject,
                context=found.line,
                event=event,
                kind=found.kind,
                conversation=conversation,
            )
            for found in findings
        ]
        for row in rows:
            self.save(row)
        return rows

    def record_told(self, tags: Iterable[str]) -> None:
        """Count rules that were sent to a model."""
        if sent := [*tags]:
            self.save(ActivityRow("", GLOBAL, "", 0, {}, sent, event="told"), in_feed=False)

    def counts(self, lessons: Iterable[Entry] | None = None) -> dict[str, GuardCounts]:
        """By id, for these lessons or else for every approved one."""
        events, names = self._runtime.log.events(), [field.name for field in fields(GuardCounts)]
        return {
            entry.id: GuardCounts(*(events.get((entry.tag, name), 0) for name in names))
            for entry in (self._runtime.snapshot().entries.values() if lessons is None else lessons)
        }

    def save(self, row: ActivityRow, *, in_feed: bool = True) -> int:
        """Returns the row's id, or 0 if it is not kept. A missing store is left missing."""
        settings = self._runtime.settings
        keep = in_feed and settings.activity
        if not ((keep or row.selected) and self._runtime.store.path.exists()):
            return 0
        return self._runtime.log.record(
            row, keep_prompt=keep, days=settings.activity_days, rows=settings.activity_rows
        )
