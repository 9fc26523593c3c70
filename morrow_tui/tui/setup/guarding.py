"""Offering guards: to lessons from before there were any, and to one that keeps being breached."""

from collections.abc import Sequence

from morrow_tui.common.text import counted
from morrow_tui.service.guards import offers
from morrow_tui.service.runtime import Runtime
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.setup.proposition import Proposition, bullets
from morrow_tui.tui.shell import CAUSE
from morrow_tui.tui.text import MUTED, WARN, line, lines


def headline(offered: Sequence[offers.Offer]) -> str:
    if offered[0].breaches >= offers.BREACHES:
        which = "A lesson keeps" if len(offered) == 1 else f"{len(offered):,} lessons keep"
        return f"{which} being breached. A guard would stop that."
    return f"{counted(len(offered), 'lesson')} could also act on calls and replies."


def most_pressing(runtime: Runtime, workspace: str) -> list[offers.Offer]:
    found = offers.offers(runtime, workspace)
    return [offer for offer in found if offer.breaches >= offers.BREACHES] or found


def guards(runtime: Runtime, offered: Sequence[offers.Offer]) -> Proposition:
    entries = runtime.snapshot().entries
    offered = [offer for offer in offered if offer.lesson.id in entries]
    ids = [offer.lesson.id for offer in offered]

    def accept(job: Job) -> str:
        passed = sum(outcome.passed for outcome in offers.accept(runtime, ids, cause=CAUSE))
        refused = f" {len(ids) - passed} failed the gate, and can be mended in the Inbox." * (
            passed < len(ids)
        )
        return f"{counted(passed, 'lesson')} now guarded.{refused}"

    items = [
        lines(
            line(offer.lesson.rule, "bold"),
            line(f"Breached {counted(offer.breaches, 'time')}." if offer.breaches else "", WARN),
            *(line(act, MUTED) for act in offer.lines),
        )
        for offer in offered
    ]
    return Proposition(
        "Add these guards?",
        "Until now these lessons have only asked. A stop shows in Activity, where w undoes a wrong one.",
        bullets(items),
        "Add them",
        accept,
        lambda: offers.decline(runtime, ids, cause=CAUSE),
        [entries[lesson_id] for lesson_id in ids],
    )
