"""The feed of scored prompts."""

from contextlib import closing

from morrow_tui.domain import ActivityRow
from morrow_tui.morrow import Morrow
from tests.tui.driving import SMALL, open_app

BREAD = "How do I make banana bread rise more?"


def log(core, *prompts):
    for prompt in prompts:
        row = ActivityRow("proxy", "", "precise", 1, {}, [], prompt=prompt)
        core.log.record(row, keep_prompt=True, days=30, rows=1000)


async def test_another_process_shows_up_live_and_one_key_corrects_it(taught):
    async with open_app(taught, size=SMALL, tab="activity") as user:
        assert "No prompts yet" in user.text
        with closing(Morrow()) as hook:
            selection = hook.selector.select(BREAD, source="claude-code")
        await user.sees("● Give recipe quantities")
        await user.sees(f"claude-code · precise · store revision {selection.revision}")
        assert f"{selection.scores['grams']:.2f} ● fired" in user.boxed("#detail")
        await user.press("minus")
        assert taught.selector.select(BREAD).selected == []

        await user.press("plus")
        await user.type("greeting")
        await user.press("enter")
        assert taught.selector.select(BREAD).selected == ["greeting"]
        await user.press("enter")
        assert "● fires" in user.row_with("━")


async def test_refused_feedback_opens_with_the_pinned_case_at_fault(taught):
    prompt = "How do I make banana bread ?"
    taught.selector.select(prompt, source="proxy")
    async with open_app(taught, size=SMALL, tab="activity") as user:
        await user.press("minus")
        assert "Edit of a lesson" in user.text
        assert "✗ Separation" in user.text
        assert "clash?" in user.text
        assert taught.selector.select(prompt).selected == ["grams"]
        await user.click("bread ?")
        await user.press("d", "a")
        assert "It is live, as revision 2" in user.text


async def test_a_correction_starts_from_a_prompt(taught, bank):
    log(taught, "Plan three days in Lisbon")
    async with open_app(taught, size=SMALL, tab="activity") as user:
        await user.press("c")
        assert "it must fire on “Plan three days in Lisbon”" in user.text
        await user.type("I travel by train")
        await user.press("enter")
    first = taught.catalog.list_drafts()[0].lesson.examples[0]
    assert (first.text, first.positive, first.pinned) == ("Plan three days in Lisbon", True, True)


async def test_prompts_can_be_paged_searched_deleted_and_not_kept(taught):
    log(taught, *(f"prompt number {number}." for number in range(250)))
    async with open_app(taught, size=SMALL, tab="activity") as user:
        assert "kept 30 days" in user.text
        await user.press("end", "end")
        assert "prompt number 0." in user.text
        await user.press("slash")
        await user.type("number 17.")
        await user.press("enter", "x")
        assert "No prompt matches" in user.text
        assert len(taught.activity.recent(1000)) == 249

        await user.press("s")
        assert "new prompts are not kept" in user.text
        await user.press("X", "y")
        taught.selector.select(BREAD, source="proxy")
        assert taught.activity.recent() == []
