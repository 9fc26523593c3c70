"""Drafts and edits, and what happens when another writer gets in first."""

import threading
from contextlib import closing
from dataclasses import replace

import pytest

from morrow_tui.common.errors import CancelledError, NotFoundError
from morrow_tui.domain import Example
from morrow_tui.morrow import Morrow
from tests.support.commands import files_holding
from tests.support.packs import contents


def once(action):
    """A progress callback that acts the first time, while fitting is under way."""
    pending = [action]
    return lambda *_: pending and pending.pop()()


def reword(core, lesson_id):
    """An edit that needs a new head."""
    rule = core.drafts.open_for_editing(lesson_id, origin="app").lesson.rule
    core.drafts.set_wording(lesson_id, f"{rule} Always.", "")


def test_every_edit_is_saved_at_once(core):
    first, second = Example("Plan a hike", True), Example("Plan a budget", True)
    draft = core.drafts.create_draft("hikes need a map", origin="app", examples=[first, second])
    core.drafts.set_wording(draft.id, "Add a map.", "planning a hike")
    core.sheets.edit(draft.id, second, replace(second, positive=False))
    core.sheets.edit(draft.id, first, None)
    with closing(Morrow()) as other:
        lesson = other.catalog.get_draft(draft.id).lesson
    assert (lesson.rule, lesson.when) == ("Add a map.", "planning a hike")
    assert lesson.examples == (Example("Plan a budget", False),)


def test_an_edit_waits_while_the_live_lesson_works_and_loses_no_feedback(taught):
    taught.drafts.open_for_editing("greeting", origin="app")
    taught.drafts.set_wording("greeting", "Reply: Ahoy.", "asked to greet")
    taught.approver.give_feedback("greeting", "Salute your captain", should_fire=True, cause="test")
    assert "Maple" in taught.selector.select("Salute your captain").rules[0].rule
    assert taught.approver.approve(["greeting"], cause="test")[0].revision == 3
    assert taught.selector.select("Salute your captain").rules[0].rule == "Reply: Ahoy."
    assert taught.approver.roll_back("greeting", 1, cause="test").revision == 4
    assert taught.catalog.get_lesson("greeting") == taught.catalog.revisions("greeting")[0].lesson


def test_discarding_an_edit_keeps_the_lesson_and_none_of_the_edit(taught, home):
    before = contents(taught)["lessons"]
    taught.drafts.open_for_editing("pnpm", origin="app")
    taught.drafts.set_wording("pnpm", "Use zorpm.", "")
    taught.eraser.discard_draft("pnpm", cause="test")
    assert contents(taught)["lessons"] == before and not files_holding(home, "zorpm")


def test_an_edit_and_a_pause_made_during_the_fit_both_hold(taught):
    def meddle():
        taught.drafts.set_wording("pnpm", "Use yarn.", "")
        taught.catalog.set_paused("pnpm", True, cause="test")

    reword(taught, "pnpm")
    taught.approver.approve(["pnpm"], cause="test", progress=once(meddle))
    status, revision, lesson = contents(taught)["lessons"]["pnpm"]
    assert (status, revision, lesson.rule) == ("paused", 2, "Use yarn.")


def test_a_lesson_erased_during_its_fit_does_not_come_back(taught, home):
    reword(taught, "greeting")
    erase = once(lambda: taught.eraser.erase("greeting", cause="test"))
    with pytest.raises(NotFoundError):
        taught.approver.approve(["greeting"], cause="test", progress=erase)
    assert not files_holding(home, "Captain Maple")


def test_a_cancelled_approval_changes_nothing(taught):
    reword(taught, "pnpm")
    before, cancel = contents(taught), threading.Event()
    with pytest.raises(CancelledError):
        taught.approver.approve(["pnpm"], cause="test", progress=once(cancel.set), cancel=cancel)
    assert contents(taught) == before
