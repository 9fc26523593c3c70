"""Offering guards: to lessons from before there were any, and to one that keeps being breached."""

from collections.abc import Sequence

from morrow_tui.common.text import counted
from morrow_tui.lessons.guarding import BREACHES, Offer
from morrow_tui.morrow import Morrow
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.setup.proposition import Proposition, bullets
from morrow_tui.tui.shell import CAUSE
from morrow_tui.tui.text import MUTED, WARN, line, lines


def headline(offered: Sequence[Offer]) -> str:
    if offered[0].breaches >= BREACHES:
        which = "A lesson keeps" if len(offered) == 1 else f"{len(offered):,} lessons keep"
        return f"{which} being breached. A guard would stop that."
    return f"{counted(len(offered), 'lesson')} could also act on calls and replies."


def most_pressing(morrow: Morrow, workspace: str) -> list[Offer]:
    found = morrow.guard_editor.offers(workspace)
    return [offer for offer in found if offer.breaches >= BREACHES] or found


def guards(morrow: Morrow, offered: Sequence[Offer]) -> Proposition:
    entries = morrow.snapshot().entries
    offered = [offer for offer in offered if offer.lesson.id in entries]
    ids = [offer.lesson.id for offer in offered]

    def accept(job: Job) -> str:
        passed = sum(outcome.passed for outcome in morrow.guard_editor.accept(ids, cause=CAUSE))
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
        lambda: morrow.guard_editor.decline(ids, cause=CAUSE),
        [entries[lesson_id] for lesson_id in ids],
    )
