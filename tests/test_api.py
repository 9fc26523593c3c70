"""The public Python API."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import morrow_tui
from morrow_tui import Morrow, MorrowError
from tests.support.commands import run_json, statuses
from tests.support.packs import BOTH_SIDES, SOURDOUGH, always, write_pack

GREET = "Say hello to me."


def test_every_public_name_exists_and_no_other():
    assert all(getattr(morrow_tui, name) for name in morrow_tui.__all__)
    with pytest.raises(AttributeError):
        morrow_tui.Runtime  # noqa: B018


def test_a_lessons_whole_life(tmp_path):
    prompt, stray = "Feed my sourdough starter", "Name my bakery"
    with Morrow(tmp_path / "own.db") as morrow:
        lesson = morrow.teach(
            SOURDOUGH["correction"], positives=SOURDOUGH["positives"], negatives=SOURDOUGH["negatives"]
        )
        assert lesson.status == "live" and SOURDOUGH["correction"] in morrow.select(prompt).text
        assert not morrow.feedback(lesson.id, stray, should_fire=True).refused
        assert morrow.select(stray).selected == [lesson.id]
        morrow.pause(lesson.id)
        assert morrow.select(prompt).text == "" and morrow.lessons()[0].status == "paused"
        morrow.resume(lesson.id)
        assert morrow.select(prompt).selected == [lesson.id]
        morrow.erase(lesson.id)
        assert morrow.lessons() == []


def test_it_selects_as_the_command_does_from_any_thread(taught):
    with Morrow() as morrow, ThreadPoolExecutor(4) as pool:
        found = list(pool.map(morrow.select, [GREET] * 8))
    printed = run_json("select", GREET)
    for selection in found:
        assert (selection.selected, selection.text) == (printed["selected"], printed["text"])
        assert selection.scores == pytest.approx(printed["scores"], abs=1e-5)


def test_a_refusal_is_a_result_and_bad_input_an_error(tmp_path):
    with Morrow() as morrow:
        found = {
            lesson.id: lesson for lesson in morrow.import_pack(write_pack(tmp_path, always("ok"), BOTH_SIDES))
        }
        assert (found["ok"].refused, found["torn"].refused, found["torn"].status) == (False, True, "draft")
        assert "both a positive and a negative" in found["torn"].reasons[0]
        for mistake in (
            lambda: morrow.teach(" "),
            lambda: morrow.teach("use grams", positives="abc"),
            lambda: morrow.select("hi", profile="loose"),
            lambda: morrow.pause("absent"),
            lambda: morrow.import_pack(tmp_path / "absent"),
        ):
            with pytest.raises(MorrowError):
                mistake()
        assert len(morrow.lessons()) == 2


def test_it_stays_within_its_workspace(tmp_path):
    pack = write_pack(tmp_path, always("tone"))
    with Morrow(workspace="work") as work, Morrow(workspace=tmp_path) as folder, Morrow() as outside:
        work.import_pack(pack)
        folder.import_pack(pack)
        folder.pause("tone")
        with pytest.raises(MorrowError, match="workspace work"):
            outside.erase("tone")
    assert statuses("--workspace", "work") == {"tone": "live"}
