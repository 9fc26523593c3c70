"""Hearing a final reply: the one place where it is judged, recorded, and sent back or not."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from morrow_tui.domain import ActivityRow
from morrow_tui.guards.history import History
from morrow_tui.guards.judging import Guards
from morrow_tui.guards.tally import Event, Tally
from morrow_tui.guards.verdicts import Finding
from morrow_tui.runtime import Runtime


@dataclass(frozen=True)
class Hearing:
    sent_back: tuple[Finding, ...] = ()
    """What the reply is to be asked for again for."""
    standing: tuple[Finding, ...] = ()
    """What it breaks and is not sent back for, since its retries are spent or shadow mode is on."""
    faults: tuple[str, ...] = ()
    rows: tuple[ActivityRow, ...] = ()

    @property
    def reason(self) -> str:
        return "\n\n".join(finding.reason for finding in self.sent_back)


class Replies:
    """For hooks, the proxy, wrapped clients and the chat alike."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def hear(
        self,
        reply: str,
        *,
        source: str,
        workspace: str,
        fired: Collection[str],
        may_send_back: Callable[[Finding], bool],
        history: History | None = None,
        folder: str = "",
        conversation: str = "",
    ) -> Hearing:
        """`fired` holds the lessons that surely apply to the turn's prompt."""
        verdict = Guards(self._runtime).judge_reply(
            reply, workspace, fired=fired, history=history, folder=folder
        )
        wanted = tuple(filter(may_send_back, verdict.stops))
        spent = tuple(finding for finding in verdict.stops if finding not in wanted)
        shadow = self._runtime.settings.shadow

        def record(event: Event, findings: tuple[Finding, ...]) -> list[ActivityRow]:
            return Tally(self._runtime).record(
                event,
                findings,
                source=source,
                workspace=workspace,
                shadow=shadow and event == "stopped",
                conversation=conversation,
            )

        record("breached", (*verdict.unguarded, *spent))
        rows = tuple(record("stopped", wanted))
        return (
            Hearing((), verdict.stops, verdict.faults)
            if shadow
            else Hearing(wanted, spent, verdict.faults, rows)
        )
