"""Drafts and edits, and what happens when another writer gets in first."""

import threading
from contextlib import closing
from dataclasses import replace

import pytest

from morrow_tui.common.errors import CancelledError, NotFoundError
from morrow_tui.domain import Example
from morrow_tui.service.lessons import approval, catalog, draft_editor, erasure
from morrow_tui.service.prompts.selector import select
from morrow_tui.service.runtime import Runtime
from tests.support.commands import files_holding
from tests.support.packs import contents


def once(action):
    """A progress callback that acts the first time, while fitting is under way."""
    pending = [action]
    return lambda *_: pending and pending.pop()()


def test_every_edit_is_saved_at_once(runtime):
    first, second = Example("Plan a hike", True), Example("Plan a budget", True)
    draft = draft_editor.create_draft(runtime, "hikes need a map", origin="app", examples=[first, second])
    draft_editor.set_wording(runtime, draft.id, "Add a map.", "planning a hike")
    draft_editor.replace_example(runtime, draft.id, second, replace(second, positive=False))
    draft_editor.replace_example(runtime, draft.id, first, None)
    with closing(Runtime()) as other:
        lesson = catalog.get_draft(other, draft.id).lesson
    assert (lesson.rule, lesson.when) == ("Add a map.", "planning a hike")
    assert lesson.examples == (Example("Plan a budget", False),)


def test_an_edit_waits_while_the_live_lesson_works_and_loses_no_feedback(taught):
    draft_editor.open_for_editing(taught, "greeting", origin="app")
    draft_editor.set_wording(taught, "greeting", "Reply: Ahoy.", "asked to greet")
    approval.give_feedback(taught, "greeting", "Salute your captain", should_fire=True, cause="test")
    assert "Maple" in select(taught, "Salute your captain").rules[0].rule
    assert approval.approve(taught, ["greeting"], cause="test")[0].revision == 3
    assert select(taught, "Salute your captain").rules[0].rule == "Reply: Ahoy."
    assert approval.roll_back(taught, "greeting", 1, cause="test").revision == 4
    assert catalog.get_lesson(taught, "greeting") == catalog.revisions(taught, "greeting")[0].lesson


def test_discarding_an_edit_keeps_the_lesson_and_none_of_the_edit(taught, home):
    before = contents(taught)["lessons"]
    draft_editor.open_for_editing(taught, "pnpm", origin="app")
    draft_editor.set_wording(taught, "pnpm", "Use zorpm.", "")
    erasure.discard_draft(taught, "pnpm", cause="test")
    assert contents(taught)["lessons"] == before and not files_holding(home, "zorpm")


def test_an_edit_and_a_pause_made_during_the_fit_both_hold(taught):
    def meddle():
        draft_editor.set_wording(taught, "pnpm", "Use yarn.", "")
        catalog.set_paused(taught, "pnpm", True, cause="test")

    draft_editor.open_for_editing(taught, "pnpm", origin="app")
    approval.approve(taught, ["pnpm"], cause="test", progress=once(meddle))
    status, revision, lesson = contents(taught)["lessons"]["pnpm"]
    assert (status, revision, lesson.rule) == ("paused", 2, "Use yarn.")


def test_a_lesson_erased_during_its_fit_does_not_come_back(taught, home):
    draft_editor.open_for_editing(taught, "greeting", origin="app")
    erase = once(lambda: erasure.erase(taught, "greeting", cause="test"))
    with pytest.raises(NotFoundError):
        approval.approve(taught, ["greeting"], cause="test", progress=erase)
    assert not files_holding(home, "Captain Maple")


def test_a_cancelled_approval_changes_nothing(taught):
    draft_editor.open_for_editing(taught, "pnpm", origin="app")
    before, cancel = contents(taught), threading.Event()
    with pytest.raises(CancelledError):
        approval.approve(taught, ["pnpm"], cause="test", progress=once(cancel.set), cancel=cancel)
    assert contents(taught) == before
