"""A refusal shows its cases, and every way out works."""

import pytest

from tests.support.packs import BOTH_SIDES, INCOHERENT, SOURDOUGH, write_pack
from tests.tui.driving import SMALL, open_app


def refuse(core, folder, line):
    assert core.packs.import_pack(write_pack(folder, line), cause="test").refused


def status(core):
    return [entry.status for entry in core.catalog.list_lessons()]


@pytest.mark.parametrize(
    ("keys", "positives", "negatives"), [("down f", 2, 0), ("down d", 2, 0), ("D", 1, 0)]
)
async def test_a_failed_separation_gate_is_mended(core, tmp_path, keys, positives, negatives):
    refuse(core, tmp_path, BOTH_SIDES)
    async with open_app(core, size=SMALL, tab="inbox") as user:
        await user.press("enter")
        assert "✗ Separation" in user.text
        assert "✗ 0.50" in user.row_with("− quiet how do i tune")
        await user.press("F", "a")
        assert "Only a refusal by the held-out check" in user.toasts
        assert status(core) == ["draft"]
        await user.press(*keys.split(), "a")
        assert "It is live" in user.text
    lesson = core.catalog.get_lesson("torn")
    assert (len(lesson.texts(positive=True)), len(lesson.texts(positive=False))) == (positives, negatives)


async def test_a_refusal_by_the_held_out_check_can_be_forced(core, tmp_path):
    refuse(core, tmp_path, INCOHERENT)
    async with open_app(core, size=SMALL, tab="inbox") as user:
        await user.press("enter")
        assert "✓ Separation ── ✗ Held-out" in user.text
        assert "held out ✗" in user.row_with("Plan a hen party")
        await user.click("Force")
        await user.press("y")
        assert "It is live" in user.text
        assert "waived" in user.boxed("#findings")
    assert "force" in [event.action for event in core.catalog.audit_events()]


async def test_a_refused_lesson_can_go_always_on(core, tmp_path):
    refuse(core, tmp_path, INCOHERENT)
    async with open_app(core, size=SMALL, tab="inbox") as user:
        await user.press("enter", "w", "a")
    assert [(entry.status, entry.always) for entry in core.catalog.list_lessons()] == [("live", True)]


async def test_more_examples_are_judged_on_fresh_held_out_ones(core, tmp_path, server):
    muddled = INCOHERENT | {"correction": SOURDOUGH["correction"]}
    refuse(core, tmp_path, muddled)
    server.script = [{side: SOURDOUGH[side] for side in ("positives", "negatives")}]
    async with open_app(core, tab="inbox") as user:
        await user.press("enter", "m")
        draft = core.catalog.get_draft("muddle")
        held_out = {example.text for example in draft.lesson.examples if example.held_out}
        assert draft.attempts == 1
        assert held_out
        assert not held_out & set(INCOHERENT["held_out_positives"])
        assert "attempt 2" in user.boxed("#findings")
        await user.press("a")
        assert "It is live" in user.text
