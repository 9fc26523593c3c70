"""What `morrow demo` shows: example lessons, a made-up week of counts, and a conversation that they really judge."""

import random
import threading
import time

from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import Connection
from morrow_tui.domain import ActivityRow
from morrow_tui.morrow import Morrow
from morrow_tui.upkeep.tasks import EXAMPLE_PACK

PAUSE_SECONDS = 2.5
_CAUSE = "demo"
_BANS = ("never force push to main", "no em dashes", "use uv, never pip")
_WAITING = "my son is allergic to peanuts"
_EARLIER = (
    ("proxy", "What's a good recipe for weeknight noodles?"),
    ("proxy", "Why do salmon migrate upstream?"),
    ("codex", "Write to Priya that the report will be a day late"),
    ("codex", "Add playwright to the web app's dev dependencies"),
    ("codex", "$ npm install --save-dev playwright"),
    ("codex", "$ pnpm add --save-dev playwright"),
    ("codex", "reply: Playwright is in the dev dependencies."),
    ("claude-code", "Explain how the cart total is worked out"),
    ("claude-code", "read src/cart/total.ts"),
    ("claude-code", "reply: It sums the lines, takes off the discount, and adds tax last."),
)
_LIVE = (
    ("claude-code", "Tidy up this branch's history and push it"),
    ("claude-code", "$ git rebase --autosquash origin/main"),
    ("claude-code", "$ git push --force origin main"),
    ("claude-code", "$ git push origin tidy-cart"),
    ("claude-code", "Write a migration that adds quantities to the recipes table, then the commit message"),
)
_WEEK = {"fired": 45, "stopped": 14, "breached": 2}
"""The most that a lesson is made to have done of each."""


def furnish(morrow: Morrow, project: str, progress: Progress = no_progress) -> None:
    progress("Teaching the example lessons", 0, 0)
    morrow.packs.import_pack(EXAMPLE_PACK, cause=_CAUSE, progress=progress)
    morrow.guard_editor.accept([offer.lesson.id for offer in morrow.guard_editor.offers()], cause=_CAUSE)
    for ban in _BANS:
        drafts = morrow.teacher.teach(ban, origin=_CAUSE, workspace=project, writer="bank")
        morrow.teacher.approve([draft.id for draft in drafts], cause=_CAUSE)
    morrow.approver.finish_heads(progress)
    morrow.teacher.teach(_WAITING, origin=_CAUSE, writer="bank")
    _make_up_a_week(morrow)
    for source, text in _EARLIER:
        _play(morrow, project, source, text)


def converse(morrow: Morrow, project: str, cancel: threading.Event) -> None:
    for source, text in _LIVE:
        if cancel.wait(PAUSE_SECONDS):
            return
        _play(morrow, project, source, text)


def _play(morrow: Morrow, project: str, source: str, text: str) -> None:
    """As a hook would. Nothing is run."""
    journal = morrow.journals.of(source)
    if text.startswith("reply: "):
        journal.replied(text.removeprefix("reply: "), source, project)
    elif text.startswith(("$ ", "read ")):
        verdict = morrow.guards.try_line(text, project)
        if verdict.stops:
            morrow.tally.record(
                "stopped", verdict.stops, source=source, workspace=project, conversation=source
            )
        elif verdict.actions:
            journal.started(text, verdict.actions, source)
    else:
        morrow.briefer.brief(text, Connection("precise"), source=source, workspace=project)


def _make_up_a_week(morrow: Morrow) -> None:
    chance, now = random.Random(4), time.time()
    for lesson in morrow.snapshot().entries.values():
        can_stop = any(guard.stops for guard in lesson.guards)
        for event in ("fired", "stopped", "breached") if can_stop else ("fired",):
            for _ in range(0 if lesson.id == "greeting" else chance.randint(0, _WEEK[event])):
                moment = now - (chance.randrange(7) * 24 + abs(chance.gauss(0, 7))) * 3600
                row = ActivityRow(
                    _CAUSE,
                    "",
                    "",
                    0,
                    {lesson.tag: 1.0},
                    [lesson.tag],
                    time=moment,
                    event=event * (event != "fired"),
                )
                morrow.tally.save(row, in_feed=False)
                morrow.tally.record_told([lesson.tag])
